/*
 * Everything that is done to a started task goes through its alarm: a timeout sets it to a time,
 * a stop sets it to AT_ONCE, and the first ring may set it again for the end of the grace.
 */
#include "scope/scheduler.h"

#include <sys/param.h>

#include "base/clock.h"

#define AT_ONCE INT64_MIN

static void
roster_init(struct roster *roster)
{
	TAILQ_INIT(&roster->list);
}

void
scheduler_init(struct scheduler *scheduler, const struct settings *settings)
{
	*scheduler = (struct scheduler){
		.settings = settings, .ceiling = (size_t)settings->limit, .barrier = SIZE_MAX
	};
	roster_init(&scheduler->arriving);
	roster_init(&scheduler->queued);
	roster_init(&scheduler->dropped);
	roster_init(&scheduler->following);
	roster_init(&scheduler->running);
	TAILQ_INIT(&scheduler->alarms);
}

static struct roster *
roster_of(struct scheduler *scheduler, enum phase phase)
{
	switch (phase) {
	case PHASE_ARRIVING:
		return &scheduler->arriving;
	case PHASE_QUEUED:
		return &scheduler->queued;
	case PHASE_DROPPED:
		return &scheduler->dropped;
	case PHASE_FOLLOWING:
		return &scheduler->following;
	default:
		return &scheduler->running;
	}
}

static void
set_alarm(struct scheduler *scheduler, struct scheduled *item, int64_t at)
{
	struct scheduled *earlier;

	if (item->alarm_at != NEVER)
		TAILQ_REMOVE(&scheduler->alarms, item, alarm_link);
	if ((item->alarm_at = at) == NEVER)
		return;
	/* With one timeout for all, the place is at the end. */
	earlier = at != AT_ONCE ? TAILQ_LAST(&scheduler->alarms, scheduled_list) : NULL;
	while (earlier != NULL && earlier->alarm_at > at)
		earlier = TAILQ_PREV(earlier, scheduled_list, alarm_link);
	if (earlier != NULL)
		TAILQ_INSERT_AFTER(&scheduler->alarms, earlier, item, alarm_link);
	else
		TAILQ_INSERT_HEAD(&scheduler->alarms, item, alarm_link);
}

static void
leave(struct scheduler *scheduler, struct scheduled *item)
{
	struct roster *roster = roster_of(scheduler, item->phase);

	TAILQ_REMOVE(&roster->list, item, link);
	roster->count--;
	if (item->phase >= PHASE_RUNNING) {
		scheduler->slots_used -= item->weight;
		scheduler->workers -= item->weight > 0;
	}
	set_alarm(scheduler, item, NEVER);
	if (item->suspect)
		scheduler->suspects--;
	item->suspect = false;
}

/* Goes in ahead of next, or last if that is NULL. */
static void
join(struct scheduler *scheduler, struct scheduled *item, enum phase phase, struct scheduled *next)
{
	struct roster *roster = roster_of(scheduler, phase);

	item->phase = phase;
	roster->count++;
	if (phase >= PHASE_RUNNING) {
		scheduler->slots_used += item->weight;
		scheduler->workers += item->weight > 0;
	}
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, item, link);
	else
		TAILQ_INSERT_TAIL(&roster->list, item, link);
}

static void
move(struct scheduler *scheduler, struct scheduled *item, enum phase phase)
{
	leave(scheduler, item);
	join(scheduler, item, phase, NULL);
}

void
scheduler_add(struct scheduler *scheduler, struct scheduled *item)
{
	item->alarm_at = NEVER;
	item->suspect = item->abandoned = item->is_held = item->has_outstayed = false;
	item->stop_cause = scheduler->stop_cause;
	table_add(&scheduler->by_index, &item->key);
	join(scheduler, item, item->stop_cause != 0 ? PHASE_DROPPED : PHASE_ARRIVING, NULL);
}

