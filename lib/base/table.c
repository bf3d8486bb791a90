#include "base/table.h"

#include <stdlib.h>

enum { FEW = 8, GROWTH = 4 };

static struct table_key **
bucket_of(const struct table *table, size_t index)
{
	return table->buckets != NULL ? &table->buckets[index & table->mask] :
	                                (struct table_key **)&table->only_bucket;
}

static void
put(struct table *table, struct table_key *key)
{
	struct table_key **bucket = bucket_of(table, key->index);

	key->next = *bucket;
	*bucket = key;
}

static void
grow(struct table *table)
{
	size_t size = (table->mask + 1) * GROWTH;
	struct table grown = { calloc(size, sizeof(struct table_key *)), NULL, table->count,
		size - 1 };

	if (grown.buckets == NULL)
		return;
	for (size_t i = 0; i <= table->mask; i++)
		for (struct table_key *key = *bucket_of(table, i), *next; key != NULL; key = next) {
			next = key->next;
			put(&grown, key);
		}
	free(table->buckets);
	*table = grown;
}

void
table_add(struct table *table, struct table_key *key)
{
	if (++table->count > table->mask + FEW)
		grow(table);
	put(table, key);
}

static struct table_key **
place_of(const struct table *table, size_t index)
{
	struct table_key **place = bucket_of(table, index);

	while (*place != NULL && (*place)->index != index)
		place = &(*place)->next;
	return place;
}

void
table_remove(struct table *table, struct table_key *key)
{
	*place_of(table, key->index) = key->next;
	table->count--;
}

void *
table_find(const struct table *table, size_t index)
{
	return *place_of(table, index);
}

void
table_free(struct table *table)
{
	free(table->buckets);
}
