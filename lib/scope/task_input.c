#include "scope/task_input.h"

#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/error.h"

enum { JOBS_PER_WRITE = 128 };

void
task_input_add(struct task_input *input, struct entry *entry)
{
	TAILQ_INSERT_TAIL(&input->entries, entry, slot_link);
	if (input->count++ == 0)
		input->stdin_sent = 0;
	if (input->unsent == NULL) {
		input->unsent = entry;
		input->job_sent = 0;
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

/* A function's direct channel and input file go with the first byte of its job, in that order. */
static ssize_t
write_some_jobs(const struct task_input *input, struct pipes *pipes)
{
	const struct entry *first = input->unsent;
	struct passed_fds passed;
	struct iovec parts[JOBS_PER_WRITE];
	size_t offset = input->job_sent;
	size_t count = 0;

	passed.count = 0;
	if (offset == 0 && first->direct != -1)
		passed_fds_add(&passed, first->direct);
	if (offset == 0 && first->input_file != -1 && first->job->fn != NULL)
		passed_fds_add(&passed, first->input_file);
	for (struct entry *entry = input->unsent; entry != NULL && count < JOBS_PER_WRITE;
	     entry = TAILQ_NEXT(entry, slot_link), offset = 0)
		parts[count++] = (struct iovec){ (char *)entry->job + offset,
			job_size_for_worker(entry->job) - offset };
	return message_send_parts(pipes->jobs.fd, parts, count, &passed, MSG_DONTWAIT);
}

static void
mark_sent(struct task_input *input, size_t size)
{
	input->job_sent += size;
	while (
	    input->unsent != NULL && input->job_sent >= job_size_for_worker(input->unsent->job)) {
		input->job_sent -= job_size_for_worker(input->unsent->job);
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
task_input_write_jobs(struct task_input *input, struct pipes *pipes)
{
	while (pipes->jobs.fd != -1 && input->unsent != NULL) {
		ssize_t size = write_some_jobs(input, pipes);

		if (size == -1)
			return wait_or_give_up(pipes, &pipes->jobs, errno);
		mark_sent(input, (size_t)size);
	}
	return watch_for(&pipes->jobs, 0);
}

int
task_input_write_stdin(struct task_input *input, struct pipes *pipes)
{
	const struct entry *entry = TAILQ_FIRST(&input->entries);
	weft_bytes bytes = job_input(entry->job);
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
