#include "common/hash.h"

#include <endian.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/file.h"

enum { WORD = sizeof(uint64_t), READ_BYTES = 64 << 10, FIRST_CAPACITY = 64 };

/* FNV-1a, stirred once more because its low bits mix poorly. */
uint64_t
span_hash(struct span span)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (size_t i = 0; i < span.size; i++)
		hash = (hash ^ (unsigned char)span.data[i]) * UINT64_C(0x100000001b3);
	hash = (hash ^ (hash >> 32)) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ (hash >> 32);
}

/* It takes eight bytes at a time where it can, since all output to a file passes through here. */
void
digest_add(struct digest *digest, struct span bytes)
{
	uint64_t sum = digest->sum, size = digest->size, word;

	for (size_t at = 0, step; at < bytes.size; at += step) {
		step = size % WORD == 0 && bytes.size - at >= WORD ? WORD : 1;
		if (step == WORD) {
			memcpy(&word, bytes.data + at, WORD);
			sum ^= le64toh(word);
		} else {
			sum ^= (uint64_t)(unsigned char)bytes.data[at] << size % WORD * NBBY;
		}
		if ((size += step) % WORD == 0) {
			sum = (sum + 1) * UINT64_C(0x9e3779b97f4a7c15);
			sum ^= sum >> 32;
		}
	}
	*digest = (struct digest){ sum, size };
}

struct digest
digest_file(int fd, uint64_t offset, uint64_t size)
{
	struct digest digest = { 0 };
	char buffer[READ_BYTES];

	while (digest.size < size) {
		size_t piece = (size_t)MIN(size - digest.size, sizeof(buffer));

		if (read_at(fd, buffer, piece, offset + digest.size) == -1)
			break;
		digest_add(&digest, (struct span){ buffer, piece });
	}
	return digest;
}

bool
digests_agree(struct digest a, struct digest b)
{
	return a.sum == b.sum && a.size == b.size;
}

/* A hash of 0 marks a free entry, so a real one of 0 is taken for 1. */
struct hash_entry {
	uint64_t hash, number;
};

/* The entry that has the hash, or else the free one where it belongs. */
static struct hash_entry *
find(const struct hash_map *map, uint64_t hash)
{
	size_t at = (size_t)hash & (map->capacity - 1);

	while (map->entries[at].hash != 0 && map->entries[at].hash != hash)
		at = (at + 1) & (map->capacity - 1);
	return &map->entries[at];
}

static void
double_capacity(struct hash_map *map)
{
	struct hash_map old = *map;

	map->capacity = MAX(2 * old.capacity, FIRST_CAPACITY);
	map->entries = allocate(map->capacity * sizeof(*map->entries));
	for (size_t i = 0; i < old.capacity; i++)
		if (old.entries[i].hash != 0)
			*find(map, old.entries[i].hash) = old.entries[i];
	hash_map_free(&old);
}

uint64_t *
hash_map_at(struct hash_map *map, uint64_t hash)
{
	struct hash_entry *entry;

	if (map->count >= map->capacity / 5 * 4)
		double_capacity(map);
	entry = find(map, MAX(hash, 1));
	map->count += entry->hash == 0;
	entry->hash = MAX(hash, 1);
	return &entry->number;
}

uint64_t
hash_map_get(const struct hash_map *map, uint64_t hash)
{
	return map->count > 0 ? find(map, MAX(hash, 1))->number : 0;
}

void
hash_map_free(struct hash_map *map)
{
	free(map->entries);
}
