/*
 * Taking a handle's outcomes, events and questions.  Every task is in one place until its outcome
 * is taken: among the run's unsent tasks, or pending.  That is how each gets exactly one outcome,
 * even from a scope that was killed.
 */
#include <pthread.h>
#include <string.h>
#include <sys/epoll.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "caller/frames.h"
#include "caller/handle.h"
#include "caller/outcome.h"
#include "caller/submit.h"

enum {
	GATHER_MS = 1,
	READS_PAST_TIME = 8, /* keeps a call that must not block short, whatever is arriving */
};

/* For a failure that the scope cannot know of. */
static void
note_own_failure(weft_scope *scope)
{
	if (scope->settings.policy == WEFT_CANCEL_SIBLINGS)
		link_stop(&scope->link, WEFT_CAUSE_SIBLING);
}

static weft_event
event_of(const struct pending_task *task, unsigned type, weft_bytes piece)
{
	weft_event event = { .type = (weft_event_type)(type - FRAME_EVENT),
		.index = task->key.index,
		.tag = task->tag,
		.piece = piece };
	struct start start;

	if (event.type == WEFT_EVENT_STARTED) {
		memcpy(&start, piece.data, sizeof(start));
		event.piece = no_bytes;
		event.pid = start.pid;
		event.slot = start.slot;
	}
	if (event.type == WEFT_EVENT_REFUSED) {
		const struct refusal *refusal = piece.data;

		event.refusal = (weft_refusal)refusal->kind;
		event.access = refusal->access;
		event.piece =
		    (weft_bytes){ refusal->text, piece.size - offsetof(struct refusal, text) };
	}
	return event;
}

static void
tell_watcher(weft_scope *scope, const struct pending_task *task, unsigned type, weft_bytes piece)
{
	weft_event event = event_of(task, type, piece);

	if (scope->watcher == NULL)
		return;
	scope->is_in_watcher = true;
	scope->watcher(scope->context, &event);
}

static void
settle(weft_scope *scope, struct pending_task *task, struct conclusion conclusion,
    weft_outcome *outcome)
{
	sender_forget(&scope->sender, task);
	pending_settle(&scope->pending, task, conclusion, outcome);
}

static void
take_outcome(weft_scope *scope, struct pending_task *task, weft_bytes body, weft_outcome *outcome)
{
	struct conclusion conclusion;

	if (task->assembly.error != 0)
		note_own_failure(scope);
	memcpy(&conclusion, body.data, sizeof(conclusion));
	scope->received++;
	settle(scope, task, conclusion, outcome);
}

static void
take_value_file(struct link *link, struct pending_task *task)
{
	int cancellable, file;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	assembly_take_file(&task->assembly, file = link_take_file(link));
	link_release_file(link, file);
	pthread_setcancelstate(cancellable, NULL);
}

/* A frame at the head of the inbox, and the place for the outcome that it may be. */
struct arrival {
	weft_scope *scope;
	weft_outcome *outcome;
	bool is_outcome;
	struct frame frame;
	weft_bytes body;
};

static void
take_frame(void *context)
{
	struct arrival *arrival = context;
	const struct frame *frame = &arrival->frame;
	weft_scope *scope = arrival->scope;
	struct pending_task *task;

	if ((task = pending_find(&scope->pending, (size_t)frame->index)) == NULL)
		return;
	if ((arrival->is_outcome = frame->type == FRAME_OUTCOME))
		take_outcome(scope, task, arrival->body, arrival->outcome);
	else if (frame->type < STORED_COUNT)
		assembly_store(&task->assembly, frame->type, arrival->body);
	else if (frame->type == FRAME_VALUE_FILE)
		take_value_file(&scope->link, task);
	else if (frame->type == FRAME_TRACE)
		task->assembly.parts.trace = frames_unpack(arrival->body.data);
	else if (frame->type >= FRAME_EVENT)
		tell_watcher(scope, task, frame->type, arrival->body);
}

/* A watcher that throws has had its event, and the handle can go on. */
static void
pass_frame(void *context)
{
	const struct arrival *arrival = context;

	arrival->scope->is_in_watcher = false;
	inbox_skip(&arrival->scope->link.inbox, &arrival->frame);
}

static bool
take_from_inbox(weft_scope *scope, weft_outcome *outcome)
{
	struct arrival arrival = { .scope = scope, .outcome = outcome };

	while (!arrival.is_outcome &&
	    inbox_peek(&scope->link.inbox, &arrival.frame, &arrival.body) == 1)
		try_finally(take_frame, pass_frame, &arrival);
	return arrival.is_outcome;
}

