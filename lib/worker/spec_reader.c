#include "worker/spec_reader.h"

#include <stdlib.h>
#include <string.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/message.h"
#include "base/sealed.h"

void
spec_reader_init(struct spec_reader *reader, int fd, bool needs_heap)
{
	/* Not the bytes, since each page that is written to costs a fault. */
	memset(reader, 0, offsetof(struct spec_reader, bytes));
	reader->fd = fd;
	reader->direct = -1;
	reader->needs_heap = needs_heap;
}

static ssize_t
read_at_least(struct spec_reader *reader, char *room, size_t least, size_t most)
{
	size_t total = 0;

	while (total < least) {
		struct passed_fds passed;
		ssize_t size = message_receive(reader->fd, room + total, most - total, &passed, 0);

		if (size <= 0)
			return size == 0 ? fail(EPIPE) : -1;
		if (passed.is_short)
			return fail(EMFILE);
		for (size_t i = 0; i < passed.count; i++)
			reader->received[reader->received_count++] = passed.fds[i];
		total += (size_t)size;
	}
	return (ssize_t)total;
}

static const struct packed *
peek(struct spec_reader *reader, size_t size)
{
	size_t held = reader->tail - reader->head;

	if (held < size) {
		memmove(reader->bytes, reader->bytes + reader->head, held);

		ssize_t added = read_at_least(
		    reader, reader->bytes + held, size - held, sizeof(reader->bytes) - held);

		if (added == -1)
			return NULL;
		reader->head = 0;
		reader->tail = held + (size_t)added;
	}
	return (const struct packed *)(reader->bytes + reader->head);
}

static const struct packed *
read_large(struct spec_reader *reader, size_t size)
{
	size_t held = reader->tail - reader->head;

	if ((reader->large = malloc(size)) == NULL)
		return NULL;
	memcpy(reader->large, reader->bytes + reader->head, held);
	reader->head = reader->tail = 0;
	if (read_at_least(reader, (char *)reader->large + held, size - held, size - held) == -1)
		return NULL;
	return reader->large;
}

static const struct packed *
read_spec(struct spec_reader *reader)
{
	const struct packed *packed = peek(reader, sizeof(*packed));
	size_t size;

	if (packed == NULL)
		return NULL;
	if ((size = packed_size_for_worker(packed)) > sizeof(reader->bytes) || reader->needs_heap)
		return read_large(reader, size);
	if ((packed = peek(reader, size)) != NULL)
		reader->head += size;
	return packed;
}

/* The mapping is private, so that a task may write to its input as it may to a small one. */
static int
map_input(struct spec_reader *reader)
{
	int *file = &reader->received[--reader->received_count];

	reader->input.data = sealed_map(*file, reader->input.size + 1);
	fd_close(file);
	return reader->input.data != NULL ? 0 : -1;
}

void
spec_reader_release(struct spec_reader *reader)
{
	if (reader->packed != NULL && (reader->packed->flags & PACKED_INPUT_FILE))
		sealed_unmap(reader->input.data, reader->input.size + 1);
	reader->packed = NULL;
	if (reader->large != NULL) {
		free(reader->large);
		reader->large = NULL;
	}
}

int
spec_reader_next(struct spec_reader *reader)
{
	spec_reader_release(reader);
	reader->direct = -1;
	if ((reader->packed = read_spec(reader)) == NULL)
		return -1;
	reader->input = packed_input(reader->packed);
	if ((reader->packed->flags & PACKED_INPUT_FILE) && map_input(reader) == -1)
		return -1;
	if (reader->packed->flags & PACKED_DIRECT)
		reader->direct = reader->received[--reader->received_count];
	return 0;
}
