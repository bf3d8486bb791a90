#include "scope/throttle.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/tree.h"

#define LOOK_INTERVAL (20 * MILLISECOND)

/* A task that is being stopped may have last words. */
static bool
is_on_hold(const struct slot *slot)
{
	const struct entry *task = slot_task(slot);

	return task != NULL && task->scheduled.is_held && task->scheduled.stop_cause == 0;
}

/* Until when the output should be left in its pipe: 0 for not at all, or NEVER. */
static int64_t
wait_time(const struct scope *scope, const struct watch *end)
{
	const struct entry *task = slot_task(end->owner);
	bool is_live = end->role != WATCH_RECORDS &&
	    scope->settings->routes[end->role - WATCH_STDOUT] == WEFT_ROUTE_LIVE;

	if (is_live && is_on_hold(end->owner))
		return NEVER;
	return task != NULL ? reply_wait_time(&task->client->reply, is_live, scope->now) : 0;
}

bool
throttle_holds(struct throttle *throttle, struct scope *scope, struct watch *end)
{
	if (wait_time(scope, end) == 0 || watch_for(end, 0) == -1)
		return false;
	if (!throttle->is_on)
		throttle->looked_at = throttle->excused_at = scope->now;
	return throttle->is_on = true;
}

static bool
is_held(const struct watch *end)
{
	return end->fd != -1 && end->events == 0;
}

/* Returns when to look again. */
static int64_t
release(struct throttle *throttle, struct slot *slot, struct watch *end)
{
	int64_t until;

	if (!is_held(end) || slot_is_between_tasks(slot))
		return NEVER;
	if ((until = wait_time(slot->scope, end)) != 0) {
		throttle->is_on = true;
		return until;
	}
	if (watch_for(end, EPOLLIN) == -1)
		slot_fault(slot, errno);
	return NEVER;
}

int64_t
throttle_release(struct throttle *throttle, struct slots *slots)
{
	int64_t look_at = NEVER;
	struct slot *slot;

	if (!throttle->is_on)
		return NEVER;
	throttle->is_on = false;
	TAILQ_FOREACH(slot, &slots->all, link) {
		struct watch *ends[] = { &slot->pipes.records, &slot->pipes.out, &slot->pipes.err };

		for (size_t i = 0; i < 3; i++) {
			int64_t until = release(throttle, slot, ends[i]);

			look_at = MIN(look_at, until);
		}
	}
	return look_at;
}

static bool
is_stopped(pid_t pid)
{
	struct process process;

	if (process_open(&process, pid) == -1)
		return false;
	fd_close(&process.directory);
	return process.state == 'T' || process.state == 't';
}

static bool
is_waiting(const struct slot *slot)
{
	return slot_task(slot) != NULL && (is_held(&slot->pipes.out) || is_held(&slot->pipes.err));
}

static void
excuse_holds(struct throttle *throttle, struct scope *scope, struct slots *slots)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &slots->all, link)
		if (is_waiting(slot) && is_on_hold(slot))
			scheduler_extend(&scope->scheduler, &slot_task(slot)->scheduled,
			    scope->now - throttle->excused_at);
	throttle->excused_at = scope->now;
}

int64_t
throttle_excuse(struct throttle *throttle, struct scope *scope, struct slots *slots)
{
	int64_t since = throttle->looked_at;
	struct slot *slot;

	if (throttle->is_on)
		excuse_holds(throttle, scope, slots);
	if (throttle->is_on && scope->now < since + LOOK_INTERVAL)
		return since + LOOK_INTERVAL;
	throttle->looked_at = scope->now;
	if (!throttle->is_on || scheduler_wake_time(&scope->scheduler) == NEVER)
		return NEVER;
	if (is_stopped(scope->settings->caller))
		TAILQ_FOREACH(slot, &slots->all, link)
			if (is_waiting(slot) && !is_on_hold(slot))
				scheduler_extend(&scope->scheduler, &slot_task(slot)->scheduled,
				    scope->now -
				        MAX(since, slot_task(slot)->client->reply.sent_at));
	return scope->now + LOOK_INTERVAL;
}
