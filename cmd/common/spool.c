/*
 * A spool is a list of chunks, each in memory or a stretch of a temporary file.  Spools share
 * those files, so that thousands of waiting jobs need no descriptor each.  Chunks double in size,
 * which keeps the list short, and a stretch is a hole until it is written and after it is read.
 */
#include "common/spool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/file.h"

enum {
	MEMORY_FOR_LATER = 6 << 20,
	MEMORY_FOR_NOW = 12 << 20,
	MAX_EMERGENCY_BYTES = 64 << 20,
	MAX_MEMORY_CHUNK = 64 << 10,
	MAX_DISK_CHUNK = 64 << 20,
	MAX_FILE_BYTES = 1 << 30,
	READ_BYTES = 128 << 10
};

struct spill_file {
	int fd;
	off_t end;
	size_t chunks;
};

struct chunk {
	struct chunk *next;
	size_t capacity, size, dropped;
	struct spill_file *file; /* NULL if the bytes are in memory, after this struct */
	off_t offset;
	bool is_emergency;
	char bytes[];
};

static size_t memory_in_use, emergency_bytes;
static struct spill_file *newest_file;

const char *
spool_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory != NULL && *directory != '\0' ? directory : "/tmp";
}

int
spool_open_temporary(void)
{
	struct text path = { 0 };
	int fd;

	text_printf(&path, "%s/weft-XXXXXX", spool_directory());
	if ((fd = mkostemp(path.data, O_CLOEXEC)) != -1)
		unlink(path.data);
	text_free(&path);
	return fd;
}

static struct chunk *
disk_chunk(size_t capacity)
{
	struct chunk *chunk;
	int fd;

	if (newest_file == NULL || newest_file->end >= MAX_FILE_BYTES) {
		if ((fd = spool_open_temporary()) == -1)
			return NULL;
		newest_file = allocate(sizeof(*newest_file));
		newest_file->fd = fd;
	}
	chunk = allocate(sizeof(*chunk));
	*chunk =
	    (struct chunk){ .capacity = capacity, .file = newest_file, .offset = newest_file->end };
	newest_file->end += (off_t)capacity;
	newest_file->chunks++;
	return chunk;
}

static struct chunk *
new_chunk(const struct spool *spool, size_t needed, enum urgency urgency)
{
	size_t capacity = MAX(needed, (size_t)MIN(spool->size, MAX_MEMORY_CHUNK));
	size_t budget = urgency == SPOOL_FOR_NOW ? MEMORY_FOR_NOW : MEMORY_FOR_LATER;
	struct chunk *chunk;

	if (memory_in_use + capacity > budget)
		return disk_chunk(MAX(needed, (size_t)MIN(spool->size, MAX_DISK_CHUNK)));
	chunk = allocate(sizeof(*chunk) + capacity);
	chunk->capacity = capacity;
	memory_in_use += sizeof(*chunk) + capacity;
	return chunk;
}

/* Takes memory beyond the budget while the disk is full.  Returns NULL with errno unchanged. */
static struct chunk *
emergency_chunk(size_t capacity)
{
	struct chunk *chunk;

	if ((errno != ENOSPC && errno != EDQUOT) ||
	    emergency_bytes + capacity > MAX_EMERGENCY_BYTES)
		return NULL;
	chunk = allocate(sizeof(*chunk) + capacity);
	*chunk = (struct chunk){ .capacity = capacity, .is_emergency = true };
	emergency_bytes += sizeof(*chunk) + capacity;
	return chunk;
}

uint64_t
spool_emergency_bytes(void)
{
	return emergency_bytes;
}

static void
free_chunk(struct chunk *chunk)
{
	struct spill_file *file = chunk->file;

	if (file == NULL) {
		*(chunk->is_emergency ? &emergency_bytes : &memory_in_use) -=
		    sizeof(*chunk) + chunk->capacity;
	} else if (--file->chunks > 0) {
		fallocate(file->fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, chunk->offset,
		    (off_t)chunk->capacity);
	} else {
		if (file == newest_file)
			newest_file = NULL;
		close(file->fd);
		free(file);
	}
	free(chunk);
}

static struct chunk *
unlink_first_chunk(struct spool *spool)
{
	struct chunk *chunk = spool->first;

	if ((spool->first = chunk->next) == NULL)
		spool->last = NULL;
	chunk->next = NULL;
	return chunk;
}

static void
link_chunks(struct spool *spool, struct chunk *first, struct chunk *last)
{
	*(spool->last != NULL ? &spool->last->next : &spool->first) = first;
	spool->last = last;
}

static ssize_t
store(struct chunk *chunk, struct span bytes)
{
	size_t size = MIN(bytes.size, chunk->capacity - chunk->size);

	if (chunk->file != NULL)
		return pwrite(
		    chunk->file->fd, bytes.data, size, chunk->offset + (off_t)chunk->size);
	memcpy(chunk->bytes + chunk->size, bytes.data, size);
	return (ssize_t)size;
}

