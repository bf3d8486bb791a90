/*
 * A function's worker, from its fork to its exit.  Its stack still holds the caller's frames, so it
 * leaves only by _exit.  Each page that it writes to costs a fault, so a small task lives on the
 * stack alone.  Only the original process may report, not a copy that the task has forked.
 */
#include "worker/function.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hooks.h"
#include "base/sequence.h"
#include "worker/spec_reader.h"
#include "worker/stdio.h"
#include "worker/task.h"
#include "worker/tools.h"
#include "worker/value.h"
#include "worker/worker.h"

static void
enter(struct worker *worker, const struct packed *packed)
{
	struct packed_strings strings = { 0 };

	if (packed_has_surroundings(packed)) {
		char **pointers = calloc(packed_pointer_count(packed), sizeof(*pointers));

		if (pointers == NULL)
			worker_give_up(worker);
		strings = packed_unpack(packed, pointers);
		if (strings.environment != NULL)
			environ = strings.environment;
		else
			free(pointers);
	}
	prctl(PR_SET_NAME, worker->parent->image->name);
	worker->packed_size = packed->size;
	worker_enter(worker, &strings);
	close(worker->fds[KEEPER_CONTROL]);
	hooks_begin_worker();
}

/* Writes out what a task has left in buffers.  Returns 0, or the errno of a loss. */
static int
flush(void)
{
	int runtime_error = hooks_end_task(), error = stdio_flush();

	return runtime_error != 0 ? runtime_error : error;
}

/* A copy that the task has forked may return here too.  Only the original goes on. */
int
function_call(weft_task *task, const struct packed *packed, weft_bytes input)
{
	weft_fn *prepare = task->parent->image->settings.prepare;
	int result;

	task_begin(task, packed, input);
	result = (prepare != NULL ? prepare : packed->fn)(task, packed_arg(packed));
	task->output_error = flush();
	if (!task_is_in_worker(task))
		_exit(result == 0 && task->output_error != 0 ? EXIT_FAILURE : result);
	if (result == 0 && task->output_error != 0)
		task_give_up(task, task->output_error);
	value_finish(task);
	if (task->parent->image->has_tools)
		tools_end_task();
	return result;
}

static int
call(weft_task *task, const struct spec_reader *reader)
{
	sequence_begin(task->parent->image->settings.seeds, reader->packed->index);
	return function_call(task, reader->packed, reader->input);
}

static bool
has_children(void)
{
	siginfo_t info;

	return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

bool
function_has_unread_output(const struct settings *settings)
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
serve(const struct parent *parent, weft_task *task, struct spec_reader *reader)
{
	const struct settings *settings = &parent->image->settings;
	bool last = prctl(PR_SET_CHILD_SUBREAPER, 1) == -1;

	for (size_t begun = 1;; begun++) {
		int64_t started = clock_now();
		int result = call(task, reader);

		last |= begun == settings->reuse || task->output_error != 0 || has_children() ||
		    function_has_unread_output(settings) || sequence_has_left_table() ||
		    (result != 0 && settings->policy == WEFT_CANCEL_SIBLINGS);
		value_return(
		    task, last ? RECORD_LAST_RETURN : RECORD_RETURN, result, clock_now() - started);
		if (last || spec_reader_next(reader) == -1 || !gate_pass(parent->gate, begun))
			return;
	}
}

/* A failure that stops the run cannot wait for the exit: other tasks would start meanwhile. */
static void
serve_one(const struct parent *parent, weft_task *task, const struct spec_reader *reader)
{
	int result = call(task, reader);

	if (result != 0 && parent->image->settings.policy == WEFT_CANCEL_SIBLINGS)
		value_return(task, RECORD_LAST_RETURN, result, 0);
	else
		value_post_return(task, result);
}

void
function_main(const struct parent *parent, const struct launch *launch)
{
	struct worker worker;
	struct spec_reader reader;
	weft_task task;

	worker_begin(&worker, parent, launch);
	spec_reader_init(
	    &reader, worker.fds[KEEPER_SPECS], parent->image->settings.prepare != NULL);
	if (spec_reader_next(&reader) == -1)
		worker_give_up(&worker);
	worker.direct = reader.direct;
	/* The file is sealed when the worker has ended, so it cannot serve one that goes on. */
	if (launch->type == ORDER_FUNCTIONS)
		fd_close(&worker.fds[KEEPER_VALUE]);
	worker.reads_more = launch->type == ORDER_FUNCTIONS || (reader.packed->flags & PACKED_KEPT);
	task_init(&task, &worker, &reader);
	enter(&worker, reader.packed);
	if (parent->image->has_tools)
		tools_begin_worker(&task, reader.packed);
	if (launch->type == ORDER_FUNCTIONS) {
		serve(parent, &task, &reader);
	} else {
		if (!worker.reads_more)
			close(reader.fd);
		serve_one(parent, &task, &reader);
	}
	_exit(0);
}
