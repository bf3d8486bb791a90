/*
 * A small value waits in the task until the function returns, and leaves with the result.  A larger
 * one goes to the scope as records in a pipe.  Once it is large enough to be worth a file, the rest
 * is written to the keeper's value file instead, each byte at its own offset in the value.  If the
 * file cannot take it, as under a limit on the size of files, all of it goes by the pipe after all.
 */
#include "worker/value.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sealed.h"
#include "worker/stdio.h"

enum { LARGEST_PIPED = 64 << 10, LARGEST_RECORD = 1 << 30 };

/* The task may have closed it, and opened a file under the same number. */
static bool
is_still(int fd, const struct stat *made)
{
	struct stat found;

	if (fstat(fd, &found) == -1)
		return false;
	errno = EBADF;
	return found.st_ino == made->st_ino && found.st_dev == made->st_dev;
}

/* Sends what is pending, then the record, then its data. */
static void
send_record(weft_task *task, struct record record, const void *data, size_t size)
{
	struct record pending = { RECORD_VALUE, (int32_t)task->held, task->packed->index, 0 };
	struct iovec parts[] = {
		{ &pending, sizeof(pending) },
		{ task->pending, task->held },
		{ &record, sizeof(record) },
		{ (void *)data, size },
	};
	size_t first = task->held > 0 ? 0 : 2, end = size > 0 ? 4 : 3;

	record.index = task->packed->index;
	if (!is_still(task->records, &task->parent->records_pipe) ||
	    fd_write_all(task->records, parts + first, end - first) == -1)
		task_give_up(task, errno);
	task->piped += task->held + size;
	task->held = 0;
}

static void
append_to_pipe(weft_task *task, const char *data, size_t size)
{
	for (size_t part; size > 0; data += part, size -= part) {
		part = MIN(size, LARGEST_RECORD);
		send_record(task, (struct record){ .type = RECORD_VALUE, .number = (int32_t)part },
		    data, part);
	}
}

static bool
write_at(int file, const char *data, size_t size, uint64_t offset)
{
	for (ssize_t done; size > 0; data += done, size -= (size_t)done, offset += (size_t)done)
		if ((done = TEMP_FAILURE_RETRY(pwrite(file, data, size, (off_t)offset))) <= 0)
			return false;
	return true;
}

/* What is in the file goes through the pipe, ahead of what is pending. */
static __attribute__((noinline)) void
give_up_file(weft_task *task)
{
	size_t held = task->held;
	char piece[4096];

	if (task->filed > 0 && !is_still(task->value_file, &task->parent->value_file))
		task_give_up(task, errno);
	task->held = 0;
	for (ssize_t size; task->filed > 0; task->filed -= (size_t)size) {
		if ((size = pread(task->value_file, piece, (size_t)MIN(task->filed, sizeof(piece)),
		         (off_t)task->piped)) <= 0)
			task_give_up(task, size == 0 ? EIO : errno);
		append_to_pipe(task, piece, (size_t)size);
	}
	task->held = held;
	task->value_file = -1;
}

/* Writes what is pending, and then the data.  After false, the pipe has to take both. */
static bool
append_to_file(weft_task *task, const char *data, size_t size)
{
	const struct stat *made = &task->parent->value_file;
	uint64_t offset = task->piped + task->filed, end = offset + task->held + size;
	int file = task->value_file;

	if (file == -1 || end <= LARGEST_PIPED)
		return false;
	if (end >= (uint64_t)made->st_size || end > sealed_most_bytes() || !is_still(file, made) ||
	    !write_at(file, task->pending, task->held, offset) ||
	    !write_at(file, data, size, offset + task->held)) {
		give_up_file(task);
		return false;
	}
	task->filed += task->held + size;
	task->held = 0;
	return true;
}

static void
finish_file(weft_task *task)
{
	if (task->filed > 0 && append_to_file(task, NULL, 0))
		task->parent->mailbox->value_size = task->piped + task->filed;
}

void
value_post_return(weft_task *task, int result)
{
	const struct record last = { RECORD_LAST_RETURN, result, task->packed->index, 0 };
	struct mailbox *mailbox = task->parent->mailbox;
	char *end = mailbox->last.tail;

	finish_file(task);
	if (task->held > 0) {
		const struct record value = { RECORD_VALUE, (int32_t)task->held,
			task->packed->index, 0 };

		end = mempcpy(mempcpy(end, &value, sizeof(value)), task->pending, task->held);
	}
	end = mempcpy(end, &last, sizeof(last));
	atomic_store(&mailbox->size, (unsigned)(end - mailbox->last.tail));
}

void
value_return(weft_task *task, enum record_type type, int result, int64_t wall)
{
	finish_file(task);
	send_record(task, (struct record){ .type = type, .number = result, .wall = wall }, NULL, 0);
}

int
weft_write(weft_task *task, const void *data, size_t size)
{
	if (task == NULL || (data == NULL && size > 0))
		return fail(EINVAL);
	if (getpid() != task->worker)
		return fail(EPERM);
	if (size > task->parent->image->settings.quota[WEFT_OUTPUT_BYTES] - task->piped -
	        task->filed - task->held) {
		stdio_flush();
		send_record(task, (struct record){ .type = RECORD_OVERFLOW }, NULL, 0);
		_exit(EXIT_FAILURE);
	}
	if (size > sizeof(task->pending) - task->held) {
		if (!append_to_file(task, data, size))
			append_to_pipe(task, data, size);
	} else if (size > 0) {
		memcpy(task->pending + task->held, data, size);
		task->held += size;
	}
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