/* A task whose descriptors came a moment late still goes ahead of those submitted after it. */
void
scheduler_enqueue(struct scheduler *scheduler, struct scheduled *item)
{
	struct scheduled *earlier = TAILQ_LAST(&scheduler->queued.list, scheduled_list),
	                 *next = NULL;

	if (item->phase != PHASE_ARRIVING || item->weight == 0)
		return;
	for (; earlier != NULL && earlier->key.index > item->key.index;
	     earlier = TAILQ_PREV(earlier, scheduled_list, link))
		next = earlier;
	leave(scheduler, item);
	join(scheduler, item, PHASE_QUEUED, next);
}

void
scheduler_requeue(struct scheduler *scheduler, struct scheduled *item)
{
	struct scheduled *next = TAILQ_FIRST(&scheduler->queued.list);

	/* A timeout does not count, because the task did not get to use the time. */
	if (item->stop_cause == 0 || item->stop_cause == WEFT_CAUSE_TIMEOUT)
		item->stop_cause = item->abandoned ? WEFT_CAUSE_CANCELLED : scheduler->stop_cause;
	if (item->stop_cause != 0) {
		move(scheduler, item, PHASE_DROPPED);
		return;
	}
	while (next != NULL && next->key.index < item->key.index)
		next = TAILQ_NEXT(next, link);
	leave(scheduler, item);
	join(scheduler, item, PHASE_QUEUED, next);
}

void
scheduler_starve(struct scheduler *scheduler, struct scheduled *item, size_t least_workers)
{
	scheduler_requeue(scheduler, item);
	scheduler->ceiling =
	    MIN(MAX(scheduler->workers, least_workers), (size_t)scheduler->settings->limit);
}

void
scheduler_heed_limit(struct scheduler *scheduler)
{
	scheduler->ceiling = (size_t)scheduler->settings->limit;
}

void
scheduler_widen(struct scheduler *scheduler)
{
	scheduler->ceiling = MIN(2 * scheduler->ceiling, (size_t)scheduler->settings->limit);
}

void
scheduler_finish(struct scheduler *scheduler, struct scheduled *item, struct verdict verdict)
{
	if (item->phase >= PHASE_RUNNING && scheduler->ceiling < (size_t)scheduler->settings->limit)
		scheduler->ceiling++;
	table_remove(&scheduler->by_index, &item->key);
	leave(scheduler, item);
	scheduler_heed_verdict(scheduler, verdict);
}

void
scheduler_heed_verdict(struct scheduler *scheduler, struct verdict verdict)
{
	if (scheduler->settings->policy == WEFT_CANCEL_SIBLINGS && verdict_is_failure(verdict))
		scheduler_stop(scheduler, WEFT_CAUSE_SIBLING);
}

static void
stop_one(struct scheduler *scheduler, struct scheduled *item, weft_cause cause)
{
	if (item->stop_cause != 0)
		return;
	item->stop_cause = cause;
	item->has_outstayed = false;
	if (item->phase <= PHASE_QUEUED)
		move(scheduler, item, PHASE_DROPPED);
	else if (item->phase == PHASE_RUNNING || item->phase == PHASE_LINGERING)
		set_alarm(scheduler, item, AT_ONCE);
}

static void
stop_roster(struct scheduler *scheduler, struct roster *roster)
{
	struct scheduled *item, *next;

	TAILQ_FOREACH_SAFE(item, &roster->list, link, next)
		stop_one(scheduler, item, scheduler->stop_cause);
}

void
scheduler_stop(struct scheduler *scheduler, weft_cause cause)
{
	if (scheduler->stop_cause != 0)
		return;
	scheduler->stop_cause = cause;
	stop_roster(scheduler, &scheduler->running);
	stop_roster(scheduler, &scheduler->following);
	stop_roster(scheduler, &scheduler->queued);
	stop_roster(scheduler, &scheduler->arriving);
}

void
scheduler_abandon(struct scheduler *scheduler, struct scheduled *item)
{
	item->abandoned = true;
	stop_one(scheduler, item, WEFT_CAUSE_CANCELLED);
}

