#include "caller/kept_call.h"

#include <sys/param.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "caller/handle.h"
#include "caller/outcome.h"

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
static int
send_in_turn(weft_scope *handle, const weft_spec *spec, struct submission *submission)
{
	weft_worker *worker = spec->worker;
	int cancellable, result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	pthread_mutex_lock(&worker->lock);
	if (worker->is_in_direct_call)
		turn_of_direct_call(worker);
	submission->turn = (struct turn){ worker->host, worker->turns, 0 };
	if ((result = handle_submit_as(handle, spec, submission)) == 0) {
		atomic_store(&worker->page->turns_sent, worker->turns_sent = ++worker->turns);
		tell_worker(worker->page, atomic_fetch_or(&worker->page->state, CALL_NEWS));
	}
	pthread_mutex_unlock(&worker->lock);
	pthread_setcancelstate(cancellable, NULL);
	return result;
}

ssize_t
kept_submit(weft_scope *scope, const weft_spec *spec, enum input_use use)
{
	struct submission submission = { .index = handle_new_index(scope),
		.use = use,
		.direct = -1,
		.worker_users = spec->worker->users };

	if (send_in_turn(scope, spec, &submission) == 0)
		return (ssize_t)submission.index;
	handle_return_index(scope, submission.index);
	return -1;
}

/* ---- Calls ---- */

struct call {
	weft_worker *worker;
	const weft_spec *spec;
	weft_scope *handle; /* of the worker's line */
	size_t index;
	int64_t begun_at; /* of a direct call */
	weft_outcome *outcome;
	weft_outcome death; /* the host's, if that has come */
	bool has_ended, has_returned;
	int result;
};

static void
end_locally(struct call *call, struct verdict verdict)
{
	outcome_init(call->outcome, call->index, verdict);
	call->outcome->tag = call->spec->tag;
}

/* Takes outcomes from the line until the one for this index. */
static void
await_outcome(struct call *call, size_t index)
{
	weft_outcome taken;

	while (!(index == call->worker->host && call->has_ended) &&
	    handle_take(call->handle, &taken, NEVER) == 1) {
		call->has_ended |= taken.index == call->worker->host;
		*(taken.index == call->worker->host ? &call->death : call->outcome) = taken;
		if (taken.index == index)
			break;
	}
}

static int
call_by_scope(struct call *call)
{
	struct submission submission = { .index = call->index, .direct = -1, .has_channel = true };

	if (send_in_turn(call->handle, call->spec, &submission) == -1)
		return -1;
	await_outcome(call, call->index);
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

/* Returns false when the call has to go to the scope: it has news, or the time is up. */
static bool
sleep_once(struct call *call, int64_t until)
{
	struct asker *asker = call->worker->asker;
	struct pollfd events[] = {
		{ .fd = asker->channel, .events = POLLIN },
		{ .fd = call->handle->link.outbox.requests.first, .events = POLLIN },
	};
	int ready = poll(events, 2, clock_timeout(until));
	weft_question *question;

	if (ready == -1)
		return errno == EINTR;
	atomic_fetch_and(&call->worker->page->state, ~(unsigned)(CALL_CALLER_SLEEPS | CALL_ASKING));
	if (events[0].revents != 0 && (question = asker_read(asker)) != NULL) {
		if (call->handle->answerer != NULL)
			call->handle->answerer(call->handle->answerer_context, question);
		else
			weft_decline(question, ENOTSUP);
	}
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

	if (end_direct_call(call->worker, false, &turn))
		handle_skip_turn(call->handle, &turn);
	if (size > MIN(half, call->handle->settings.quota[WEFT_OUTPUT_BYTES])) {
		inherit_death(call);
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
}

/* The scope calls it Never started if the worker ended first, but the page tells if it had begun.
 */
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
	if (handle_submit_as(call->handle, &bare, &submission) == 0)
		await_outcome(call, call->index);
	if (call->outcome->kind != WEFT_NEVER_STARTED)
		return;
	if (!(atomic_fetch_and(&call->worker->page->state, ~(unsigned)CALL_POSTED) & CALL_POSTED))
		inherit_death(call);
	else
		call->has_ended = true;
}

static void
call_in_turn(void *context)
{
	struct call *call = context;
	weft_worker *worker = call->worker;

	if (worker->line == NULL) {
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
	int error = errno;

	if (call->has_ended || !call->has_returned)
		kept_end(call->worker);
	outcome_clear(&call->death);
	atomic_store(&call->worker->caller, 0);
	turnstile_leave(&call->worker->turnstile);
	errno = error;
}

int
kept_call(const weft_spec *spec, weft_outcome *outcome)
{
	weft_worker *worker = spec->worker;
	struct call call = { .worker = worker, .spec = spec, .outcome = outcome };

	if (pthread_equal(atomic_load(&worker->caller), pthread_self()))
		return fail(EDEADLK);
	turnstile_enter(&worker->turnstile);
	atomic_store(&worker->caller, pthread_self());
	call.index = handle_new_index(worker->scope);
	outcome_init(&call.death, 0, (struct verdict){ 0 });
	try_finally(call_in_turn, end_call, &call);
	return call.result;
}