static void
write_off_sent(weft_scope *scope, weft_outcome *outcome)
{
	struct pending_task *task = TAILQ_FIRST(&scope->pending.open);
	bool may_have_started = shared_mark(scope->link.shared, task->mark) != MARK_CLEAR;
	const struct conclusion conclusion = {
		.verdict = { may_have_started ? WEFT_CRASHED : WEFT_NEVER_STARTED,
		    WEFT_CAUSE_SCOPE_LOST, 0 },
	};

	settle(scope, task, conclusion, outcome);
}

static void
write_off_unsent(weft_scope *scope, weft_outcome *outcome)
{
	const struct packed *packed = first_unsent(scope);
	struct verdict verdict = { WEFT_NEVER_STARTED, handle_stop_cause(scope), 0 };

	if (is_abandoned(scope, (size_t)packed->index)) {
		verdict.cause = WEFT_CAUSE_CANCELLED;
	} else if (verdict.cause == 0 && scope->link.is_lost) {
		verdict.cause = WEFT_CAUSE_SCOPE_LOST;
	} else if (verdict.cause == 0) {
		verdict = (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, ENOMEM };
		note_own_failure(scope);
	}
	outcome_init(outcome, (size_t)packed->index, verdict);
	outcome->tag = packed->tag;
	pass_unsent(scope);
}

static bool
is_next_abandoned(const weft_scope *scope)
{
	return scope->unsent_count > 0 && is_abandoned(scope, (size_t)first_unsent(scope)->index);
}

/* The outcomes that no scope will send.  The unsent come last, after whatever stopped the run. */
static bool
can_write_off(const weft_scope *scope)
{
	if (is_next_abandoned(scope))
		return true;
	if (scope->pending.count > 0)
		return scope->link.is_lost;
	return scope->unsent_count > 0 &&
	    (scope->link.is_lost || scope->is_short || handle_stop_cause(scope) != 0);
}

static bool
take_at_hand(weft_scope *scope, weft_outcome *outcome)
{
	handle_refill(scope);
	if (!take_from_inbox(scope, outcome)) {
		if (!can_write_off(scope))
			return false;
		if (scope->pending.count > 0 && !is_next_abandoned(scope))
			write_off_sent(scope, outcome);
		else
			write_off_unsent(scope, outcome);
	}
	scope->counters.ended[outcome->kind]++;
	scope->counters.cpu_ns += outcome->cpu_ns;
	scope->consumed++;
	scope->is_short = false;
	return true;
}

bool
handle_is_ready(const weft_scope *scope)
{
	struct frame frame;
	weft_bytes body;

	return inbox_peek(&scope->link.inbox, &frame, &body) == 1 ||
	    sender_is_busy(&scope->sender) || can_write_off(scope) ||
	    (!scope->is_short && wants_refill(scope));
}

struct asking {
	weft_scope *scope;
	weft_question *question;
};

static void
call_answerer(void *context)
{
	const struct asking *asking = context;

	asking->scope->is_in_watcher = true;
	asking->scope->answerer(asking->scope->answerer_context, asking->question);
}

static void
end_answerer(void *context)
{
	((struct asking *)context)->scope->is_in_watcher = false;
}

/* One at a time, and epoll takes the tasks in turn, so that none can crowd out the others. */
static void
take_question(weft_scope *scope)
{
	struct asking asking = { .scope = scope };
	struct epoll_event event;

	scope->link.has_question = false;
	if (epoll_wait(scope->link.questions, &event, 1, 0) == 1 &&
	    (asking.question = asker_read(event.data.ptr)) != NULL)
		try_finally(call_answerer, end_answerer, &asking);
}

/*
 * Waking the caller is the dearest thing that the scope does for a short task.  So a caller that
 * nobody is waiting on lets outcomes pile up for a moment, while the queue keeps every slot busy.
 */
static void
let_outcomes_gather(weft_scope *scope)
{
	if (scope->is_eager && scope->received != scope->received_before_pause &&
	    scope->pending.count >= scope->limit + QUEUED_AHEAD / 2)
		poll(NULL, 0, GATHER_MS);
	scope->received_before_pause = scope->received;
}

int
handle_take(weft_scope *scope, weft_outcome *outcome, int64_t until)
{
	struct link *link = &scope->link;

	for (int late_reads = 0; !take_at_hand(scope, outcome);) {
		sender_flush(&scope->sender);
		if (scope->consumed == scope->submitted) {
			if (!link->is_lost)
				link_receive(link, 0);
			return link->is_lost ? fail(EPIPE) : 0;
		}
		if (until != NEVER && clock_now() >= until && late_reads++ == READS_PAST_TIME)
			return fail(EAGAIN);
		let_outcomes_gather(scope);
		if (!link_receive(link, sender_is_busy(&scope->sender) ? 0 : until) &&
		    clock_now() >= until)
			return fail(EAGAIN);
		if (link->has_question)
			take_question(scope);
	}
	return 1;
}
