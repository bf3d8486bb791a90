/*
 * A "line" is a connection to the scope (lines.h).  The "host" is the task that the worker lives
 * in, and a "turn" is a task's place in the worker's order (scope/kept.h).
 */
#include "caller/kept_call.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "base/hooks.h"
#include "caller/await.h"
#include "caller/handle.h"
#include "caller/outcome.h"
#include "caller/waiting.h"

/* ---- Tasks that go by the scope ---- */

static void
tell_worker(struct call_page *page, unsigned state_before)
{
	if (state_before & CALL_WORKER_SLEEPS)
		futex_wake(&page->state);
}

/* With the lock held. */
static uint64_t
turn_of_direct_call(weft_worker *worker)
{
	if (!worker->has_direct_turn)
		worker->direct_turn = worker->turns++;
	worker->has_direct_turn = true;
	return worker->direct_turn;
}

/* The turn is taken only if the task is sent, since the scope waits for every one. */
static ssize_t
send_in_turn(weft_scope *handle, const weft_spec *spec, struct submission *submission)
{
	weft_worker *worker = spec->worker;
	int cancellable;
	ssize_t index;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	pthread_mutex_lock(&worker->lock);
	if (worker->is_in_direct_call)
		turn_of_direct_call(worker);
	submission->turn = (struct turn){ worker->host, worker->turns, 0 };
	if ((index = handle_submit_as(handle, spec, submission)) != -1) {
		atomic_store(&worker->page->turns_sent, worker->turns_sent = ++worker->turns);
		tell_worker(worker->page, atomic_fetch_or(&worker->page->state, CALL_NEWS));
	}
	pthread_mutex_unlock(&worker->lock);
	pthread_setcancelstate(cancellable, NULL);
	return index;
}

ssize_t
kept_submit(weft_scope *scope, const weft_spec *spec, enum input_use use)
{
	struct submission submission = {
		.index = NEXT_INDEX, .use = use, .direct = -1, .worker_users = spec->worker->users
	};

	return send_in_turn(scope, spec, &submission);
}

/* ---- Calls ---- */

struct call {
	weft_worker *worker;
	const weft_spec *spec;
	weft_scope *handle; /* of the worker's line */
	size_t index;
	int64_t begun_at;        /* of a direct call */
	weft_question *question; /* that is to be answered once the call has been handed over */
	weft_outcome *outcome;
	weft_outcome death; /* the host's, if that has come */
	bool has_ended, has_returned, is_interrupted;
	int result;
};

static void
end_locally(struct call *call, struct verdict verdict)
{
	outcome_init(call->outcome, call->index, verdict);
	call->outcome->tag = call->spec->tag;
}

static int
take(struct call *call, weft_outcome *outcome)
{
	int result;

	while ((result = handle_await(call->handle, outcome, NEVER)) == -1 && errno == EINTR)
		handle_abandon(call->handle, call->index);
	return result;
}

/* Takes outcomes from the line until the one for this index. */
static void
await_outcome(struct call *call, size_t index)
{
	weft_outcome taken;

	while (!(index == call->worker->host && call->has_ended) && take(call, &taken) == 1) {
		call->has_ended |= taken.index == call->worker->host;
		*(taken.index == call->worker->host ? &call->death : call->outcome) = taken;
		if (taken.index == index)
			break;
	}
}

static void
swap(weft_bytes *a, weft_bytes *b)
{
	weft_bytes held = *a;

	*a = *b;
	*b = held;
}

/* A worker that died between tasks has no other outcome for its last words and their cause. */
static void
tell_of_death(weft_outcome *outcome, weft_outcome *death)
{
	weft_bytes said = death->diagnostics;
	char line[160], *text;
	size_t length;

	if (death->cause == WEFT_CAUSE_STATE_LOST || weft_describe(death, line, sizeof(line)) == -1)
		return;
	swap(&outcome->output, &death->output);
	outcome->trace = death->trace;
	death->trace = NULL;
	if ((text = malloc(said.size + (length = strlen(line)) + 2)) == NULL)
		return;
	memcpy(mempcpy(mempcpy(text, said.data, said.size), line, length), "\n", 2);
	outcome->diagnostics = (weft_bytes){ text, said.size + length + 1 };
}

static int
call_by_scope(struct call *call)
{
	struct submission submission = { .index = call->index, .direct = -1, .has_channel = true };

	if (send_in_turn(call->handle, call->spec, &submission) == -1)
		return -1;
	await_outcome(call, call->index);
	if (call->outcome->cause == WEFT_CAUSE_STATE_LOST && call->has_ended)
		tell_of_death(call->outcome, &call->death);
	return 0;
}

