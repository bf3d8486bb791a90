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
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "base/sequence.h"
#include "caller/frames.h"
#include "caller/handle_fields.h"
#include "caller/outcome.h"
#include "caller/spawner.h"

enum {
	QUEUED_AHEAD = 64,
	QUEUED_AHEAD_PER_SHARED_WORKER = 2048,
	LARGEST_QUEUED_AHEAD = 16 << 10,
	LINE_WINDOW = 2,
	GATHER_MS = 1,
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
	scope->is_eager =
	    options.is_eager && run->buffer == 0 && run->watcher == NULL && run->answerer == NULL;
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
		.main = scope,
		.owner = getpid(),
		.next_index = run_count(run),
		.submitted = run_count(run),
		.unsent_count = run_count(run),
		.admits_functions = run_admits_functions(run),
		.watcher = run->watcher,
		.context = run->context,
		.answerer = run->answerer,
		.answerer_context = run->answerer_context,
		.has_buffer = run->buffer != 0,
		.is_draining = options.has_all_tasks,
		.prepared = -1,
		.epoll = -1,
		.ready_flag = -1,
	};
	set_bounds(scope, run, options);
	settings.limit = (int)scope->limit;
	settings.caller = scope->owner;
	settings.has_tasks = run_count(run) > 0;
	settings.deadline_at = clock_add(clock_now(), run->deadline);
	if (options.keeps_going)
		settings.policy = WEFT_KEEP_GOING;
	settings.takes_questions = run->answerer != NULL;
	if (!options.has_only_commands)
		sequence_draw(settings.seeds);
	if (link_open(&scope->link, run, &settings) == -1) {
		free(scope);
		return NULL;
	}
	scope->settings = settings;
	pending_init(&scope->pending, 0);
	sender_init(&scope->sender, &scope->link);
	scope->list = task_list_hold(run->list);
	scope->spawner = spawner_hold(run->spawner);
	return scope;
}

weft_scope *
handle_open_line(weft_scope *main, uint32_t number)
{
	weft_scope *line = malloc(sizeof(*line));

	if (line == NULL)
		return NULL;
	*line = (weft_scope){
		.main = main,
		.owner = main->owner,
		.settings = main->settings,
		.limit = LINE_WINDOW,
		.window = LINE_WINDOW,
		.admits_functions = main->admits_functions,
		.watcher = main->watcher,
		.context = main->context,
		.answerer = main->answerer,
		.answerer_context = main->answerer_context,
		.prepared = -1,
		.epoll = -1,
		.ready_flag = -1,
	};
	if (link_open_line(&line->link, &main->link) == -1) {
		free(line);
		return NULL;
	}
	pending_init(&line->pending, 2 * LINE_WINDOW * number + 1);
	sender_init(&line->sender, &line->link);
	return line;
}

void
handle_close(weft_scope *scope)
{
	int error = errno;
	bool is_owner;

	if (scope == NULL)
		return;
	fd_close(&scope->prepared);
	fd_close(&scope->epoll);
	fd_close(&scope->ready_flag);
	if ((is_owner = scope->owner == getpid())) {
		pending_stop_watching(&scope->pending);
		link_close(&scope->link);
		buffer_free(&scope->sender.head);
	} else {
		link_disown(&scope->link);
	}
	pending_free(&scope->pending, is_owner);
	task_list_release(scope->list);
	weft_spawner_free(scope->spawner);
	code_map_free(&scope->code);
	free(scope->abandoned);
	free(scope);
	errno = error;
}

static const struct packed *
first_unsent(const weft_scope *scope)
{
	return (const struct packed *)(buffer_data(&scope->list->specs) + scope->unsent_offset);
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
	return scope->are_all_abandoned ||
	    (scope->abandoned != NULL && isset(scope->abandoned, index));
}

static void
request(weft_scope *scope, enum request_type type, size_t index, weft_bytes body)
{
	outbox_add(&scope->link.outbox, (struct request){ .type = (uint8_t)type, .index = index },
	    body, no_bytes);
}

/* The scope answers for it, so that it is counted and the policy is applied as for any other. */
static int
send_refusal(weft_scope *scope, const struct packed *packed, weft_cause cause, int code)
{
	const struct verdict verdict = { WEFT_NEVER_STARTED, cause, code };
	struct pending_task *task = pending_add(&scope->pending, packed);

	if (task == NULL)
		return -1;
	shared_set_mark(scope->link.shared, task->mark, MARK_CLEAR);
	request(scope, REQUEST_REFUSAL, task->key.index, (weft_bytes){ &verdict, sizeof(verdict) });
	return 0;
}

/* Returns the worker's end of the channel, or -1. */
static int
open_asker(weft_scope *scope, struct pending_task *task)
{
	int other_end;

	if ((task->asker = asker_new(scope->link.questions, &other_end)) == NULL)
		return -1;
	task->asker->index = task->key.index;
	task->asker->tag = task->tag;
	return other_end;
}

