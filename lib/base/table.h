/*
 * Finding a task by its index.  The indexes that are in use together are mostly consecutive, so
 * their low bits spread them evenly.  A tree would cost a task in a reused worker a tenth more.
 */
#ifndef BASE_TABLE_H
#define BASE_TABLE_H

#include <stddef.h>

/* Whatever is kept in a table begins with one of these. */
struct table_key {
	size_t index;
	struct table_key *next;
};

/* All zeros is an empty one. */
struct table {
	struct table_key **buckets, *only_bucket;
	size_t count, mask;
};

/* It cannot fail: without memory for more buckets, searches only take longer. */
void table_add(struct table *table, struct table_key *key);
void table_remove(struct table *table, struct table_key *key);
void *table_find(const struct table *table, size_t index);
void table_free(struct table *table);

#endif
