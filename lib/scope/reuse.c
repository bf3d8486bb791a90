#include "scope/reuse.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"

#define SLOW_TASK (20 * MILLISECOND)

enum { MOST_AHEAD = 1024 };

bool
reuse_suits(const struct settings *settings, const struct packed *packed)
{
	return settings->reuse > 1 && settings->quota[WEFT_CPU_SECONDS] == 0 &&
	    packed->fn != NULL && !settings->has_private_tmp && !settings->sandbox.explains &&
	    !packed_has_surroundings(packed) && packed_limits(packed) == NULL &&
	    packed->descriptor_count == 0 && !(packed->flags & PACKED_DIRECT) &&
	    (settings->sandbox.is_on ||
	        (!pipes_carry(settings, packed, STDOUT_FILENO) &&
	            !pipes_carry(settings, packed, STDERR_FILENO)));
}

/*
 * A worker reads ahead, and an input's file would be open while earlier tasks ran.  It also goes on
 * to the next task unasked, which can then count on no more than one slot.
 */
static bool
may_follow(const struct settings *settings, const struct packed *packed)
{
	return reuse_suits(settings, packed) && !(packed->flags & PACKED_INPUT_FILE) &&
	    packed_weight(packed) == 1;
}

static void
top_up(struct scope *scope, struct slot *slot, size_t share)
{
	uint64_t most = MIN(share, scope->settings->reuse - slot->served);
	struct scheduled *item;

	while (slot->input.count < most && (item = scheduler_peek(&scope->scheduler)) != NULL &&
	    may_follow(scope->settings, ((struct entry *)item)->packed)) {
		scheduler_follow(&scope->scheduler, item);
		slot_assign(slot, (struct entry *)item);
	}
	slot_feed(slot);
}

void
reuse_feed(struct scope *scope, struct slots *slots)
{
	const struct scheduler *scheduler = &scope->scheduler;
	size_t work =
	    scheduler->queued.count + scheduler->following.count + scheduler->running.count;
	size_t share = MIN(howmany(work, scheduler->ceiling), MOST_AHEAD);
	struct slot *slot;

	if (scope->settings->reuse <= 1 || scheduler_has_room(scheduler, 1) ||
	    scheduler_is_over_limit(scheduler))
		return;
	TAILQ_FOREACH(slot, &slots->all, link) {
		if (scheduler->queued.count == 0)
			break;
		/* Waiting until half are done makes for fewer, larger writes. */
		if (slot->state == SLOT_SERVING && slot->input.count <= (share + 1) / 2)
			top_up(scope, slot, share);
	}
}

/* Whether a slot is free that the first task of the queue is not about to take. */
static bool
has_idle_slot(const struct scheduler *scheduler)
{
	const struct scheduled *first = TAILQ_FIRST(&scheduler->queued.list);

	return scheduler_has_room(scheduler, 1) &&
	    (first == NULL || !scheduler_has_room(scheduler, first->weight));
}

int64_t
reuse_rebalance(struct scope *scope, struct slots *slots)
{
	const struct scheduler *scheduler = &scope->scheduler;
	int64_t look_at = NEVER;
	struct slot *slot;

	if (scheduler->following.count == 0 || scheduler->paused || !has_idle_slot(scheduler))
		return NEVER;
	TAILQ_FOREACH(slot, &slots->all, link) {
		int64_t slow_at = slot->attempt.started_at + SLOW_TASK;

		if (slot->state != SLOT_SERVING || slot->input.count == 1)
			continue;
		if (slow_at <= scope->now)
			slot_recall(slot);
		look_at = MIN(look_at, slow_at);
	}
	return look_at;
}
