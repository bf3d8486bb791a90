#include "worker/task.h"

#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/self.h"
#include "worker/direct.h"

void
task_init(weft_task *task, const struct worker *worker, struct spec_reader *reader)
{
	const struct parent *parent = task->parent = worker->parent;

	task->worker = getpid();
	task->id_checks = 0;
	atomic_store(&parent->mailbox->worker, task->worker);
	task->records = worker->fds[KEEPER_RECORDS];
	task->value_file = worker->fds[KEEPER_VALUE];
	task->value_inode = parent->value_file.st_ino;
	task->direct = worker->direct;
	task->reader = reader;
	task->prefers_pipe = worker->launch->pipes_value;
	task->answer = NULL;
	task->call = NULL;
	task->pending = task->small;
	task->room = sizeof(task->small);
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
	task->size = task->piped = task->sent = task->allocated = task->held = 0;
	task->uses_file = false;
	task->parts = NULL;
}

bool
task_is_in_worker(weft_task *task)
{
	return self_id(&task->id_checks) == task->worker;
}

unsigned
task_tell_caller(const weft_task *task, unsigned bits)
{
	unsigned before = atomic_fetch_or(&task->call->state, bits);

	if ((before & CALL_CALLER_SLEEPS) &&
	    direct_send(
	        task->call_channel, 0, &(struct direct_frame){ FRAME_READY, no_bytes }, 1) == -1)
		task_give_up(task, errno);
	return before;
}

void
task_involve_scope(weft_task *task)
{
	if (task->call != NULL)
		task_tell_caller(task, CALL_WITH_SCOPE);
	task->call = NULL;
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
