#include "worker/task.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "worker/stdio.h"

enum { LARGEST_RECORD = 1 << 30 };

void
task_init(weft_task *task, const struct parent *parent, int records, const struct launch *launch)
{
	const struct image *image = parent->image;

	task->parent = parent;
	task->worker = getpid();
	atomic_store(&parent->mailbox->worker, task->worker);
	task->records = records;
	task->quota = image->settings.quota[WEFT_OUTPUT_BYTES];
	task->signal =
	    (struct weft_signal){ .references = SIGNAL_BORROWED, .fd = image->signal_fd };
	for (size_t i = 0; i < launch->count; i++)
		if (launch->moves[i].as == task->signal.fd)
			task->signal.fd = -1;
}

void
task_begin(weft_task *task, const struct job *job)
{
	task->job = job;
	task->written = task->held = 0;
}

void
task_give_up(const weft_task *task, int error)
{
	task->parent->mailbox->send_error = error;
	_exit(EXIT_FAILURE);
}

/* The task may have closed it, and opened a file under the same number. */
static void
check_pipe(const weft_task *task)
{
	const struct stat *pipe = &task->parent->records_pipe;
	struct stat found;

	if (fstat(task->records, &found) == -1)
		task_give_up(task, errno);
	if (found.st_ino != pipe->st_ino || found.st_dev != pipe->st_dev)
		task_give_up(task, EBADF);
}

/* Sends what is pending, then the record, then its data. */
static void
send_record(weft_task *task, struct record record, const void *data, size_t size)
{
	struct record pending = { RECORD_VALUE, (int32_t)task->held, task->job->index, 0 };
	struct iovec parts[] = {
		{ &pending, sizeof(pending) },
		{ task->pending, task->held },
		{ &record, sizeof(record) },
		{ (void *)data, size },
	};
	int first = task->held > 0 ? 0 : 2, end = size > 0 ? 4 : 3;

	record.index = task->job->index;
	check_pipe(task);
	if (fd_write_all(task->records, parts + first, end - first) == -1)
		task_give_up(task, errno);
	task->held = 0;
}

void
task_post_return(weft_task *task, int result)
{
	const struct record value = { RECORD_VALUE, (int32_t)task->held, task->job->index, 0 };
	const struct record last = { RECORD_LAST_RETURN, result, task->job->index, 0 };
	struct mailbox *mailbox = task->parent->mailbox;
	char *end = mailbox->last.tail;

	if (task->held > 0)
		end = mempcpy(mempcpy(end, &value, sizeof(value)), task->pending, task->held);
	end = mempcpy(end, &last, sizeof(last));
	atomic_store(&mailbox->size, (unsigned)(end - mailbox->last.tail));
}

void
task_return(weft_task *task, enum record_type type, int result, int64_t wall)
{
	send_record(task, (struct record){ .type = type, .number = result, .wall = wall }, NULL, 0);
}

static void
append(weft_task *task, const char *data, size_t size)
{
	while (size > sizeof(task->pending) - task->held) {
		size_t part = MIN(size, LARGEST_RECORD);

		send_record(task, (struct record){ .type = RECORD_VALUE, .number = (int32_t)part },
		    data, part);
		data += part;
		size -= part;
	}
	if (size > 0)
		memcpy(task->pending + task->held, data, size);
	task->held += size;
}

int
weft_write(weft_task *task, const void *data, size_t size)
{
	if (task == NULL || (data == NULL && size > 0))
		return fail(EINVAL);
	if (getpid() != task->worker)
		return fail(EPERM);
	if (size > task->quota - task->written) {
		stdio_flush();
		task_return(task, RECORD_OVERFLOW, 0, 0);
		_exit(EXIT_FAILURE);
	}
	task->written += size;
	append(task, data, size);
	return 0;
}

int
weft_printf(weft_task *task, const char *format, ...)
{
	va_list arguments;
	char *text;
	int result;

	if (task == NULL || format == NULL)
		return fail(EINVAL);
	va_start(arguments, format);
	result = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (result == -1)
		return -1;
	result = weft_write(task, text, (size_t)result);
	free(text);
	return result;
}

size_t
weft_index(const weft_task *task)
{
	return task != NULL ? (size_t)task->job->index : 0;
}

weft_bytes
weft_input(const weft_task *task)
{
	return task != NULL ? job_input(task->job) : no_bytes;
}

weft_signal *
weft_task_signal(weft_task *task)
{
	return task != NULL && task->signal.fd != -1 ? &task->signal : NULL;
}