/* With the lock held.  The worker must have read all that the scope had for it, and be done. */
static bool
may_call_directly(const struct call *call)
{
	const weft_worker *worker = call->worker;
	const weft_scope *handle = call->handle;
	const struct shared_state *shared = handle->link.shared;

	return worker->turns_sent > 0 &&
	    handle_started(handle, worker->host, &(int64_t){ 0 }) == 1 &&
	    !weft_cancelled(worker->scope->signal) &&
	    atomic_load(&worker->page->turns_read) == worker->turns_sent &&
	    atomic_load(worker->users) == 1 && buffer_size(&handle->link.inbox) == 0 &&
	    !worker->asker->has_ended && !handle->settings.reports_starts &&
	    !handle->settings.sandbox.explains && atomic_load(&shared->stop) == 0 &&
	    atomic_load(&shared->stopped) == 0 && !atomic_load(&shared->paused);
}

static bool
post(struct call *call)
{
	weft_worker *worker = call->worker;
	struct call_page *page = worker->page;
	bool is_posted;

	pthread_mutex_lock(&worker->lock);
	is_posted = may_call_directly(call) &&
	    spec_pack_into((struct packed *)page->bytes, call_page_half(worker->page_size),
	        call->spec, call->index) == 0;
	if ((worker->is_in_direct_call = is_posted)) {
		worker->has_direct_turn = false;
		call->begun_at = clock_now();
		tell_worker(page, atomic_exchange(&page->state, CALL_POSTED));
	}
	pthread_mutex_unlock(&worker->lock);
	return is_posted;
}

static void
answer_question(struct call *call)
{
	weft_question *question = call->question;

	call->question = NULL;
	if (question != NULL && call->handle->answerer != NULL)
		call->handle->answerer(call->handle->answerer_context, question);
	else if (question != NULL)
		weft_decline(question, ENOTSUP);
}

/* Returns false when the call has to go to the scope: it has news, or the wait is to end. */
static bool
sleep_once(struct call *call, int64_t until)
{
	struct asker *asker = call->worker->asker;
	struct pollfd events[] = {
		{ .fd = asker->channel, .events = POLLIN },
		{ .fd = call->handle->link.outbox.requests.first, .events = POLLIN },
	};

	if ((call->is_interrupted = hooks_want_interruption()))
		return false;
	if (poll(events, 2, clock_timeout(hooks_wake_time(until))) == -1)
		return errno == EINTR;
	atomic_fetch_and(&call->worker->page->state, ~(unsigned)(CALL_CALLER_SLEEPS | CALL_ASKING));
	if (events[0].revents != 0)
		call->question = asker_read(asker);
	/* While this thread is in the answerer, only the scope can keep the time. */
	if (call->question != NULL && until != NEVER)
		return false;
	answer_question(call);
	return events[1].revents == 0 && !asker->has_ended &&
	    (until == NEVER || clock_now() < until);
}

/* Returns whether the result is in the page.  If not, it will come from the scope. */
static bool
await_return(struct call *call)
{
	const unsigned ends = CALL_RETURNED | CALL_WITH_SCOPE;
	weft_worker *worker = call->worker;
	atomic_uint *state = &worker->page->state;
	int64_t timeout = call->spec->timeout_ms > 0 ? clock_span(call->spec->timeout_ms) :
	                                               call->handle->settings.timeout;
	unsigned seen;

	do {
		spinner_await(&worker->spinner, state, ends | CALL_ASKING);
		if (((seen = atomic_load(state)) & ends) == 0)
			seen = atomic_fetch_or(state, CALL_CALLER_SLEEPS);
	} while ((seen & ends) == 0 && sleep_once(call, clock_add(call->begun_at, timeout)) &&
	    (atomic_load(state) & ends) == 0);
	if ((seen & ends) == 0)
		seen = atomic_fetch_or(state, CALL_WITH_SCOPE);
	return (seen & ends) == CALL_RETURNED;
}

/* Returns whether the scope is waiting to hear of the call's turn, which it then stores. */
static bool
end_direct_call(weft_worker *worker, bool needs_turn, struct turn *turn)
{
	pthread_mutex_lock(&worker->lock);
	if ((needs_turn |= worker->has_direct_turn))
		*turn = (struct turn){ worker->host, turn_of_direct_call(worker), 0 };
	worker->is_in_direct_call = false;
	pthread_mutex_unlock(&worker->lock);
	return needs_turn;
}

static void
set_times(const struct call *call)
{
	call->outcome->wall_ns = clock_now() - call->begun_at;
	call->outcome->started_ns = clock_read(CLOCK_REALTIME) - call->outcome->wall_ns;
}

