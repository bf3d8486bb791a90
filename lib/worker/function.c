/*
 * A function's worker, from its fork to its exit.  Its stack still holds the caller's frames, so it
 * leaves only by _exit.  Each page that it writes to costs a fault, so a small task lives on the
 * stack alone.  Only the original process may report, not a copy that the task has forked.
 */
#include "worker/function.h"

#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/sequence.h"
#include "worker/stdio.h"
#include "worker/task.h"
#include "worker/worker.h"

struct reader {
	int fd;
	bool needs_heap; /* a prepared spawner keeps its job's environment, but not the stack */
	size_t head, tail;
	struct job *large; /* the last job, if it did not fit below */
	alignas(struct job) char bytes[2048];
};

static ssize_t
read_at_least(int fd, char *room, size_t least, size_t most)
{
	size_t total = 0;

	while (total < least) {
		ssize_t size = TEMP_FAILURE_RETRY(read(fd, room + total, most - total));

		if (size <= 0)
			return size == 0 ? fail(EPIPE) : -1;
		total += (size_t)size;
	}
	return (ssize_t)total;
}

static const struct job *
peek(struct reader *reader, size_t size)
{
	size_t held = reader->tail - reader->head;

	if (held < size) {
		memmove(reader->bytes, reader->bytes + reader->head, held);

		ssize_t added = read_at_least(
		    reader->fd, reader->bytes + held, size - held, sizeof(reader->bytes) - held);

		if (added == -1)
			return NULL;
		reader->head = 0;
		reader->tail = held + (size_t)added;
	}
	return (const struct job *)(reader->bytes + reader->head);
}

static const struct job *
read_large(struct reader *reader, size_t size)
{
	size_t held = reader->tail - reader->head;

	if ((reader->large = malloc(size)) == NULL)
		return NULL;
	memcpy(reader->large, reader->bytes + reader->head, held);
	reader->head = reader->tail = 0;
	if (read_at_least(reader->fd, (char *)reader->large + held, size - held, size - held) == -1)
		return NULL;
	return reader->large;
}

static const struct job *
read_job(struct reader *reader)
{
	const struct job *job = peek(reader, sizeof(*job));

	if (reader->large != NULL) {
		free(reader->large);
		reader->large = NULL;
	}
	if (job == NULL)
		return NULL;
	if (job->size > sizeof(reader->bytes) || reader->needs_heap)
		return read_large(reader, job->size);
	if ((job = peek(reader, job->size)) != NULL)
		reader->head += job->size;
	return job;
}

static void
enter(struct worker *worker, const struct job *job)
{
	struct job_strings strings = { 0 };

	if (job_has_surroundings(job)) {
		char **pointers = calloc(job_pointer_count(job), sizeof(*pointers));

		if (pointers == NULL)
			worker_give_up(worker);
		strings = job_unpack(job, pointers);
		if (strings.environment != NULL)
			environ = strings.environment;
		else
			free(pointers);
	}
	prctl(PR_SET_NAME, worker->parent->image->name);
	worker->job_size = job->size;
	worker_enter(worker, &strings);
	close(worker->fds[KEEPER_CONTROL]);
}

/* A copy that the task has forked may return here too.  Only the original goes on. */
static int
call(weft_task *task, const struct job *job)
{
	int result;

	task_begin(task, job);
	sequence_begin(task->parent->image->settings.seeds, job->index);
	result = job->fn(task, job->arg);
	task->output_error = stdio_flush();
	if (getpid() != task->worker)
		_exit(result == 0 && task->output_error != 0 ? EXIT_FAILURE : result);
	if (result == 0 && task->output_error != 0)
		task_give_up(task, task->output_error);
	return result;
}

static bool
has_children(void)
{
	siginfo_t info;

	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* In the sandbox a reused worker's output may go to the scope, which must know whose it is. */
static bool
has_unread_output(const struct settings *settings)
{
	for (int i = 0, held; i < 2; i++)
		if ((settings->routes[i] == WEFT_ROUTE_CAPTURE ||
		        settings->routes[i] == WEFT_ROUTE_LIVE) &&
		    (ioctl(STDOUT_FILENO + i, FIONREAD, &held) == -1 || held > 0))
			return true;
	return false;
}

/*
 * As a subreaper, the worker can tell when a task has left a process behind.  It then ends, so that
 * the keeper sweeps before the outcome is given.  It also ends rather than hand on a failed stream.
 */
static void
serve(const struct parent *parent, weft_task *task, struct reader *reader, const struct job *job)
{
	const struct settings *settings = &parent->image->settings;
	bool last = prctl(PR_SET_CHILD_SUBREAPER, 1) == -1;

	for (size_t begun = 1;; begun++) {
		int64_t started = clock_now();
		int result = call(task, job);

		last |= begun == settings->reuse || task->output_error != 0 || has_children() ||
		    has_unread_output(settings) || sequence_has_left_table() ||
		    (result != 0 && settings->policy == WEFT_CANCEL_SIBLINGS);
		task_return(
		    task, last ? RECORD_LAST_RETURN : RECORD_RETURN, result, clock_now() - started);
		if (last || (job = read_job(reader)) == NULL || !gate_pass(parent->gate, begun))
			return;
	}
}

/* A failure that stops the run cannot wait for the exit: other tasks would start meanwhile. */
static void
serve_one(const struct parent *parent, weft_task *task, const struct job *job)
{
	int result = call(task, job);

	if (result != 0 && parent->image->settings.policy == WEFT_CANCEL_SIBLINGS)
		task_return(task, RECORD_LAST_RETURN, result, 0);
	else
		task_post_return(task, result);
}

void
function_main(const struct parent *parent, const struct launch *launch)
{
	struct worker worker;
	struct reader reader;
	const struct job *job;
	weft_task task;

	worker_begin(&worker, parent, launch);
	reader.fd = worker.fds[KEEPER_JOBS];
	reader.needs_heap = parent->image->settings.has_heir;
	reader.head = reader.tail = 0;
	reader.large = NULL;
	if ((job = read_job(&reader)) == NULL)
		worker_give_up(&worker);
	task_init(&task, parent, worker.fds[KEEPER_RECORDS], launch);
	enter(&worker, job);
	if (launch->type == ORDER_FUNCTIONS) {
		serve(parent, &task, &reader, job);
	} else {
		close(reader.fd);
		serve_one(parent, &task, job);
	}
	_exit(0);
}
