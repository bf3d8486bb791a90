/*
 * Runs in the caller.  Every task is in one place until its outcome is taken: among the run's
 * unsent tasks, or pending.  That is how each gets exactly one outcome, even from a scope that was
 * killed.
 *
 * The bound on started minus consumed is kept here too: a task is sent to the scope only when the
 * window has room, so sending one is also the acknowledgement of an earlier outcome.
 */
#include "caller/handle.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "base/sequence.h"
#include "caller/handle_fields.h"
#include "caller/outcome.h"
#include "caller/spawner.h"

enum {
	QUEUED_AHEAD = 64,
	QUEUED_AHEAD_PER_SHARED_WORKER = 2048,
	LARGEST_QUEUED_AHEAD = 16 << 10,
	READS_PAST_TIME = 8, /* keeps a call that must not block short, whatever is arriving */
};

static size_t
limit_for(const weft_run *run, struct handle_options options)
{
	int limit = run->limit;

	if (!run->has_limit) {
		limit = options.default_limit > 0 ? options.default_limit : weft_default_limit();
		if (run->buffer != 0)
			limit = MIN(limit, run->buffer);
	}
	return (size_t)MAX(limit, 1);
}

static void
set_bounds(weft_scope *scope, const weft_run *run, struct handle_options options)
{
	scope->limit = limit_for(run, options);
	scope->window = run->buffer != 0 ? (size_t)run->buffer : scope->limit;
	scope->is_eager = options.is_eager && run->buffer == 0 && run->watcher == NULL;
	if (scope->is_eager && run->settings.reuse > 1)
		scope->window += MIN(scope->limit, 64) * QUEUED_AHEAD_PER_SHARED_WORKER;
	else if (scope->is_eager)
		scope->window += QUEUED_AHEAD;
}

weft_scope *
handle_open(const weft_run *run, struct handle_options options)
{
	struct settings settings = run->settings;
	weft_scope *scope = malloc(sizeof(*scope));

	if (scope == NULL)
		return NULL;
	*scope = (weft_scope){
		.owner = getpid(),
		.submitted = run_count(run),
		.unsent_count = run_count(run),
		.admits_functions = run_admits_functions(run),
		.watcher = run->watcher,
		.context = run->context,
		.has_buffer = run->buffer != 0,
		.heir = -1,
		.epoll = -1,
		.ready_flag = -1,
	};
	set_bounds(scope, run, options);
	settings.limit = (int)scope->limit;
	settings.caller = scope->owner;
	settings.deadline_at = clock_add(clock_now(), run->deadline);
	if (options.keeps_going)
		settings.policy = WEFT_KEEP_GOING;
	scope->cancels_siblings = settings.policy == WEFT_CANCEL_SIBLINGS;
	if (!options.has_only_commands)
		sequence_draw(settings.seeds);
	if (link_open(&scope->link, run, &settings) == -1) {
		free(scope);
		return NULL;
	}
	pending_init(&scope->pending);
	scope->list = task_list_hold(run->list);
	scope->spawner = spawner_hold(run->spawner);
	return scope;
}

void
weft_close(weft_scope *scope)
{
	int error = errno;

	if (scope == NULL)
		return;
	fd_close(&scope->heir);
	fd_close(&scope->epoll);
	fd_close(&scope->ready_flag);
	if (scope->owner == getpid())
		link_close(&scope->link);
	else
		link_disown(&scope->link);
	pending_free(&scope->pending);
	task_list_release(scope->list);
	weft_spawner_free(scope->spawner);
	code_map_free(&scope->code);
	free(scope->abandoned);
	free(scope);
	errno = error;
}

static const struct job *
first_unsent(const weft_scope *scope)
{
	return (const struct job *)(buffer_data(&scope->list->jobs) + scope->unsent_offset);
}

static void
pass_unsent(weft_scope *scope)
{
	scope->unsent_offset += first_unsent(scope)->size;
	scope->unsent_count--;
}

static bool
is_abandoned(const weft_scope *scope, size_t index)
{
	return scope->abandoned != NULL && isset(scope->abandoned, index);
}

/* A task that cannot be sent whole goes as a refusal, so that the scope applies the policy. */
static int
send_listed(weft_scope *scope)
{
	const struct job *job = first_unsent(scope);
	struct send_queue *queue = &scope->link.queue;
	struct job refused = { .index = job->index, .size = sizeof(refused) };

	if (pending_reserve(&scope->pending) == -1)
		return -1;
	if (is_abandoned(scope, (size_t)job->index))
		refused.refusal = ECANCELED;
	else if (buffer_append(&queue->bytes, job, job->size) == -1 ||
	    send_queue_attach(queue, job, no_bytes) == -1)
		refused.refusal = (uint16_t)errno;
	/* A shortage may pass when another task ends. */
	if (refused.refusal != 0 && refused.refusal != ECANCELED && scope->pending.count > 0)
		return fail(refused.refusal);
	if (refused.refusal != 0 && buffer_append(&queue->bytes, &refused, sizeof(refused)) == -1)
		return -1;
	pending_add(&scope->pending, job);
	pass_unsent(scope);
	return 0;
}