/* The call takes the outcome of the host, which is made to end if it has not. */
static void
inherit_death(struct call *call)
{
	if (!call->has_ended)
		handle_abandon(call->handle, call->worker->host);
	await_outcome(call, call->worker->host);
	outcome_clear(call->outcome);
	*call->outcome = call->death;
	outcome_init(&call->death, 0, (struct verdict){ 0 });
	call->outcome->index = call->index;
	call->outcome->tag = call->spec->tag;
	set_times(call);
}

static void
take_result(struct call *call)
{
	const struct call_page *page = call->worker->page;
	size_t half = call_page_half(call->worker->page_size),
	       size = atomic_load(&page->value_size);
	int result = atomic_load(&page->result);
	struct turn turn;

	if (size > MIN(half, call->handle->settings.quota[WEFT_OUTPUT_BYTES])) {
		inherit_death(call);
		end_direct_call(call->worker, false, &turn);
		call->outcome->kind = WEFT_CRASHED;
		call->outcome->cause = WEFT_CAUSE_SYSTEM;
		call->outcome->code = EPROTO;
		return;
	}
	end_locally(call,
	    (struct verdict){
	        result == 0 ? WEFT_COMPLETED : WEFT_FAILED, WEFT_CAUSE_RETURNED, result });
	if (bytes_copy(&call->outcome->value, (weft_bytes){ page->bytes + half, size }) == -1)
		end_locally(call, (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, ENOMEM });
	set_times(call);
	/* Not sooner, since the next task writes its value to the same place. */
	if (end_direct_call(call->worker, false, &turn))
		handle_skip_turn(call->handle, &turn);
}

/* The scope calls it Never started if the worker ended first, but then it may well have run. */
static void
hand_over(struct call *call)
{
	const weft_spec *spec = call->spec;
	const weft_spec bare = { .fn = spec->fn,
		.tag = spec->tag,
		.timeout_ms = spec->timeout_ms,
		.worker = spec->worker };
	struct submission submission = { .index = call->index, .direct = -1, .has_channel = true };

	end_direct_call(call->worker, true, &submission.turn);
	submission.turn.begun_at = call->begun_at;
	end_locally(call, (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_STATE_LOST, 0 });
	if (handle_submit_as(call->handle, &bare, &submission) != -1) {
		if (call->is_interrupted)
			handle_abandon(call->handle, call->index);
		handle_flush(call->handle);
		answer_question(call);
		await_outcome(call, call->index);
	}
	if (call->outcome->kind == WEFT_NEVER_STARTED)
		inherit_death(call);
}

static void
call_in_turn(void *context)
{
	struct call *call = context;
	weft_worker *worker = call->worker;

	if (worker->line == NULL || atomic_load(&worker->is_closing)) {
		end_locally(call, (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_STATE_LOST, 0 });
	} else {
		call->handle = worker->line->handle;
		worker->asker->index = call->index;
		worker->asker->tag = call->spec->tag;
		if (!post(call))
			call->result = call_by_scope(call);
		else if (await_return(call))
			take_result(call);
		else
			hand_over(call);
	}
	call->has_returned = true;
}

/* A call that is cut short takes the worker with it, since its task may be anywhere. */
static void
end_call(void *context)
{
	struct call *call = context;
	weft_worker *worker = call->worker;
	bool is_closed = worker->closes_after_call;
	int error = errno;

	if (call->question != NULL) /* from a worker that did not wait for the answer */
		weft_decline(call->question, EPIPE);
	if (call->has_ended || !call->has_returned)
		kept_end(worker);
	worker->closes_after_call = false;
	outcome_clear(&call->death);
	atomic_store(&worker->caller, 0);
	turnstile_leave(&worker->turnstile);
	if (is_closed)
		weft_worker_close(worker);
	errno = error;
}

int
kept_call(const weft_spec *spec, weft_outcome *outcome)
{
	weft_worker *worker = spec->worker;
	struct call call = { .worker = worker, .spec = spec, .outcome = outcome };

	/*
	 * It would wait for a call of its own, or behind a submitted task that is waiting for
	 * it.
	 */
	if (pthread_equal(atomic_load(&worker->caller), pthread_self()) ||
	    (atomic_load(worker->users) > 1 &&
	        (pthread_equal(atomic_load(&worker->scope->lender), pthread_self()) ||
	            waiting_is_in_next(worker->scope))))
		return fail(EDEADLK);
	if (turnstile_enter(&worker->turnstile, true) == -1)
		return -1;
	atomic_store(&worker->caller, pthread_self());
	call.index = handle_new_index(worker->scope);
	outcome_init(&call.death, 0, (struct verdict){ 0 });
	try_finally(call_in_turn, end_call, &call);
	return call.result;
}
