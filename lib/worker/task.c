#include "worker/task.h"

#include <stdlib.h>
#include <unistd.h>

void
task_init(weft_task *task, const struct worker *worker)
{
	const struct parent *parent = task->parent = worker->parent;

	task->worker = getpid();
	atomic_store(&parent->mailbox->worker, task->worker);
	task->records = worker->fds[KEEPER_RECORDS];
	task->value_file = worker->fds[KEEPER_VALUE];
	task->direct = worker->direct;
	task->signal =
	    (struct weft_signal){ .references = SIGNAL_BORROWED, .fd = parent->image->signal_fd };
	for (size_t i = 0; i < worker->launch->count; i++)
		if (worker->launch->moves[i].as == task->signal.fd)
			task->signal.fd = -1;
}

void
task_begin(weft_task *task, const struct packed *packed, weft_bytes input)
{
	task->packed = packed;
	task->input = input;
	task->piped = task->filed = task->held = 0;
}

void
task_give_up(const weft_task *task, int error)
{
	task->parent->mailbox->send_error = error;
	_exit(EXIT_FAILURE);
}

size_t
weft_index(const weft_task *task)
{
	return task != NULL ? (size_t)task->packed->index : 0;
}

weft_bytes
weft_input(const weft_task *task)
{
	return task != NULL ? task->input : no_bytes;
}

weft_signal *
weft_task_signal(weft_task *task)
{
	return task != NULL && task->signal.fd != -1 ? &task->signal : NULL;
}