static bool
is_over(const weft_scope *scope)
{
	return scope->link.is_silent || handle_stop_cause(scope) != 0;
}

/* Queuing ahead is only for speed, so it must cost no memory or descriptors to speak of. */
static bool
may_send_listed(const weft_scope *scope)
{
	if (scope->unsent_count == 0 || scope->pending.count >= scope->window || is_over(scope))
		return false;
	return !scope->is_eager || scope->pending.count < scope->limit ||
	    (first_unsent(scope)->size <= LARGEST_QUEUED_AHEAD &&
	        first_unsent(scope)->descriptor_count == 0);
}

/* A wide window is topped up in batches, when half of its slack has been used. */
static bool
wants_refill(const weft_scope *scope)
{
	return scope->pending.count <= scope->limit + (scope->window - scope->limit) / 2 &&
	    may_send_listed(scope);
}

void
handle_refill(weft_scope *scope)
{
	if (scope->is_short || !wants_refill(scope))
		return;
	while (may_send_listed(scope) && !scope->is_short)
		scope->is_short = send_listed(scope) == -1;
	link_flush(&scope->link);
}

ssize_t
handle_submit(weft_scope *scope, const weft_spec *spec, enum input_use use)
{
	struct send_queue *queue = &scope->link.queue;
	weft_bytes lent = use == INPUT_LENT ? send_queue_part_to_lend(spec->input) : no_bytes;
	const struct job *job;

	if (spec->arg != NULL && scope->spawner != NULL)
		return fail(EINVAL);
	if (spec->fn != NULL && !scope->admits_functions)
		return fail(EPERM);
	if (scope->link.is_silent || scope->is_draining)
		return fail(EPIPE);
	if (scope->submitted - scope->consumed >= scope->window)
		return fail(EAGAIN);
	while (scope->unsent_count > 0)
		if (send_listed(scope) == -1)
			return -1;
	if (pending_reserve(&scope->pending) == -1 ||
	    (job = job_pack(&queue->bytes, spec, scope->submitted, lent.size)) == NULL ||
	    send_queue_attach(queue, job, lent) == -1)
		return -1;
	pending_add(&scope->pending, job);
	return (ssize_t)scope->submitted++;
}

void
handle_skip_index(weft_scope *scope)
{
	scope->submitted++;
	scope->consumed++;
}

static int
abandon_unsent(weft_scope *scope, size_t index)
{
	if (scope->abandoned == NULL &&
	    (scope->abandoned = calloc(howmany(scope->list->count, CHAR_BIT), 1)) == NULL)
		return -1;
	scope->abandoned[index / CHAR_BIT] |= (unsigned char)(1U << index % CHAR_BIT);
	return 0;
}

static int
post_wish(weft_scope *scope, size_t index, enum wish wish)
{
	uint64_t entry = (uint64_t)wish << WISH_SHIFT | index;

	return buffer_append(&scope->link.queue.wishes, &entry, sizeof(entry));
}

int
handle_hold(weft_scope *scope, size_t index, bool held)
{
	if (pending_find(&scope->pending, index) == NULL)
		return fail(ESRCH);
	return post_wish(scope, index, held ? WISH_HOLD : WISH_RELEASE);
}

int
handle_abandon(weft_scope *scope, size_t index)
{
	if (pending_find(&scope->pending, index) != NULL)
		return post_wish(scope, index, WISH_ABANDON);
	if (scope->unsent_count > 0 && index >= first_unsent(scope)->index &&
	    index < scope->list->count)
		return abandon_unsent(scope, index);
	return fail(ESRCH);
}

/* For a failure that the scope cannot know of. */
static void
note_own_failure(weft_scope *scope)
{
	if (scope->cancels_siblings)
		link_stop(&scope->link, WEFT_CAUSE_SIBLING);
}

