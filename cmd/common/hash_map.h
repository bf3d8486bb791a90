/* A number for each of many hashes, in 20 to 40 bytes each, for what is kept of every job. */
#ifndef CMD_HASH_MAP_H
#define CMD_HASH_MAP_H

#include "common/text.h"

/* All zeros is empty. */
struct hash_map {
	struct hash_entry *entries;
	size_t count, capacity;
};

/* The number for a hash, which starts as 0.  The pointer is valid until the next call. */
uint64_t *hash_map_at(struct hash_map *map, uint64_t hash);
uint64_t hash_map_get(const struct hash_map *map, uint64_t hash); /* adds nothing */
void hash_map_free(struct hash_map *map);

#endif