/* A task that is in a slot can still come back to the queue, if its worker cannot be forked. */
void
scheduler_drop_queued(struct scheduler *scheduler)
{
	struct roster *rosters[] = { &scheduler->running, &scheduler->following, &scheduler->queued,
		&scheduler->arriving };
	struct scheduled *item, *next;

	for (size_t i = 0; i < 4; i++)
		TAILQ_FOREACH_SAFE(item, &rosters[i]->list, link, next) {
			item->abandoned |= !item->is_kept_worker;
			if (item->abandoned && item->phase <= PHASE_QUEUED)
				stop_one(scheduler, item, WEFT_CAUSE_CANCELLED);
		}
}

void
scheduler_hurry(struct scheduler *scheduler)
{
	struct scheduled *item;

	if (scheduler->hurried)
		return;
	scheduler->hurried = true;
	TAILQ_FOREACH(item, &scheduler->running.list, link)
		if (item->phase == PHASE_TERMINATING)
			set_alarm(scheduler, item, AT_ONCE);
}

void
scheduler_suspect(struct scheduler *scheduler, struct scheduled *item)
{
	if (item->suspect || scheduler->settings->policy != WEFT_CANCEL_SIBLINGS)
		return;
	item->suspect = true;
	scheduler->suspects++;
}

void
scheduler_condemn(struct scheduler *scheduler, struct scheduled *item)
{
	scheduler_suspect(scheduler, item);
	if (item->phase == PHASE_KILLED)
		return;
	item->phase = PHASE_TERMINATING;
	set_alarm(scheduler, item, AT_ONCE);
}

/* Timeouts and lingering count only the time that the run is not paused. */
static int64_t
task_time(const struct scheduler *scheduler, int64_t now)
{
	return scheduler->paused ? scheduler->paused_at : now;
}

static bool
is_on_task_time(const struct scheduled *item)
{
	return item->stop_cause == 0 && item->phase < PHASE_TERMINATING;
}

void
scheduler_linger(struct scheduler *scheduler, struct scheduled *item, int64_t now)
{
	int64_t end = clock_add(task_time(scheduler, now), scheduler->settings->linger);

	if (item->phase != PHASE_RUNNING)
		return;
	item->phase = PHASE_LINGERING;
	item->has_outstayed = end < item->alarm_at;
	set_alarm(scheduler, item, MIN(item->alarm_at, end));
}

void
scheduler_begin_grace(struct scheduler *scheduler, struct scheduled *item, int64_t now)
{
	if (item->phase >= PHASE_TERMINATING)
		return;
	item->phase = PHASE_TERMINATING;
	set_alarm(
	    scheduler, item, clock_add(now, scheduler->hurried ? 0 : scheduler->settings->grace));
}

void
scheduler_extend(struct scheduler *scheduler, struct scheduled *item, int64_t span)
{
	if (!scheduler->paused && is_on_task_time(item))
		set_alarm(scheduler, item, clock_add(item->alarm_at, span));
}

void
scheduler_pause(struct scheduler *scheduler, int64_t now)
{
	scheduler->paused_at = task_time(scheduler, now);
	scheduler->paused = true;
}

void
scheduler_resume(struct scheduler *scheduler, int64_t now)
{
	int64_t pause = now - task_time(scheduler, now);
	struct scheduled *item;

	scheduler->paused = false;
	scheduler->resumed_at = now;
	TAILQ_FOREACH(item, &scheduler->running.list, link)
		if (is_on_task_time(item))
			set_alarm(scheduler, item, clock_add(item->alarm_at, pause));
}

static bool
will_free_a_slot(const struct scheduler *scheduler)
{
	const struct scheduled *item;

	TAILQ_FOREACH(item, &scheduler->running.list, link)
		if (item->weight > 0 && !scheduled_keeps_slot(item))
			return true;
	return false;
}

