#include "caller/kept.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "base/sealed.h"
#include "caller/handle.h"
#include "caller/outcome.h"
#include "caller/spawner.h"
#include "worker/kept.h"

/* What the worker prints as it dies in a direct call comes under the index of its host. */
static void
relabel_event(void *context, const weft_event *event)
{
	const weft_worker *worker = context;
	weft_event relabelled = *event;

	relabelled.index = worker->asker->index;
	relabelled.tag = worker->asker->tag;
	worker->scope->watcher(worker->scope->context, &relabelled);
}

/* What calls have touched stays in memory, and would count against a limit on the worker's. */
static size_t
page_size_for(const struct settings *settings)
{
	bool has_limit =
	    settings->quota[WEFT_MEMORY_BYTES] != 0 || settings->quota[WEFT_RESIDENT_BYTES] != 0;
	uint64_t wanted = has_limit ? CALL_PAGE_UNDER_LIMIT : CALL_PAGE_LARGEST;

	return (size_t)MAX(MIN(sealed_most_bytes(), wanted), CALL_PAGE_SMALLEST);
}

/* The worker could otherwise shrink it, and the caller would die of SIGBUS. */
static int
share_page(weft_worker *worker)
{
	size_t size = page_size_for(&worker->scope->settings);
	struct passed_fds passed = { .count = 1, .fds = { sealed_create("weft-calls", size) } };
	void *page = MAP_FAILED;
	int result = -1;

	if (passed.fds[0] != -1 && fcntl(passed.fds[0], F_ADD_SEALS, F_SEAL_SHRINK) == 0 &&
	    (page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, passed.fds[0], 0)) !=
	        MAP_FAILED) {
		worker->page = page;
		worker->page_size = size;
		if (madvise(page, size, MADV_DONTFORK) == 0 &&
		    message_send(worker->asker->channel, &size, sizeof(size), &passed, 0) != -1)
			result = 0;
	}
	passed_fds_close(&passed);
	return result;
}

static int
start_host(weft_worker *worker)
{
	const struct lineage *lineage = spawner_lineage(worker->scope->spawner);
	const weft_spec spec = { .fn = lineage != NULL ? lineage->own.kept : kept_main,
		.timeout_ms = INT64_MAX };
	struct submission submission = { .is_host = true };
	weft_scope *handle = worker->line->handle;
	bool is_sent;

	if ((worker->asker = asker_new(handle->link.questions, &submission.direct)) == NULL)
		return -1;
	if (handle->watcher != NULL) {
		handle->watcher = relabel_event;
		handle->context = worker;
	}
	worker->host = submission.index = handle_new_index(handle);
	is_sent = share_page(worker) == 0 && handle_submit_as(handle, &spec, &submission) != -1;
	fd_close(&submission.direct);
	handle_flush(handle);
	/* Once the scope knows of the worker, a task for it can come by any connection. */
	return is_sent ? link_await_ready(&handle->link) : -1;
}

void
kept_end(weft_worker *worker)
{
	if (worker->asker != NULL)
		asker_stop_watching(worker->asker);
	if (worker->line != NULL)
		line_close(worker->scope->lines, worker->line);
	worker->line = NULL;
}

static void
worker_free(weft_worker *worker, bool is_owner)
{
	int error = errno, cancellable;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	(is_owner ? asker_close : asker_disown)(worker->asker);
	if (is_owner && worker->page != NULL)
		munmap(worker->page, worker->page_size);
	users_release(worker->users);
	free(worker);
	pthread_setcancelstate(cancellable, NULL);
	errno = error;
}

static weft_worker *
open_worker(weft_scope *scope)
{
	weft_worker *worker = malloc(sizeof(*worker));

	if (worker == NULL)
		return NULL;
	*worker = (weft_worker){
		.scope = scope, .owner = scope->owner, .lock = PTHREAD_MUTEX_INITIALIZER
	};
	turnstile_init(&worker->turnstile, 1);
	spinner_init(&worker->spinner);
	if ((worker->users = malloc(sizeof(*worker->users))) != NULL)
		atomic_init(worker->users, 1);
	if (worker->users != NULL && (worker->line = line_take(scope->lines)) != NULL &&
	    start_host(worker) == 0)
		return worker;
	kept_end(worker);
	worker_free(worker, true);
	return NULL;
}

weft_worker *
weft_worker_open(weft_scope *scope)
{
	weft_worker *worker;
	int cancellable;

	if (handle_check(scope) == -1 || lines_enter(scope->lines, VISIT_OPEN_WORKER) == -1)
		return NULL;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	if ((worker = open_worker(scope)) != NULL) {
		pthread_mutex_lock(&scope->lines->lock);
		LIST_INSERT_HEAD(&scope->lines->workers, worker, link);
		pthread_mutex_unlock(&scope->lines->lock);
	}
	lines_leave(scope->lines, worker != NULL ? VISIT_OPEN_WORKER : VISIT_CLOSE_WORKER, NULL);
	pthread_setcancelstate(cancellable, NULL);
	return worker;
}

struct closing {
	weft_worker *worker;
	int cancellable;
};

static void
decline(void *unused, weft_question *question)
{
	(void)unused;
	weft_decline(question, EPIPE);
}

/* The watcher gets what the worker has printed since its last task. */
static void
hear_out(void *context)
{
	weft_worker *worker = ((struct closing *)context)->worker;
	weft_outcome outcome;

	if (worker->line == NULL || worker->line->handle->watcher == NULL)
		return;
	worker->asker->index = worker->host;
	worker->asker->tag = NULL;
	worker->line->handle->answerer = decline;
	if (handle_take(worker->line->handle, &outcome, NEVER) == 1)
		outcome_clear(&outcome);
}

static void
finish_closing(void *context)
{
	const struct closing *closing = context;
	weft_worker *worker = closing->worker;
	struct lines *lines = worker->scope->lines;

	kept_end(worker);
	pthread_mutex_lock(&lines->lock);
	LIST_REMOVE(worker, link);
	pthread_mutex_unlock(&lines->lock);
	lines_leave(lines, VISIT_CLOSE_WORKER, NULL);
	worker_free(worker, true);
	pthread_setcancelstate(closing->cancellable, NULL);
}

static void
begin_closing(weft_worker *worker)
{
	if (!atomic_exchange(&worker->is_closing, true))
		link_abandon_host(&worker->scope->link, worker->host);
}

static void
close_open_worker(weft_worker *worker)
{
	struct closing closing = { .worker = worker };

	/* From a callback, the rest has to wait until the call returns. */
	if (pthread_equal(atomic_load(&worker->caller), pthread_self())) {
		worker->closes_after_call = true;
		begin_closing(worker);
		return;
	}
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &closing.cancellable);
	lines_enter(worker->scope->lines, VISIT_CLOSE_WORKER);
	begin_closing(worker);
	turnstile_enter(&worker->turnstile, false);
	try_finally(hear_out, finish_closing, &closing);
}

void
weft_worker_close(weft_worker *worker)
{
	int error = errno;
	bool is_owner;

	if (worker == NULL)
		return;
	if ((is_owner = worker->owner == getpid()) && worker->scope != NULL) {
		close_open_worker(worker);
	} else {
		if (worker->scope != NULL)
			LIST_REMOVE(worker, link);
		worker_free(worker, is_owner);
	}
	errno = error;
}

void
kept_end_all(struct lines *lines, bool is_owner)
{
	weft_worker *worker;

	LIST_FOREACH(worker, &lines->workers, link) {
		if (is_owner)
			kept_end(worker);
		worker->scope = NULL;
	}
}
