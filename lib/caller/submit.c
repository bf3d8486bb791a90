/*
 * Sending a handle's tasks, and the requests about them.  The bound on started minus consumed is
 * kept here: a task is sent to the scope only when the window has room, so sending one is also the
 * acknowledgement of an earlier outcome.
 */
#include "caller/submit.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/error.h"
#include "caller/handle.h"

enum { LARGEST_QUEUED_AHEAD = 16 << 10 };

const struct packed *
first_unsent(const weft_scope *scope)
{
	return (const struct packed *)(buffer_data(&scope->list->specs) + scope->unsent_offset);
}

void
pass_unsent(weft_scope *scope)
{
	scope->unsent_offset += first_unsent(scope)->size;
	scope->unsent_count--;
}

bool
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
bool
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

static int
send_at(weft_scope *scope, const weft_spec *spec, const struct submission *submission, size_t index)
{
	struct buffer *head = &scope->sender.head;
	struct packed *packed = spec_pack_head(head, spec, index);
	int result;

	if (packed == NULL)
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

ssize_t
handle_submit_as(weft_scope *scope, const weft_spec *spec, const struct submission *submission)
{
	size_t index = submission->index;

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
	if (index == NEXT_INDEX)
		index = handle_new_index(scope);
	if (send_at(scope, spec, submission, index) == 0)
		return (ssize_t)index;
	/* It is used again, unless another thread has taken one since. */
	if (submission->index == NEXT_INDEX)
		atomic_compare_exchange_strong(
		    &scope->main->next_index, &(size_t){ index + 1 }, index);
	return -1;
}

ssize_t
handle_submit(weft_scope *scope, const weft_spec *spec, enum input_use use)
{
	return handle_submit_as(
	    scope, spec, &(struct submission){ .index = NEXT_INDEX, .use = use, .direct = -1 });
}

int
handle_submit_direct(weft_scope *scope, const weft_spec *spec)
{
	int ends[2];

	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	if (handle_submit_as(scope, spec,
	        &(struct submission){
	            .index = NEXT_INDEX, .use = INPUT_COPIED, .direct = ends[1] }) == -1)
		fd_close(&ends[0]);
	fd_close(&ends[1]);
	return ends[0];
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
