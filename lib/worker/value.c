/*
 * A small value waits in the task until the function returns, and leaves with the result.  A larger
 * one goes to the scope as records in a pipe.  Once it is large enough to be worth a file, the rest
 * is written to the keeper's value file instead, each byte at its own offset in the value.
 *
 * What weft_reserve returns is a part: a mapping of that file, or a block from malloc if it is
 * small or there is no file.  Its bytes are not known until the function returns, and the pipe
 * takes them only in order.  So whatever is written after a part becomes one too, unless the file
 * can take it.
 */
#include "worker/value.h"

#include <limits.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/futex.h"
#include "base/sealed.h"
#include "worker/stdio.h"

enum { LARGEST_PIPED = 64 << 10, SMALLEST_MAPPED = 32 << 10, LARGEST_RECORD = 1 << 30 };
enum { GATHERED = 32 << 10 }; /* the room for a value that is written in small pieces */
enum { WINDOW = 1 << 20 };    /* how much of the file is mapped or allocated for a write */

struct part {
	struct part *next;
	uint64_t offset;
	size_t size;
	char *mapped; /* or NULL, and then its bytes are below */
	alignas(max_align_t) char bytes[];
};

/* The task may have closed it, and opened a file under the same number. */
static bool
is_still(int fd, dev_t device, ino_t inode)
{
	struct stat found;

	if (fstat(fd, &found) == -1)
		return false;
	errno = EBADF;
	return found.st_ino == inode && found.st_dev == device;
}

/* ---- The pipe ---- */

static void
send_parts(weft_task *task, struct iovec *parts, size_t count)
{
	const struct stat *pipe = &task->parent->records_pipe;

	task_involve_scope(task);
	if (!is_still(task->records, pipe->st_dev, pipe->st_ino) ||
	    fd_write_all(task->records, parts, count) == -1)
		task_give_up(task, errno);
}

static void
send_bare_record(weft_task *task, enum record_type type)
{
	struct record record = { .type = type, .index = task->packed->index };

	send_parts(task, &(struct iovec){ &record, sizeof(record) }, 1);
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
	send_parts(task, parts + first, end - first);
}

static void
write_to_pipe(weft_task *task, const char *data, size_t size)
{
	for (size_t piece; size > 0; data += piece, size -= piece, task->held = 0) {
		piece = MIN(size, LARGEST_RECORD);
		send_record(task, (struct record){ .type = RECORD_VALUE, .number = (int32_t)piece },
		    data, piece);
	}
}

/* ---- The file ---- */

static bool
has_file(const weft_task *task)
{
	return task->value_file != -1 &&
	    is_still(task->value_file, task->parent->value_file.st_dev, task->value_inode);
}

static bool
is_in_cgroup(const weft_task *task)
{
	return task->parent->fds[KEEPER_CGROUP] != -1;
}

/* Whether a value that would end there goes to the file.  For writing, the pipe does as well. */
static bool
takes_file(weft_task *task, uint64_t end, bool is_reserving)
{
	if (task->uses_file && !has_file(task))
		task_give_up(task, errno);
	if (!task->uses_file && end > LARGEST_PIPED &&
	    (is_reserving || task->parts != NULL ||
	        (!task->prefers_pipe && !is_in_cgroup(task) && end <= sealed_most_bytes())))
		task->uses_file = has_file(task);
	return task->uses_file;
}

static void
allocate_up_to(weft_task *task, uint64_t end)
{
	struct mailbox *mailbox = task->parent->mailbox;

	while (is_in_cgroup(task) && task->allocated < end) {
		mailbox->wanted_start = task->allocated;
		task->allocated =
		    MIN(roundup(end, (uint64_t)WINDOW), task->allocated + ALLOCATION_MAX);
		mailbox->wanted_size = task->allocated - mailbox->wanted_start;
		atomic_store(&mailbox->is_allocated, false);
		send_bare_record(task, RECORD_ALLOCATE);
		while (!atomic_load(&mailbox->is_allocated))
			futex_wait(&mailbox->is_allocated, false);
	}
}

static size_t
page_offset(uint64_t offset)
{
	return (size_t)(offset % (uint64_t)getpagesize());
}

/* A child of the task must not inherit it, or the file could not be sealed while that lives. */
static char *
map_file(const weft_task *task, uint64_t offset, size_t size)
{
	size_t lead = page_offset(offset);
	char *memory = mmap(NULL, lead + size, PROT_READ | PROT_WRITE, MAP_SHARED, task->value_file,
	    (off_t)(offset - lead));

	if (memory == MAP_FAILED)
		return NULL;
	madvise(memory, lead + size, MADV_DONTFORK);
	return memory + lead;
}

static void
unmap_file(char *memory, uint64_t offset, size_t size)
{
	munmap(memory - page_offset(offset), page_offset(offset) + size);
}

/* A limit on the size of files stops a write, but not a store into a mapping. */
static void
write_to_file(weft_task *task, const char *data, size_t size, uint64_t offset)
{
	allocate_up_to(task, offset + size);
	if (size == 0 ||
	    (offset + size <= sealed_most_bytes() &&
	        fd_write_at(task->value_file, data, size, offset) == 0))
		return;
	for (size_t piece; size > 0; data += piece, offset += piece, size -= piece) {
		char *window = map_file(task, offset, piece = MIN(size, WINDOW));

		if (window == NULL)
			task_give_up(task, errno);
		unmap_file(memcpy(window, data, piece), offset, piece);
	}
}

