#include "scope/task_input.h"

#include <sys/epoll.h>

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

/* A command's keeper is sent no input. */
static size_t
size_to_send(const struct job *job)
{
	return job->fn != NULL ? job->size : job->input_offset;
}

static ssize_t
write_some_jobs(const struct task_input *input, struct pipes *pipes)
{
	struct iovec parts[JOBS_PER_WRITE];
	size_t offset = input->job_sent;
	int count = 0;

	for (struct entry *entry = input->unsent; entry != NULL && count < JOBS_PER_WRITE;
	     entry = TAILQ_NEXT(entry, slot_link), offset = 0)
		parts[count++] = (struct iovec){ (char *)entry->job + offset,
			size_to_send(entry->job) - offset };
	return pipes_write(pipes, &pipes->jobs, parts, count);
}

static void
mark_sent(struct task_input *input, size_t size)
{
	input->job_sent += size;
	while (input->unsent != NULL && input->job_sent >= size_to_send(input->unsent->job)) {
		input->job_sent -= size_to_send(input->unsent->job);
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
	return error == EPIPE ? 0 : fail(error);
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
	weft_bytes bytes = job_input(TAILQ_FIRST(&input->entries)->job);
	const struct iovec rest = { (char *)bytes.data + input->stdin_sent,
		bytes.size - input->stdin_sent };
	ssize_t size;

	if (pipes->input.fd == -1)
		return 0;
	if ((size = pipes_write(pipes, &pipes->input, &rest, 1)) == -1)
		return wait_or_give_up(pipes, &pipes->input, errno);
	if ((input->stdin_sent += (size_t)size) < bytes.size)
		return wait_or_give_up(pipes, &pipes->input, EAGAIN);
	pipes_close(pipes, &pipes->input);
	return 0;
}
