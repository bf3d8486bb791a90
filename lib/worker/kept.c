#include "worker/kept.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/futex.h"
#include "worker/function.h"
#include "worker/value.h"

/* On the way through the scope, a larger value is cheaper in a file than in the pipe. */
enum { LARGEST_HELD = 128 << 10 };

static struct call_page *
map_page(weft_task *task)
{
	struct passed_fds passed;
	struct call_page *page;
	size_t size;

	if (message_receive(task->direct, &size, sizeof(size), &passed, MSG_WAITALL) == -1)
		task_give_up(task, errno);
	if (passed.count != 1)
		task_give_up(task, EMFILE);
	page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, passed.fds[0], 0);
	if (page == MAP_FAILED || madvise(page, size, MADV_DONTFORK) == -1)
		task_give_up(task, errno);
	passed_fds_close(&passed);
	task->call_channel = task->direct;
	task->room = call_page_half(size);
	task->pending = page->bytes + task->room;
	return page;
}

/* The scope sends one byte, with the new file if there is one. */
static void
renew_value_file(weft_task *task)
{
	struct passed_fds passed;
	struct stat status;

	if (message_receive(task->reader->fd, &(char){ 0 }, 1, &passed, 0) != 1)
		task_give_up(task, EPIPE);
	if (passed.count == 1 && fstat(passed.fds[0], &status) == 0) {
		task->value_file = passed.fds[0];
		task->value_inode = status.st_ino;
	} else {
		passed_fds_close(&passed);
	}
}

static void
return_by_scope(weft_task *task, int result)
{
	/* Once the keeper has let go of the file, whoever still holds it is charged for it. */
	if (task->uses_file)
		fd_close(&task->value_file);
	value_return(task, task->uses_file ? RECORD_FILED_RETURN : RECORD_RETURN, result, 0);
	if (task->uses_file)
		renew_value_file(task);
}

/* The spec is copied, because a child that the task forks does not have the page. */
static void
run_direct_call(weft_task *task, struct call_page *page, struct packed *packed)
{
	const struct settings *settings = &task->parent->image->settings;
	int result;

	memcpy(packed, page->bytes, ((const struct packed *)page->bytes)->size);
	task->call = page;
	result = function_call(task, packed, packed_input(packed));
	if (task->call != NULL && !task->uses_file && !function_has_unread_output(settings) &&
	    (result == 0 || settings->policy != WEFT_CANCEL_SIBLINGS)) {
		atomic_store_explicit(&page->result, result, memory_order_relaxed);
		atomic_store_explicit(
		    &page->value_size, (unsigned)task->held, memory_order_relaxed);
		if (!(task_tell_caller(task, CALL_RETURNED) & CALL_WITH_SCOPE))
			return;
	}
	return_by_scope(task, result);
}

/* Earlier tasks may have used up the quota of open files, so room is kept above the soft limit. */
static void
receive_task(weft_task *task)
{
	struct rlimit limit;
	bool is_raised =
	    task->parent->image->settings.quota[WEFT_OPEN_FILES] != 0 && fd_raise_limit(&limit);

	if (spec_reader_next(task->reader) == -1 ||
	    (is_raised && setrlimit(RLIMIT_NOFILE, &limit) == -1))
		task_give_up(task, errno);
}

/* The input's file goes first, since the keeper stops excusing it when the next task comes. */
static void
run_from_scope(weft_task *task, struct call_page *page)
{
	struct spec_reader *reader = task->reader;
	size_t room = task->room;
	struct packed header;
	int result;

	receive_task(task);
	atomic_store(&page->turns_read, packed_turn(reader->packed)->number + 1);
	header = *reader->packed;
	if (reader->direct != -1)
		task->direct = reader->direct;
	task->call = NULL;
	task->room = MIN(room, LARGEST_HELD);
	result = function_call(task, reader->packed, reader->input);
	task->packed = &header;
	task->direct = task->call_channel;
	fd_close(&reader->direct);
	spec_reader_release(reader);
	return_by_scope(task, result);
	task->packed = NULL;
	task->room = room;
}

static void
await_work(struct call_page *page, struct spinner *spinner)
{
	const unsigned work = CALL_POSTED | CALL_NEWS;
	unsigned state;

	if (spinner_await(spinner, &page->state, work))
		return;
	state = atomic_fetch_or(&page->state, CALL_WORKER_SLEEPS) | CALL_WORKER_SLEEPS;
	if (!(state & work))
		futex_wait(&page->state, state);
}

/* turns_sent is read first: a call that was posted before it changed is then certain to be seen. */
int
kept_main(weft_task *task, void *unused)
{
	struct call_page *page = map_page(task);
	struct packed *copy = malloc(task->room);
	struct spinner spinner;

	(void)unused;
	if (copy == NULL)
		task_give_up(task, errno);
	spinner_init(&spinner);
	value_return(task, RECORD_RETURN, 0, 0);
	for (;;) {
		uint64_t sent = atomic_load(&page->turns_sent);
		unsigned state = atomic_fetch_and(
		    &page->state, ~(unsigned)(CALL_POSTED | CALL_NEWS | CALL_WORKER_SLEEPS));

		if (state & CALL_POSTED)
			run_direct_call(task, page, copy);
		else if (sent > atomic_load(&page->turns_read))
			run_from_scope(task, page);
		else if (!(state & CALL_NEWS))
			await_work(page, &spinner);
	}
}
