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

static bool
must_wait(const struct scope *scope, const struct watch *end)
{
	bool is_live = end->role != WATCH_RECORDS &&
	    scope->settings->routes[end->role - WATCH_STDOUT] == WEFT_ROUTE_LIVE;

	return (is_live && is_on_hold(end->owner)) ||
	    reply_wait_time(&scope->reply, is_live, scope->now) != 0;
}

bool
throttle_holds(struct throttle *throttle, struct scope *scope, struct watch *end)
{
	if (!must_wait(scope, end) || watch_for(end, 0) == -1)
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

static void
release(struct throttle *throttle, struct slot *slot, struct watch *end)
{
	if (is_held(end) && must_wait(slot->scope, end))
		throttle->is_on = true;
	else if (is_held(end) && watch_for(end, EPOLLIN) == -1)
		slot_fault(slot, errno);
}

int64_t
throttle_release(struct throttle *throttle, struct scope *scope, struct slots *slots)
{
	int64_t until = reply_wait_time(&scope->reply, false, scope->now);
	struct slot *slot;

	if (!throttle->is_on || until != 0)
		return throttle->is_on ? until : NEVER;
	throttle->is_on = false;
	TAILQ_FOREACH(slot, &slots->all, link) {
		release(throttle, slot, &slot->pipes.records);
		release(throttle, slot, &slot->pipes.out);
		release(throttle, slot, &slot->pipes.err);
	}
	return NEVER;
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
	int64_t since = MAX(throttle->looked_at, scope->reply.sent_at);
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
				    scope->now - since);
	return scope->now + LOOK_INTERVAL;
}
