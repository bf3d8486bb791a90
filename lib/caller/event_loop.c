/*
 * The handle for an event loop.  weft_fd is an epoll descriptor over what the link waits for and a
 * flag, which is raised while there is progress to be made that nothing else would announce.
 */
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "caller/await.h"
#include "caller/call.h"
#include "caller/handle.h"
#include "caller/kept_call.h"
#include "caller/waiting.h"

static int
watch(const weft_scope *scope, int change, int fd)
{
	return epoll_ctl(scope->epoll, change, fd, &(struct epoll_event){ .events = EPOLLIN });
}

static void
set_flag(weft_scope *scope, bool raised)
{
	eventfd_t count;

	if (raised != scope->is_flagged &&
	    (raised ? eventfd_write(scope->ready_flag, 1) :
	              eventfd_read(scope->ready_flag, &count)) == 0)
		scope->is_flagged = raised;
}

/* Ends each call: sends what can be sent, and makes the descriptor tell the truth again. */
static void
settle(weft_scope *scope)
{
	int error = errno;

	if (scope->is_draining)
		handle_refill(scope);
	handle_flush(scope);
	/* A channel that has ended would keep it readable while the scope is on its way out. */
	if (scope->watches_channel && scope->link.is_silent)
		scope->watches_channel =
		    watch(scope, EPOLL_CTL_DEL, scope->link.outbox.requests.first) == -1;
	atomic_store(&scope->lender, sender_is_busy(&scope->sender) ? pthread_self() : 0);
	set_flag(scope, handle_is_ready(scope));
	errno = error;
}

static int
open_epoll(weft_scope *scope)
{
	scope->watches_channel = true;
	if ((scope->epoll = fd_lift(epoll_create1(EPOLL_CLOEXEC))) == -1 ||
	    (scope->ready_flag = fd_lift(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK))) == -1 ||
	    watch(scope, EPOLL_CTL_ADD, scope->ready_flag) == -1 ||
	    watch(scope, EPOLL_CTL_ADD, scope->link.lifeline) == -1 ||
	    (scope->link.questions != -1 &&
	        watch(scope, EPOLL_CTL_ADD, scope->link.questions) == -1))
		return -1;
	return watch(scope, EPOLL_CTL_ADD, scope->link.outbox.requests.first);
}

/* The map is read before the fork, so that a library that changes in between is refused. */
static weft_scope *
open_with_code_map(const weft_run *run)
{
	struct code_map code = { 0 };
	weft_scope *scope = NULL;

	if (run->spawner != NULL || code_map_read(&code) == 0)
		scope = handle_open(run, (struct handle_options){ 0 });
	if (scope != NULL)
		scope->code = code;
	else
		code_map_free(&code);
	return scope;
}

weft_scope *
weft_open(const weft_run *run)
{
	weft_scope *scope = run_check(run) == 0 ? open_with_code_map(run) : NULL;

	if (scope == NULL)
		return NULL;
	if (open_epoll(scope) == -1 || (scope->lines = lines_new(scope)) == NULL) {
		weft_close(scope);
		return NULL;
	}
	handle_refill(scope);
	settle(scope);
	return scope;
}

/* The stop makes the calls of other threads return. */
void
weft_close(weft_scope *scope)
{
	int error = errno, cancellable;

	if (scope == NULL)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	if (scope->lines != NULL) {
		bool is_owner = scope->owner == getpid();

		if (is_owner) {
			link_stop(&scope->link, WEFT_CAUSE_CANCELLED);
			lines_await_users(scope->lines);
		}
		kept_end_all(scope->lines, is_owner);
		lines_free(scope->lines);
	}
	handle_close(scope);
	pthread_setcancelstate(cancellable, NULL);
	errno = error;
}

int
weft_fd(const weft_scope *scope)
{
	return handle_check(scope) == -1 ? -1 : scope->epoll;
}

static ssize_t
submit(weft_scope *scope, const weft_spec *spec, enum input_use use)
{
	weft_spec admitted;
	ssize_t index;

	if (admit_late_spec(scope, spec, &admitted) == -1)
		return -1;
	if (spec->worker == NULL && !lines_have_slot(scope->lines))
		return fail(EBUSY);
	index = (spec->worker != NULL ? kept_submit : handle_submit)(scope, &admitted, use);
	settle(scope);
	return index;
}

ssize_t
weft_submit(weft_scope *scope, const weft_spec *spec)
{
	return submit(scope, spec, INPUT_COPIED);
}

ssize_t
weft_submit_nocopy(weft_scope *scope, const weft_spec *spec)
{
	return submit(scope, spec, INPUT_LENT);
}

