#include "common/hash_map.h"

#include <stdlib.h>
#include <sys/param.h>

enum { FIRST_CAPACITY = 64 };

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