/* ---- Putting the value together ---- */

/* Not from malloc, where a leak check would count it.  The worker keeps it for later tasks. */
static void
widen(weft_task *task)
{
	char *room =
	    mmap(NULL, GATHERED, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (room == MAP_FAILED)
		return;
	task->pending = memcpy(room, task->pending, task->held);
	task->room = GATHERED;
}

/* For bytes that follow directly on what is pending. */
static void
append(weft_task *task, const char *data, size_t size)
{
	uint64_t offset = task->sent + task->held;

	if (task->pending == task->small && task->sent > 0 && size < task->room &&
	    size > task->room - task->held)
		widen(task);
	if (size <= task->room - task->held) {
		memcpy(task->pending + task->held, data, size);
		task->held += size;
		return;
	}
	if (takes_file(task, offset + size, false)) {
		write_to_file(task, task->pending, task->held, task->sent);
		write_to_file(task, data, size, offset);
	} else {
		write_to_pipe(task, data, size);
		task->piped = offset + size;
	}
	task->sent = offset + size;
	task->held = 0;
}

static char *
add_part(weft_task *task, size_t size, bool is_mapped)
{
	struct part *part = calloc(1, sizeof(*part) + (is_mapped ? 0 : size));

	if (part == NULL)
		return NULL;
	if (is_mapped && (part->mapped = map_file(task, task->size, size)) == NULL) {
		free(part);
		return NULL;
	}
	if (is_mapped)
		task->parent->mailbox->value_mapped += size + 2 * (size_t)getpagesize();
	part->next = task->parts;
	part->offset = task->size;
	part->size = size;
	task->parts = part;
	return is_mapped ? part->mapped : part->bytes;
}

static struct part *
take_parts_in_order(weft_task *task)
{
	struct part *first = NULL;

	for (struct part *part; (part = task->parts) != NULL; first = part) {
		task->parts = part->next;
		part->next = first;
	}
	return first;
}

void
value_finish(weft_task *task)
{
	bool was_filed = task->uses_file && takes_file(task, task->size, false);

	for (struct part *part = take_parts_in_order(task), *next; part != NULL; part = next) {
		next = part->next;
		if (part->mapped != NULL)
			unmap_file(part->mapped, part->offset, part->size);
		else if (was_filed)
			write_to_file(task, part->bytes, part->size, part->offset);
		else
			append(task, part->bytes, part->size);
		free(part);
	}
	if (!task->uses_file)
		return;
	write_to_file(task, task->pending, task->held, task->sent);
	task->held = 0;
	task->parent->mailbox->value_start = task->piped;
	task->parent->mailbox->value_size = task->size;
}

void
value_post_return(weft_task *task, int result)
{
	size_t held = task->held;
	const struct record value = { RECORD_VALUE, (int32_t)held, task->packed->index, 0 };
	const struct record last = { RECORD_LAST_RETURN, result, task->packed->index, 0 };
	struct mailbox *mailbox = task->parent->mailbox;
	char *end = mailbox->last.tail;

	task->held = 0;
	if (held > SMALL_VALUE_MAX)
		write_to_pipe(task, task->pending, held);
	else if (held > 0)
		end = mempcpy(mempcpy(end, &value, sizeof(value)), task->pending, held);
	end = mempcpy(end, &last, sizeof(last));
	atomic_store(&mailbox->size, (unsigned)(end - mailbox->last.tail));
}

void
value_return(weft_task *task, enum record_type type, int result, int64_t wall)
{
	send_record(task, (struct record){ .type = type, .number = result, .wall = wall }, NULL, 0);
}

/* The scope kills a task for breaking the quota, once it has read which task that was. */
static int
check_room(weft_task *task, size_t size)
{
	if (task == NULL)
		return fail(EINVAL);
	if (!task_is_in_worker(task))
		return fail(EPERM);
	if (size <= task->parent->image->settings.quota[WEFT_OUTPUT_BYTES] - task->size)
		return size <= SSIZE_MAX ? 0 : fail(ENOMEM);
	stdio_flush();
	send_bare_record(task, RECORD_OVERFLOW);
	for (;;)
		pause();
}

int
weft_write(weft_task *task, const void *data, size_t size)
{
	char *part;

	if (size == 0)
		return check_room(task, 0);
	if (data == NULL)
		return fail(EINVAL);
	if (check_room(task, size) == -1)
		return -1;
	if (task->parts == NULL)
		append(task, data, size);
	else if (takes_file(task, task->size + size, false))
		write_to_file(task, data, size, task->size);
	else if ((part = add_part(task, size, false)) != NULL)
		memcpy(part, data, size);
	else /* a function that does not check must not pass for whole */
		task_give_up(task, errno);
	task->size += size;
	return 0;
}

void *
weft_reserve(weft_task *task, size_t size)
{
	bool is_mapped;
	char *part;

	if (check_room(task, size) == -1)
		return NULL;
	/* A process may have only so many mappings, so a small part is copied. */
	if ((is_mapped = takes_file(task, task->size + size, true) && size >= SMALLEST_MAPPED))
		allocate_up_to(task, task->size + size);
	if ((part = add_part(task, size, is_mapped)) != NULL)
		task->size += size;
	return part;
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
