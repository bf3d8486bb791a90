#include "scope/reuse.h"

#include <errno.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "scope/control.h"
#include "scope/pool.h"
#include "scope/slot.h"
#include "scope/task_input.h"

#define SLOW_TASK (20 * MILLISECOND)

enum { MOST_AHEAD = 1024 };

bool
sharing_suits(const struct scope *scope, const struct job *job)
{
	const struct settings *settings = settings_of(scope);

	if (settings->reuse <= 1 || settings->quota[WEFT_CPU_SECONDS] != 0 || job->fn == NULL ||
	    job_has_surroundings(job) || job->descriptor_count > 0)
		return false;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (order_route(scope, job, fd) == WEFT_ROUTE_CAPTURE ||
		    order_route(scope, job, fd) == WEFT_ROUTE_LIVE)
			return false;
	return true;
}

void
sharing_reset(struct slot *slot, bool is_shared)
{
	slot->is_shared = is_shared;
	slot->is_closed = false;
	slot->served = 0;
	if (is_shared)
		atomic_store(slot->gate, GATE_STEP);
}

static bool
takes_more(const struct slot *slot)
{
	return slot->is_shared && !slot->is_closed && slot->has_worker && slot->entry_count > 0;
}

static void
top_up(struct scope *scope, struct slot *slot, size_t share)
{
	uint64_t most = MIN(share, settings_of(scope)->reuse - slot->served);
	struct ticket *ticket;

	while (slot->entry_count < most && (ticket = scheduler_peek(&scope->scheduler)) != NULL &&
	    sharing_suits(scope, ((struct entry *)ticket)->job)) {
		scheduler_follow(&scope->scheduler, ticket);
		slot_assign(scope, slot, (struct entry *)ticket);
	}
	feed_jobs(scope, slot);
}

void
sharing_feed(struct scope *scope)
{
	const struct scheduler *scheduler = &scope->scheduler;
	size_t work =
	    scheduler->queued.count + scheduler->following.count + scheduler->running.count;
	size_t share = MIN(howmany(work, scheduler->ceiling), MOST_AHEAD);
	struct slot *slot;

	if (settings_of(scope)->reuse <= 1 || scheduler->running.count < scheduler->ceiling)
		return;
	TAILQ_FOREACH(slot, &scope->slots, link) {
		if (scheduler->queued.count == 0)
			break;
		/* Waiting until half are done makes for fewer, larger writes. */
		if (takes_more(slot) && slot->entry_count <= (share + 1) / 2)
			top_up(scope, slot, share);
	}
}

int64_t
sharing_rebalance(struct scope *scope)
{
	const struct scheduler *scheduler = &scope->scheduler;
	int64_t look_at = NEVER;
	struct slot *slot;

	if (scheduler->following.count == 0 || scheduler->queued.count > 0 || scheduler->paused ||
	    scheduler->running.count >= scheduler->ceiling)
		return NEVER;
	TAILQ_FOREACH(slot, &scope->slots, link) {
		int64_t slow_at = slot->turn.started_at + SLOW_TASK;

		if (!takes_more(slot) || slot->entry_count == 1)
			continue;
		if (slow_at <= scope->now)
			sharing_recall(scope, slot);
		look_at = MIN(look_at, slow_at);
	}
	return look_at;
}

static void
promote_next(struct scope *scope, struct slot *slot)
{
	scheduler_promote(&scope->scheduler, &running_in(slot)->ticket, scope->now);
	slot_begin_turn(scope, slot);
}

/* It would wait for a job that is not coming. */
static void
dismiss_worker(struct scope *scope, struct slot *slot)
{
	if (slot->has_worker)
		order_signal(scope, slot, ORDER_KILL);
}

static void
advance(struct scope *scope, struct slot *slot)
{
	slot_end_turn(scope, slot);
	slot->served++;
	if (running_in(slot) != NULL)
		promote_next(scope, slot);
	else if (slot->is_closed)
		dismiss_worker(scope, slot);
	else
		keepers_set_idle(scope, slot, true);
}

void
sharing_on_return(struct scope *scope, struct slot *slot, const struct record *record)
{
	if (!slot->is_shared)
		return;
	slot->turn.wall = record->wall;
	if (record->type == RECORD_LAST_RETURN)
		sharing_recall(scope, slot);
	else if (slot->turn.evidence.stopped_by != 0)
		dismiss_worker(scope, slot);
	else
		advance(scope, slot);
}

void
sharing_recall(struct scope *scope, struct slot *slot)
{
	if (!slot->is_shared)
		return;

	size_t begun = gate_close(slot->gate);

	slot->is_closed = true;
	while (slot->entry_count > 1 && slot->served + slot->entry_count > begun) {
		struct entry *last = TAILQ_LAST(&slot->entries, entries);

		slot_unassign(slot, last);
		scheduler_requeue(&scope->scheduler, &last->ticket);
	}
}

bool
sharing_take_back(struct scope *scope, struct slot *slot)
{
	struct entry *entry = running_in(slot);

	if (!slot->is_shared || slot->turn.evidence.returned ||
	    gate_close(slot->gate) != slot->served)
		return false;
	slot_unassign(slot, entry);
	scheduler_requeue(&scope->scheduler, &entry->ticket);
	return true;
}

void
sharing_write_off(struct scope *scope, struct slot *slot)
{
	while (running_in(slot) != NULL) {
		promote_next(scope, slot);
		slot->turn.evidence.fault = WEFT_CAUSE_SYSTEM;
		slot->turn.evidence.fault_code = EPROTO;
		slot_end_turn(scope, slot);
	}
}