/* A task that is too heavy ever to fit starts once it has all the slots that it can get. */
bool
scheduler_has_room(const struct scheduler *scheduler, uint32_t weight)
{
	uint64_t limit = (uint64_t)scheduler->settings->limit;

	return scheduler->workers < scheduler->ceiling && scheduler->slots_used < limit &&
	    (scheduler->slots_used + weight <= limit || !will_free_a_slot(scheduler));
}

bool
scheduler_is_over_limit(const struct scheduler *scheduler)
{
	return scheduler->slots_used > (uint64_t)scheduler->settings->limit;
}

struct scheduled *
scheduler_peek(const struct scheduler *scheduler)
{
	struct scheduled *first = TAILQ_FIRST(&scheduler->queued.list);

	if (scheduler->paused || scheduler->suspects > 0 ||
	    (first != NULL && first->key.index > scheduler->barrier))
		return NULL;
	return first;
}

void
scheduler_follow(struct scheduler *scheduler, struct scheduled *item)
{
	move(scheduler, item, PHASE_FOLLOWING);
}

void
scheduler_promote(struct scheduler *scheduler, struct scheduled *item, int64_t now)
{
	int64_t timeout = item->timeout != 0 ? item->timeout : scheduler->settings->timeout;

	move(scheduler, item, PHASE_RUNNING);
	set_alarm(scheduler, item,
	    item->stop_cause != 0 ? AT_ONCE : clock_add(task_time(scheduler, now), timeout));
}

static struct scheduled *
first_alarm(const struct scheduler *scheduler)
{
	struct scheduled *item;

	TAILQ_FOREACH(item, &scheduler->alarms, alarm_link)
		if (!scheduler->paused || !is_on_task_time(item))
			break;
	return item;
}

static enum action
ring(struct scheduler *scheduler, struct scheduled *item, int64_t now)
{
	int64_t grace = scheduler->hurried ? 0 : scheduler->settings->grace;

	if (is_on_task_time(item)) {
		item->stop_cause = WEFT_CAUSE_TIMEOUT;
		if (item->phase == PHASE_RUNNING)
			scheduler_suspect(scheduler, item);
	}
	if (item->phase == PHASE_TERMINATING || grace == 0) {
		item->phase = PHASE_KILLED;
		set_alarm(scheduler, item, NEVER);
		return ACTION_KILL;
	}
	item->phase = PHASE_TERMINATING;
	set_alarm(scheduler, item, clock_add(now, grace));
	return ACTION_TERMINATE;
}

enum action
scheduler_next(struct scheduler *scheduler, int64_t now, bool may_start, struct scheduled **item)
{
	/* A timeout that fell before the deadline keeps its cause, however late both are seen. */
	*item = first_alarm(scheduler);
	if (*item != NULL && (*item)->alarm_at <= MIN(now, scheduler->settings->deadline_at))
		return ring(scheduler, *item, now);
	if (now >= scheduler->settings->deadline_at)
		scheduler_stop(scheduler, WEFT_CAUSE_DEADLINE);
	if ((*item = first_alarm(scheduler)) != NULL && (*item)->alarm_at <= now)
		return ring(scheduler, *item, now);

	if ((*item = TAILQ_FIRST(&scheduler->dropped.list)) != NULL)
		return ACTION_DROP;
	if (!may_start || (*item = scheduler_peek(scheduler)) == NULL ||
	    !scheduler_has_room(scheduler, (*item)->weight))
		return ACTION_NONE;
	scheduler_promote(scheduler, *item, now);
	return ACTION_START;
}

int64_t
scheduler_wake_time(const struct scheduler *scheduler)
{
	const struct scheduled *first = first_alarm(scheduler);
	int64_t deadline = scheduler->stop_cause == 0 ? scheduler->settings->deadline_at : NEVER;

	return first != NULL ? MIN(MAX(first->alarm_at, 0), deadline) : deadline;
}

struct scheduled *
scheduler_find(struct scheduler *scheduler, size_t index)
{
	struct scheduled *item = table_find(&scheduler->by_index, index);

	return item != NULL && item->phase != PHASE_DROPPED ? item : NULL;
}
