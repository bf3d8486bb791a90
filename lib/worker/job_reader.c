#include "worker/job_reader.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/message.h"

void
job_reader_init(struct job_reader *reader, int fd, bool needs_heap)
{
	/* Not the bytes, since each page that is written to costs a fault. */
	memset(reader, 0, offsetof(struct job_reader, bytes));
	reader->fd = fd;
	reader->direct = -1;
	reader->needs_heap = needs_heap;
}

static ssize_t
read_at_least(struct job_reader *reader, char *room, size_t least, size_t most)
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

static const struct job *
peek(struct job_reader *reader, size_t size)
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
	return (const struct job *)(reader->bytes + reader->head);
}

static const struct job *
read_large(struct job_reader *reader, size_t size)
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

static const struct job *
read_job(struct job_reader *reader)
{
	const struct job *job = peek(reader, sizeof(*job));
	size_t size;

	if (job == NULL)
		return NULL;
	if ((size = job_size_for_worker(job)) > sizeof(reader->bytes) || reader->needs_heap)
		return read_large(reader, size);
	if ((job = peek(reader, size)) != NULL)
		reader->head += size;
	return job;
}

/* The mapping is private, so that a task may write to its input as it may to a small one. */
static int
map_input(struct job_reader *reader)
{
	int *file = &reader->received[--reader->received_count];
	void *memory =
	    mmap(NULL, reader->input.size + 1, PROT_READ | PROT_WRITE, MAP_PRIVATE, *file, 0);

	fd_close(file);
	reader->input.data = memory;
	return memory != MAP_FAILED ? 0 : -1;
}

int
job_reader_next(struct job_reader *reader)
{
	if (reader->job != NULL && (reader->job->flags & JOB_INPUT_FILE))
		munmap((void *)reader->input.data, reader->input.size + 1);
	if (reader->large != NULL) {
		free(reader->large);
		reader->large = NULL;
	}
	if ((reader->job = read_job(reader)) == NULL)
		return -1;
	reader->input = job_input(reader->job);
	if ((reader->job->flags & JOB_INPUT_FILE) && map_input(reader) == -1)
		return -1;
	if (reader->job->flags & JOB_DIRECT)
		reader->direct = reader->received[--reader->received_count];
	return 0;
}