/* Adds a new chunk to the spool, or frees it again if it can take none of the bytes. */
static ssize_t
store_in_new(struct spool *spool, struct chunk *chunk, struct span bytes)
{
	ssize_t stored = chunk != NULL ? store(chunk, bytes) : -1;
	int error = errno;

	if (stored > 0)
		link_chunks(spool, chunk, chunk);
	else if (chunk != NULL)
		free_chunk(chunk);
	errno = error;
	return stored;
}

int
spool_add(struct spool *spool, struct span bytes, enum urgency urgency)
{
	while (bytes.size > 0) {
		struct chunk *last = spool->last;
		ssize_t stored = last != NULL && last->size < last->capacity ?
		    store(last, bytes) :
		    store_in_new(spool, new_chunk(spool, bytes.size, urgency), bytes);

		if (stored <= 0 &&
		    (stored = store_in_new(spool, emergency_chunk(bytes.size), bytes)) <= 0)
			return -1;
		spool->last->size += (size_t)stored;
		spool->size += (size_t)stored;
		spool->last_byte = bytes.data[stored - 1];
		bytes = (struct span){ bytes.data + stored, bytes.size - (size_t)stored };
	}
	return 0;
}

void
spool_move(struct spool *to, struct spool *from)
{
	if (from->size == 0) {
		spool_clear(from);
		return;
	}
	link_chunks(to, from->first, from->last);
	to->size += from->size;
	to->last_byte = from->last_byte;
	*from = (struct spool){ 0 };
}

static int
peek_chunk(const struct chunk *chunk, size_t from, struct span *bytes)
{
	static char buffer[READ_BYTES];
	size_t left = chunk->size - from;

	if (chunk->file == NULL || left == 0) {
		*bytes = (struct span){ chunk->bytes + from, left };
		return 0;
	}
	*bytes = (struct span){ buffer, MIN(left, sizeof(buffer)) };
	return read_at(chunk->file->fd, buffer, bytes->size, (uint64_t)chunk->offset + from);
}

int
spool_peek(const struct spool *spool, struct span *bytes)
{
	return peek_chunk(spool->first, spool->first->dropped, bytes);
}

int
spool_copy_start(const struct spool *spool, char *start, size_t most)
{
	struct span bytes;

	for (const struct chunk *chunk = spool->first; chunk != NULL && most > 0;
	     chunk = chunk->next) {
		if (peek_chunk(chunk, chunk->dropped, &bytes) == -1)
			return -1;
		start = mempcpy(start, bytes.data, MIN(most, bytes.size));
		most -= MIN(most, bytes.size);
	}
	return 0;
}

int
spool_load(struct spool *spool, int fd, uint64_t offset, uint64_t size)
{
	char buffer[MAX_MEMORY_CHUNK];

	for (size_t piece; size > 0; offset += piece, size -= piece) {
		piece = (size_t)MIN(size, sizeof(buffer));
		if (read_at(fd, buffer, piece, offset) == -1 ||
		    spool_add(spool, (struct span){ buffer, piece }, SPOOL_FOR_LATER) == -1)
			return -1;
	}
	return 0;
}

int
spool_save(const struct spool *spool, int fd, uint64_t offset)
{
	struct span bytes;

	for (const struct chunk *chunk = spool->first; chunk != NULL; chunk = chunk->next)
		for (size_t at = chunk->dropped; at < chunk->size; at += bytes.size) {
			if (peek_chunk(chunk, at, &bytes) == -1 ||
			    write_at(fd, bytes.data, bytes.size, offset) == -1)
				return -1;
			offset += bytes.size;
		}
	return 0;
}

void
spool_drop(struct spool *spool, size_t size)
{
	spool->size -= size;
	if ((spool->first->dropped += size) == spool->first->size)
		free_chunk(unlink_first_chunk(spool));
}

void
spool_pass(struct spool *spool, size_t size, struct spool *passed)
{
	struct chunk *chunk = spool->first;

	spool->size -= size;
	if ((chunk->dropped += size) < chunk->size)
		return;
	unlink_first_chunk(spool);
	chunk->dropped = 0;
	link_chunks(passed, chunk, chunk);
	passed->size += chunk->size;
}

void
spool_rewind(struct spool *spool, struct spool *passed)
{
	if (spool->first != NULL) {
		spool->size += spool->first->dropped;
		spool->first->dropped = 0;
	}
	spool_move(passed, spool);
	spool_move(spool, passed);
}

void
spool_clear(struct spool *spool)
{
	while (spool->first != NULL)
		free_chunk(unlink_first_chunk(spool));
	spool->size = 0;
}
