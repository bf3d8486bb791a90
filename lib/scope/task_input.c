#include "scope/task_input.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/error.h"

enum { SPECS_PER_WRITE = 128 };

void
task_input_add(struct task_input *input, struct entry *entry)
{
	TAILQ_INSERT_TAIL(&input->entries, entry, slot_link);
	if (input->count++ == 0)
		input->stdin_sent = 0;
	if (input->unsent == NULL) {
		input->unsent = entry;
		input->packed_sent = 0;
	}
}

void
task_input_remove(struct task_input *input, struct entry *entry)
{
	if (input->unsent == entry)
		input->unsent = NULL;
	TAILQ_REMOVE(&input->entries, entry, slot_link);
	input->count--;
}

/*
 * Whoever closes a large file last spends milliseconds freeing it, and that must not be the scope.
 * So the worker gets the rest of its spec, and can end, only when the scope has let go.
 */
void
task_input_release_file(struct task_input *input)
{
	if (input->awaits_fork)
		fd_close(&TAILQ_FIRST(&input->entries)->input_file);
	input->awaits_fork = false;
}

/* A function's direct channel and input file go with the first byte of its spec, in that order. */
static ssize_t
write_some_specs(const struct task_input *input, struct pipes *pipes)
{
	const struct entry *first = input->unsent;
	struct passed_fds passed;
	struct iovec parts[SPECS_PER_WRITE];
	size_t offset = input->packed_sent;
	size_t count = 0;

	passed.count = 0;
	if (offset == 0 && first->direct != -1)
		passed_fds_add(&passed, first->direct);
	if (offset == 0 && first->input_file != -1 && first->packed->fn != NULL)
		passed_fds_add(&passed, first->input_file);
	for (struct entry *entry = input->unsent; entry != NULL && count < SPECS_PER_WRITE;
	     entry = TAILQ_NEXT(entry, slot_link), offset = 0)
		parts[count++] = (struct iovec){ (char *)entry->packed + offset,
			packed_size_for_worker(entry->packed) - offset };
	if (input->awaits_fork)
		return message_send(pipes->specs.fd, first->packed, 1, &passed, MSG_DONTWAIT);
	return message_send_parts(pipes->specs.fd, parts, count, &passed, MSG_DONTWAIT);
}

static void
mark_sent(struct task_input *input, size_t size)
{
	input->packed_sent += size;
	while (input->unsent != NULL &&
	    input->packed_sent >= packed_size_for_worker(input->unsent->packed)) {
		input->packed_sent -= packed_size_for_worker(input->unsent->packed);
		input->unsent = TAILQ_NEXT(input->unsent, slot_link);
	}
}

/* After a write that did not finish.  EPIPE is no fault: the reader's end speaks for itself. */
static int
wait_or_give_up(struct pipes *pipes, struct watch *end, int error)
{
	if (error == EAGAIN) {
		if (watch_for(end, EPOLLOUT) == 0)
			return 0;
		error = errno;
	}
	pipes_close(pipes, end);
	return error == EPIPE || error == ECONNRESET ? 0 : fail(error);
}

int
task_input_write_specs(struct task_input *input, struct pipes *pipes)
{
	while (pipes->specs.fd != -1 && input->unsent != NULL &&
	    !(input->awaits_fork && input->packed_sent > 0)) {
		ssize_t size = write_some_specs(input, pipes);

		if (size == -1)
			return wait_or_give_up(pipes, &pipes->specs, errno);
		mark_sent(input, (size_t)size);
	}
	return watch_for(&pipes->specs, 0);
}

int
task_input_write_stdin(struct task_input *input, struct pipes *pipes)
{
	const struct entry *entry = TAILQ_FIRST(&input->entries);
	weft_bytes bytes = packed_input(entry->packed);
	ssize_t size;

	if (pipes->input.fd == -1)
		return 0;
	if ((size = pipes_feed(pipes, bytes, entry->input_file, input->stdin_sent)) == -1)
		return wait_or_give_up(pipes, &pipes->input, errno);
	if ((input->stdin_sent += (size_t)size) < bytes.size)
		return wait_or_give_up(pipes, &pipes->input, EAGAIN);
	pipes_close(pipes, &pipes->input);
	return 0;
}