static weft_event
event_of(const struct pending_task *task, unsigned type, weft_bytes piece)
{
	weft_event event = { .type = (weft_event_type)(type - FRAME_EVENT),
		.index = task->index,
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
take_outcome(weft_scope *scope, struct pending_task *task, weft_bytes body, weft_outcome *outcome)
{
	struct summary summary;

	if (task->is_spoilt)
		note_own_failure(scope);
	memcpy(&summary, body.data, sizeof(summary));
	if (scope->heir != -1 && summary.verdict.cause == WEFT_CAUSE_SYSTEM &&
	    summary.verdict.code == HEIR_HAS_THREADS)
		summary.verdict = (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_THREADS, 0 };
	scope->received++;
	send_queue_give_back(&scope->link.queue, task->index);
	pending_settle(&scope->pending, task, &summary, outcome);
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

	if (frame->type == FRAME_RECEIPT) {
		scope->link.queue.in_flight -= (size_t)frame->index;
		return;
	}
	if ((task = pending_find(&scope->pending, (size_t)frame->index)) == NULL)
		return;
	if ((arrival->is_outcome = frame->type == FRAME_OUTCOME))
		take_outcome(scope, task, arrival->body, arrival->outcome);
	else if (frame->type < FRAME_EVENT)
		pending_store(task, (enum frame_type)frame->type, arrival->body);
	else
		tell_watcher(scope, task, frame->type, arrival->body);
}

/* A watcher that throws has had its event, and the handle can go on. */
static void
pass_frame(void *context)
{
	const struct arrival *arrival = context;

	arrival->scope->is_in_watcher = false;
	link_skip_frame(&arrival->scope->link, &arrival->frame);
}

static bool
take_from_inbox(weft_scope *scope, weft_outcome *outcome)
{
	struct arrival arrival = { .scope = scope, .outcome = outcome };

	while (!arrival.is_outcome && link_peek_frame(&scope->link, &arrival.frame, &arrival.body))
		try_finally(take_frame, pass_frame, &arrival);
	return arrival.is_outcome;
}

static void
write_off_sent(weft_scope *scope, weft_outcome *outcome)
{
	struct pending_task *task = TAILQ_FIRST(&scope->pending.open);
	bool may_have_started = task->index < atomic_load(&scope->link.shared->started);
	const struct summary summary = {
		.verdict = { may_have_started ? WEFT_CRASHED : WEFT_NEVER_STARTED,
		    WEFT_CAUSE_SCOPE_LOST, 0 },
	};

	pending_settle(&scope->pending, task, &summary, outcome);
}

static void
write_off_unsent(weft_scope *scope, weft_outcome *outcome)
{
	const struct job *job = first_unsent(scope);
	struct verdict verdict = { WEFT_NEVER_STARTED, handle_stop_cause(scope), 0 };

	if (is_abandoned(scope, (size_t)job->index)) {
		verdict.cause = WEFT_CAUSE_CANCELLED;
	} else if (verdict.cause == 0 && scope->link.is_lost) {
		verdict.cause = WEFT_CAUSE_SCOPE_LOST;
	} else if (verdict.cause == 0) {
		verdict = (struct verdict){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, ENOMEM };
		note_own_failure(scope);
	}
	outcome_init(outcome, (size_t)job->index, verdict);
	outcome->tag = job->tag;
	pass_unsent(scope);
}

/* The outcomes that no scope will send.  The unsent come last, after whatever stopped the run. */
static bool
can_write_off(const weft_scope *scope)
{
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
		if (scope->pending.count > 0)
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

	return link_peek_frame(&scope->link, &frame, &body) || can_write_off(scope) ||
	    (!scope->is_short && wants_refill(scope));
}

int
handle_take(weft_scope *scope, weft_outcome *outcome, int64_t until)
{
	struct link *link = &scope->link;

	for (int late_reads = 0; !take_at_hand(scope, outcome);) {
		link_flush(link);
		if (scope->consumed == scope->submitted) {
			if (!link->is_lost)
				link_receive(link, 0);
			return link->is_lost ? fail(EPIPE) : 0;
		}
		if (until != NEVER && clock_now() >= until && late_reads++ == READS_PAST_TIME)
			return fail(EAGAIN);
		if (!link_receive(link, until) && clock_now() >= until)
			return fail(EAGAIN);
	}
	return 1;
}

void
handle_flush(weft_scope *scope)
{
	link_flush(&scope->link);
}

bool
handle_is_flushed(const weft_scope *scope)
{
	return send_queue_is_empty(&scope->link.queue);
}

void
handle_events(const weft_scope *scope, struct pollfd *events)
{
	_Static_assert((int)HANDLE_POLL_COUNT == LINK_POLL_COUNT, "the events are the link's");
	link_events(&scope->link, events);
}

void
handle_stop(weft_scope *scope, weft_cause cause)
{
	if (scope->owner == getpid())
		link_stop(&scope->link, cause);
}

weft_cause
handle_stop_cause(const weft_scope *scope)
{
	return (weft_cause)atomic_load(&scope->link.shared->stopped);
}

bool
handle_is_dead(const weft_scope *scope)
{
	return scope->link.is_silent;
}
