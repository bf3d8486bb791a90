/*
 * A slot's states in the scope, and how tasks come into it and leave.  slot_events.c moves it on as
 * its keeper reports.
 *
 *	State      Meaning                           Next       When
 *	IDLE       a keeper with no worker           RUNNING    a task starts
 *	                                             SERVING    one starts in a worker to be reused
 *	RUNNING    a worker with one task            FINISHING  REPORT_DONE
 *	SERVING    a reused worker with tasks        WAITING    the last of them returns
 *	                                             DRAINING   they are recalled
 *	                                             FINISHING  REPORT_DONE
 *	WAITING    a reused worker with none         SERVING    a task starts
 *	                                             FINISHING  REPORT_DONE
 *	DRAINING   one that may begin no more        FINISHING  REPORT_DONE
 *	FINISHING  no processes, pipes being read    IDLE       the outcome is given
 *	(any of those)                               RETIRED    the keeper fails or is not wanted
 *	RETIRED    the scope has hung up on it       ORPHANED   the keeper is reaped
 *	ORPHANED   its processes are the scope's     (freed)    they are dead
 *
 * A task gets its outcome only when its processes are gone, or when a reused worker, which ends
 * rather than leave any behind, has returned from it.  Specs are written ahead of such a worker, so
 * its gate must be closed before it is stopped or blamed: only then is it known what never ran.
 *
 * A kept worker is RUNNING for all its life; see turn.h.
 */
#include "scope/slot.h"

#include <assert.h>
#include <errno.h>

#include "sandbox/replaced.h"
#include "scope/start_event.h"

#define STATE(name) (1U << SLOT_##name)

static const unsigned next_states[SLOT_STATES] = {
	[SLOT_IDLE] = STATE(RUNNING) | STATE(SERVING) | STATE(RETIRED),
	[SLOT_RUNNING] = STATE(FINISHING) | STATE(RETIRED),
	[SLOT_SERVING] = STATE(WAITING) | STATE(DRAINING) | STATE(FINISHING) | STATE(RETIRED),
	[SLOT_WAITING] = STATE(SERVING) | STATE(FINISHING) | STATE(RETIRED),
	[SLOT_DRAINING] = STATE(FINISHING) | STATE(RETIRED),
	[SLOT_FINISHING] = STATE(IDLE) | STATE(RETIRED),
	[SLOT_RETIRED] = STATE(ORPHANED),
};

enum {
	FREE = STATE(IDLE) | STATE(WAITING),
	WITH_WORKER = STATE(RUNNING) | STATE(SERVING) | STATE(WAITING) | STATE(DRAINING),
};

static bool
is_in(const struct slot *slot, unsigned states)
{
	return (states >> slot->state & 1) != 0;
}

void
slot_set_state(struct slot *slot, enum slot_state state)
{
	struct slots *slots = slot->slots;

	assert(next_states[slot->state] >> state & 1);
	if (is_in(slot, FREE))
		TAILQ_REMOVE(&slots->free, slot, free_link);
	slots->count[slot->state]--;
	slots->count[slot->state = state]++;
	/* First, since its pages are the likeliest to be in a cache. */
	if (is_in(slot, FREE))
		TAILQ_INSERT_HEAD(&slots->free, slot, free_link);
	slot->free_since = slot->scope->now;
	slot->pipes.has_worker = is_in(slot, WITH_WORKER);
	if (is_in(slot, FREE))
		pipes_rest(&slot->pipes);
}

void
slot_release(struct slot *slot)
{
	int error = errno;

	control_free(&slot->control, slot->scope);
	pipes_free(&slot->pipes);
	nofork_free(&slot->scope->heap, slot, sizeof(*slot));
	errno = error;
}

struct slot *
slot_new(struct scope *scope, struct slots *slots, const struct packed *special)
{
	struct slot *slot = nofork_alloc(&scope->heap, sizeof(*slot));

	if (slot == NULL)
		return NULL;
	*slot =
	    (struct slot){ .scope = scope, .slots = slots, .state = SLOT_IDLE, .start.slot = -1 };
	TAILQ_INIT(&slot->input.entries);
	watch_init(&slot->control.socket, scope->epoll, WATCH_CONTROL, slot);
	if (pipes_init(&slot->pipes, scope->settings, scope->epoll, slot, &slots->wide_pipes) ==
	        -1 ||
	    control_fork(&slot->control, scope, slot->pipes.watchdog, special) == -1) {
		slot_release(slot);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&slots->all, slot, link);
	TAILQ_INSERT_HEAD(&slots->free, slot, free_link);
	slots->count[SLOT_IDLE]++;
	return slot;
}

/* stdin stays open until the task is gone, or it would take half its input for the whole. */
void
slot_retire(struct slot *slot)
{
	if (slot->state >= SLOT_RETIRED)
		return;
	slot_set_state(slot, SLOT_RETIRED);
	control_hang_up(&slot->control);
	watch_close(&slot->pipes.specs);
	watch_for(&slot->pipes.input, 0);
}

void
slot_fault(struct slot *slot, int error)
{
	if (slot_task(slot) != NULL)
		attempt_fault(&slot->attempt, WEFT_CAUSE_SYSTEM, error);
	else
		slot_retire(slot);
}

void
slot_order(struct slot *slot, enum order_type order)
{
	if (is_in(slot, WITH_WORKER) && control_order(&slot->control, order) == -1)
		slot_retire(slot);
}

/* ---- Tasks coming and going ---- */

