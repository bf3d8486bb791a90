/*
 * A queue of bytes in a mapping of its own, so that it can grow without copying, go back to the
 * system when it is done, and be hidden from forked children.  All zeros is an empty one.
 */
#ifndef BASE_BUFFER_H
#define BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>

struct buffer {
	char *memory;
	size_t head, tail, capacity;
	bool is_nofork;
};

/* Memory that a forked child does not inherit, or that it shares; or NULL.  munmap releases it. */
void *nofork_map(size_t size);
void *shared_map(size_t size);

/* Returns room for size bytes at the end, or NULL.  What is queued may move, but stays aligned. */
void *buffer_reserve(struct buffer *buffer, size_t size);
int buffer_append(struct buffer *buffer, const void *data, size_t size);
void buffer_consume(struct buffer *buffer, size_t size);
void buffer_free(struct buffer *buffer);

static inline void
buffer_commit(struct buffer *buffer, size_t size)
{
	buffer->tail += size;
}

/* Keeps only the first so many bytes. */
static inline void
buffer_truncate(struct buffer *buffer, size_t size)
{
	buffer->tail = buffer->head + size;
}

static inline size_t
buffer_size(const struct buffer *buffer)
{
	return buffer->tail - buffer->head;
}

/* Only for a buffer that has had room reserved. */
static inline char *
buffer_data(const struct buffer *buffer)
{
	return buffer->memory + buffer->head;
}

#endif
