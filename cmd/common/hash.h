/*
 * Two hashes, and a table that is keyed by a hash.  Neither hash resists forgery.  Job logs and
 * results store the values of both, and shards agree by them, so they are the same on every machine
 * and must never change.
 */
#ifndef CMD_HASH_H
#define CMD_HASH_H

#include "common/text.h"

/* A checksum of bytes that come in pieces, for large amounts.  All zeros is that of no bytes. */
struct digest {
	uint64_t sum, size;
};

/* Holds a number for each of many hashes, in 20 to 40 bytes each.  All zeros is empty. */
struct hash_map {
	struct hash_entry *entries;
	size_t count, capacity;
};

uint64_t span_hash(struct span span);

void digest_add(struct digest *digest, struct span bytes);
/* The digest of a stretch of a file.  Its size falls short if the stretch cannot be read. */
struct digest digest_file(int fd, uint64_t offset, uint64_t size);
bool digests_agree(struct digest a, struct digest b);

/* The number for a hash, which starts as 0.  The pointer is valid until the next call. */
uint64_t *hash_map_at(struct hash_map *map, uint64_t hash);
uint64_t hash_map_get(const struct hash_map *map, uint64_t hash); /* adds nothing */
void hash_map_free(struct hash_map *map);

#endif