static int
send_spec(weft_scope *scope, const struct packed *packed, weft_bytes input,
    const struct submission *submission)
{
	bool may_ask = scope->answerer != NULL && packed->fn != NULL && submission->direct == -1 &&
	    !submission->has_channel;
	struct pending_task *task;
	int direct, result;

	if (packed->error != 0)
		return send_refusal(scope, packed, WEFT_CAUSE_SYSTEM, packed->error);
	if ((task = pending_add(&scope->pending, packed)) == NULL)
		return -1;
	direct = may_ask ? open_asker(scope, task) : submission->direct;
	result = may_ask && direct == -1 ?
	    -1 :
	    sender_send(&scope->sender, task, packed, input, submission->use, direct);
	if (may_ask)
		fd_close(&direct);
	if (result == -1)
		pending_remove(&scope->pending, task);
	else if ((task->worker_users = submission->worker_users) != NULL)
		atomic_fetch_add(task->worker_users, 1);
	return result;
}

static int
send_listed(weft_scope *scope)
{
	const struct packed *packed = first_unsent(scope);
	int result;

	if (is_abandoned(scope, (size_t)packed->index))
		result = send_refusal(scope, packed, WEFT_CAUSE_CANCELLED, 0);
	else
		result = send_spec(
		    scope, packed, packed_input(packed), &(struct submission){ .direct = -1 });
	/* A shortage may pass when another task ends, but with no other it would not. */
	if (result == -1 && scope->pending.count == 0)
		result = send_refusal(scope, packed, WEFT_CAUSE_SYSTEM, errno);
	if (result == 0)
		pass_unsent(scope);
	return result;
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
	bool wants_more = !scope->is_short && wants_refill(scope);

	while (wants_more && may_send_listed(scope) && !scope->is_short)
		scope->is_short = send_listed(scope) == -1;
	if (scope->is_draining && scope->unsent_count == 0 && !scope->has_sent_all) {
		request(scope, REQUEST_DRAIN, 0, no_bytes);
		scope->has_sent_all = wants_more = true;
	}
	if (wants_more)
		outbox_flush(&scope->link.outbox);
}

size_t
handle_new_index(weft_scope *scope)
{
	return atomic_fetch_add(&scope->main->next_index, 1);
}

void
handle_return_index(weft_scope *scope, size_t index)
{
	atomic_compare_exchange_strong(&scope->main->next_index, &(size_t){ index + 1 }, index);
}

int
handle_submit_as(weft_scope *scope, const weft_spec *spec, const struct submission *submission)
{
	struct buffer *head = &scope->sender.head;
	struct packed *packed;
	int result;

	if (spec->arg != NULL && spec->arg_size == 0 && scope->spawner != NULL)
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
	if ((packed = spec_pack_head(head, spec, submission->index)) == NULL)
		return -1;
	if (submission->is_host)
		packed->flags |= PACKED_KEPT;
	if (spec->worker != NULL)
		*packed_turn(packed) = submission->turn;
	result = send_spec(scope, packed, spec->input, submission);
	buffer_consume(head, buffer_size(head));
	scope->submitted += result == 0;
	return result;
}

static ssize_t
submit(weft_scope *scope, const weft_spec *spec, enum input_use use, int direct)
{
	const struct submission submission = {
		.index = handle_new_index(scope), .use = use, .direct = direct
	};

	if (handle_submit_as(scope, spec, &submission) == 0)
		return (ssize_t)submission.index;
	handle_return_index(scope, submission.index);
	return -1;
}

ssize_t
handle_submit(weft_scope *scope, const weft_spec *spec, enum input_use use)
{
	return submit(scope, spec, use, -1);
}

int
handle_submit_direct(weft_scope *scope, const weft_spec *spec)
{
	int ends[2];

	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	if (submit(scope, spec, INPUT_COPIED, ends[1]) == -1)
		fd_close(&ends[0]);
	fd_close(&ends[1]);
	return ends[0];
}

void
handle_skip_index(weft_scope *scope)
{
	handle_new_index(scope);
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

static bool
is_unsent(const weft_scope *scope, size_t index)
{
	return scope->unsent_count > 0 && index >= first_unsent(scope)->index &&
	    index < scope->list->count;
}

static int
request_for_pending(weft_scope *scope, enum request_type type, size_t index)
{
	if (pending_find(&scope->pending, index) == NULL)
		return fail(ESRCH);
	request(scope, type, index, no_bytes);
	return 0;
}

int
handle_hold(weft_scope *scope, size_t index, bool held)
{
	return request_for_pending(scope, held ? REQUEST_HOLD : REQUEST_RELEASE, index);
}

int
handle_abandon(weft_scope *scope, size_t index)
{
	return is_unsent(scope, index) ? abandon_unsent(scope, index) :
	                                 request_for_pending(scope, REQUEST_ABANDON, index);
}

void
handle_skip_turn(weft_scope *scope, const struct turn *turn)
{
	request(scope, REQUEST_SKIP_TURN, 0, (weft_bytes){ turn, sizeof(*turn) });
	outbox_flush(&scope->link.outbox);
}

void
handle_drop_queued(weft_scope *scope)
{
	scope->are_all_abandoned = true;
	request(scope, REQUEST_DROP_QUEUED, 0, no_bytes);
}

int
handle_started(const weft_scope *scope, size_t index, int64_t *started)
{
	const struct pending_task *task = pending_find(&scope->pending, index);

	if (task == NULL)
		return is_unsent(scope, index) ? 0 : fail(ESRCH);
	*started = shared_mark(scope->link.shared, task->mark);
	return *started > MARK_FOLLOWING;
}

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

void
handle_flush(weft_scope *scope)
{
	sender_flush(&scope->sender);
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