void
slot_assign(struct slot *slot, struct entry *entry)
{
	entry->slot = slot;
	task_input_add(&slot->input, entry);
	shared_set_mark(slot->scope->shared, entry->mark, MARK_FOLLOWING);
}

struct entry *
slot_unassign(struct slot *slot, struct entry *entry)
{
	entry->slot = NULL;
	if (entry == slot->host)
		slot->host = NULL;
	else
		task_input_remove(&slot->input, entry);
	if (slot_task(slot) == NULL)
		start_event_release(&slot->start, slot->scope);
	return entry;
}

/* For a task none of whose code has run. */
struct entry *
slot_take_back(struct slot *slot, struct entry *entry)
{
	shared_set_mark(slot->scope->shared, entry->mark, MARK_CLEAR);
	return slot_unassign(slot, entry);
}

void
slot_requeue(struct slot *slot, struct entry *entry)
{
	scheduler_requeue(&slot->scope->scheduler, &slot_take_back(slot, entry)->scheduled);
}

void
slot_announce(struct slot *slot)
{
	if (start_event_send(&slot->start, slot->scope, slot_task(slot)) == -1)
		slot_fault(slot, errno);
}

/* Gives the running task its outcome.  The one that follows it, if any, is then running. */
void
slot_finish_task(struct slot *slot)
{
	struct scope *scope = slot->scope;
	const struct conclusion conclusion =
	    attempt_sum_up(&slot->attempt, slot->is_reused || slot->host != NULL);

	scope_finish(scope, slot_unassign(slot, slot_task(slot)), &conclusion);
	if (slot_task(slot) == NULL)
		return;
	if (slot->host == NULL)
		scheduler_promote(&scope->scheduler, &slot_task(slot)->scheduled, scope->now);
	attempt_begin(&slot->attempt, scope, slot_task(slot));
	slot_announce(slot);
}

void
slot_feed(struct slot *slot)
{
	if (task_input_write_specs(&slot->input, &slot->pipes) == -1)
		slot_fault(slot, errno);
}

void
slot_feed_stdin(struct slot *slot)
{
	if (task_input_write_stdin(&slot->input, &slot->pipes) == -1)
		slot_fault(slot, errno);
}

static void
set_limits(struct scope *scope, struct order *order, const struct packed *packed)
{
	order->limits = limits_for(scope->settings, packed_limits(packed));
	if (has_limits(&order->limits))
		scope_expect_limits(scope);
	order->may_shorten_slice = scope->image->may_shorten_slice;
}

static int
order_worker(struct slot *slot, const struct entry *entry)
{
	struct order order = { .type = slot->is_reused ? ORDER_FUNCTIONS : ORDER_FUNCTION };
	struct placement *placement = &slot->scope->image->placement;
	struct passed_fds passed = { 0 };
	int result =
	    pipes_open(&slot->pipes, slot->scope->settings, entry->packed, &order, &passed);

	if (entry->packed->fn == NULL)
		order.type = ORDER_COMMAND;
	order.has_grants = (entry->packed->flags & PACKED_GRANTS) != 0;
	order.run_has_had_grants = slot->scope->has_had_grants |= order.has_grants;
	if (order.has_grants && replaced_has_write_only_grant(packed_paths(entry->packed).grants))
		slot->scope->image->has_had_write_only_grant = true;
	order.settles = ++slot->workers == 2 && placement_is_wanted(placement);
	order.is_crowded = slot->scope->scheduler.slots_used > placement->cpus;
	order.pipes_value = !entry->client->is_line &&
	    reply_has_many_files(&entry->client->reply, slot->scope->shared);
	order.is_last = scope_has_started_all(slot->scope);
	set_limits(slot->scope, &order, entry->packed);
	if ((slot->input.awaits_fork = entry->packed->fn != NULL && entry->input_file != -1))
		order.input_file_size = entry->packed->input_size;
	/* The spec goes first, so that the worker does not have to sleep for it. */
	if (result == 0 && (result = task_input_write_specs(&slot->input, &slot->pipes)) == 0) {
		slot_feed_stdin(slot);
		result = control_start(&slot->control, &order, passed, entry);
	}
	passed_fds_close(&passed);
	return result;
}

int
slot_start(struct slot *slot, struct entry *entry, bool is_reused, bool is_alone)
{
	int result, error;

	slot_assign(slot, entry);
	attempt_begin(&slot->attempt, slot->scope, entry);
	slot->is_alone = is_alone;
	if (slot->state == SLOT_WAITING) {
		result = task_input_write_specs(&slot->input, &slot->pipes);
	} else {
		slot->served = 0;
		slot->allocations = 0;
		slot->start.pid = 0;
		if ((slot->is_reused = is_reused))
			atomic_store(slot->control.gate, GATE_STEP);
		result = order_worker(slot, entry);
	}
	if (result == 0) {
		slot_set_state(slot, is_reused ? SLOT_SERVING : SLOT_RUNNING);
		slot_announce(slot);
		return 0;
	}
	error = errno;
	slot_take_back(slot, entry);
	slot_retire(slot);
	errno = error;
	return -1;
}

void
slot_recall(struct slot *slot)
{
	size_t begun = slot->is_reused ? gate_close(slot->control.gate) : 1;

	if (slot->state == SLOT_SERVING)
		slot_set_state(slot, SLOT_DRAINING);
	while (slot->input.count > 1 && slot->served + slot->input.count > begun)
		slot_requeue(slot, TAILQ_LAST(&slot->input.entries, entries));
}