int
weft_abandon(weft_scope *scope, size_t index)
{
	if (handle_check(scope) == -1 || handle_abandon(scope, index) == -1)
		return -1;
	settle(scope);
	return 0;
}

int
weft_hold(weft_scope *scope, size_t index, bool held)
{
	if (handle_check(scope) == -1 || handle_hold(scope, index, held) == -1)
		return -1;
	settle(scope);
	return 0;
}

int
weft_drop_queued(weft_scope *scope)
{
	if (handle_check(scope) == -1)
		return -1;
	handle_drop_queued(scope);
	settle(scope);
	return 0;
}

int
weft_running(const weft_scope *scope, size_t index, int64_t *started_ns)
{
	int64_t started;
	int result = handle_check(scope) == 0 ? handle_started(scope, index, &started) : -1;

	if (result == 1 && started_ns != NULL)
		*started_ns = started;
	return result;
}

struct taking {
	weft_scope *scope;
	bool waits;
	int64_t until;
	weft_outcome *outcome;
	int result;
	struct waiting waiting;
};

static void
take(void *context)
{
	struct taking *taking = context;

	waiting_begin(&taking->waiting, taking->scope, true);
	taking->result = (taking->waits ? handle_await : handle_take)(
	    taking->scope, taking->outcome, taking->until);
}

static void
end_taking(void *context)
{
	struct taking *taking = context;

	waiting_end(&taking->waiting);
	settle(taking->scope);
	if (taking->result != 1)
		free(taking->outcome);
}

int
weft_next(weft_scope *scope, weft_outcome **outcome, int64_t wait_ms)
{
	struct taking taking = {
		.scope = scope,
		.waits = wait_ms != 0,
		.until = wait_ms < 0 ? NEVER : clock_add(clock_now(), clock_span(wait_ms)),
	};

	if (outcome == NULL)
		return fail(EINVAL);
	*outcome = NULL;
	if (handle_check(scope) == -1)
		return -1;
	if (scope->is_in_watcher)
		return fail(EDEADLK);
	if ((taking.outcome = malloc(sizeof(*taking.outcome))) == NULL)
		return -1;
	try_finally(take, end_taking, &taking);
	if (taking.result == 1)
		*outcome = taking.outcome;
	return taking.result;
}

int
weft_set_limit(weft_scope *scope, int max)
{
	size_t limit = (size_t)MAX(max, 1);

	if (handle_check(scope) == -1)
		return -1;
	if (scope->has_buffer && limit > scope->window)
		return fail(EINVAL);
	lines_set_limit(scope->lines, scope->limit = limit);
	if (!scope->has_buffer)
		scope->window = limit;
	outbox_add(&scope->link.outbox, (struct request){ .type = REQUEST_LIMIT },
	    (weft_bytes){ &(int){ (int)limit }, sizeof(int) }, no_bytes);
	handle_refill(scope);
	settle(scope);
	return 0;
}

int
weft_drain(weft_scope *scope)
{
	if (handle_check(scope) == -1)
		return -1;
	scope->is_draining = true;
	lines_drain(scope->lines);
	settle(scope);
	return 0;
}

/* The scope's two figures are not of one instant, so they are made to fit the caller's. */
int
weft_read_counters(const weft_scope *scope, weft_counters *counters)
{
	size_t left;

	if (handle_check(scope) == -1)
		return -1;
	if (counters == NULL)
		return fail(EINVAL);
	*counters = scope->counters;
	left = scope->submitted - scope->consumed;
	counters->finished = scope->link.is_lost ?
	    left :
	    MIN(left, atomic_load(&scope->link.shared->finished) - scope->received);
	left -= (size_t)counters->finished;
	lines_add_counters(scope->lines, counters, &left);
	counters->running = MIN(left, atomic_load(&scope->link.shared->running));
	counters->queued = left - counters->running;
	return 0;
}

int
weft_stop(weft_scope *scope)
{
	if (handle_check(scope) == -1)
		return -1;
	if (atomic_exchange(&scope->link.shared->cancelled, true))
		atomic_store(&scope->link.shared->hurry, true);
	link_stop(&scope->link, WEFT_CAUSE_CANCELLED);
	return 0;
}

static int
set_paused(weft_scope *scope, bool paused)
{
	if (handle_check(scope) == -1)
		return -1;
	atomic_store(&scope->link.shared->paused, paused);
	link_ring(&scope->link);
	return 0;
}

int
weft_pause(weft_scope *scope)
{
	return set_paused(scope, true);
}

int
weft_resume(weft_scope *scope)
{
	return set_paused(scope, false);
}
