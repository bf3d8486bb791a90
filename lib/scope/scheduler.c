/*
 * Everything that is done to a started task goes through its alarm: a timeout sets it to a time,
 * a stop sets it to AT_ONCE, and the first ring may set it again for the end of the grace.
 */
#include "scope/scheduler.h"

#include <sys/param.h>

#include "base/clock.h"

#define AT_ONCE INT64_MIN

static int
compare_indexes(const struct ticket *a, const struct ticket *b)
{
	return (a->index > b->index) - (a->index < b->index);
}

RB_GENERATE_INTERNAL(ticket_tree, ticket, node, compare_indexes, __attribute__((unused)) static)

static void
roster_init(struct roster *roster)
{
	TAILQ_INIT(&roster->tickets);
}

void
scheduler_init(struct scheduler *scheduler, const struct settings *settings)
{
	*scheduler = (struct scheduler){ .settings = settings, .ceiling = (size_t)settings->limit };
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
set_alarm(struct scheduler *scheduler, struct ticket *ticket, int64_t at)
{
	struct ticket *earlier;

	if (ticket->alarm_at != NEVER)
		TAILQ_REMOVE(&scheduler->alarms, ticket, alarm_link);
	if ((ticket->alarm_at = at) == NEVER)
		return;
	/* With one timeout for all, the place is at the end. */
	earlier = at != AT_ONCE ? TAILQ_LAST(&scheduler->alarms, tickets) : NULL;
	while (earlier != NULL && earlier->alarm_at > at)
		earlier = TAILQ_PREV(earlier, tickets, alarm_link);
	if (earlier != NULL)
		TAILQ_INSERT_AFTER(&scheduler->alarms, earlier, ticket, alarm_link);
	else
		TAILQ_INSERT_HEAD(&scheduler->alarms, ticket, alarm_link);
}

static void
leave(struct scheduler *scheduler, struct ticket *ticket)
{
	struct roster *roster = roster_of(scheduler, ticket->phase);

	TAILQ_REMOVE(&roster->tickets, ticket, link);
	roster->count--;
	set_alarm(scheduler, ticket, NEVER);
	if (ticket->suspect)
		scheduler->suspects--;
	ticket->suspect = false;
}

/* Goes in ahead of next, or last if that is NULL. */
static void
join(struct scheduler *scheduler, struct ticket *ticket, enum phase phase, struct ticket *next)
{
	struct roster *roster = roster_of(scheduler, phase);

	ticket->phase = phase;
	roster->count++;
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, ticket, link);
	else
		TAILQ_INSERT_TAIL(&roster->tickets, ticket, link);
}

static void
move(struct scheduler *scheduler, struct ticket *ticket, enum phase phase)
{
	leave(scheduler, ticket);
	join(scheduler, ticket, phase, NULL);
}

void
scheduler_add(struct scheduler *scheduler, struct ticket *ticket)
{
	ticket->alarm_at = NEVER;
	ticket->suspect = ticket->abandoned = ticket->is_held = ticket->has_outstayed = false;
	ticket->stop_cause = scheduler->stop_cause;
	RB_INSERT(ticket_tree, &scheduler->by_index, ticket);
	join(scheduler, ticket, ticket->stop_cause != 0 ? PHASE_DROPPED : PHASE_ARRIVING, NULL);
}

/* A task whose descriptors came a moment late still goes ahead of those submitted after it. */
void
scheduler_enqueue(struct scheduler *scheduler, struct ticket *ticket)
{
	struct ticket *earlier = TAILQ_LAST(&scheduler->queued.tickets, tickets), *next = NULL;

	if (ticket->phase != PHASE_ARRIVING)
		return;
	for (; earlier != NULL && earlier->index > ticket->index;
	     earlier = TAILQ_PREV(earlier, tickets, link))
		next = earlier;
	leave(scheduler, ticket);
	join(scheduler, ticket, PHASE_QUEUED, next);
}

void
scheduler_requeue(struct scheduler *scheduler, struct ticket *ticket)
{
	struct ticket *next = TAILQ_FIRST(&scheduler->queued.tickets);

	/* A timeout does not count, because the task did not get to use the time. */
	if (ticket->stop_cause == 0 || ticket->stop_cause == WEFT_CAUSE_TIMEOUT)
		ticket->stop_cause =
		    ticket->abandoned ? WEFT_CAUSE_CANCELLED : scheduler->stop_cause;
	if (ticket->stop_cause != 0) {
		move(scheduler, ticket, PHASE_DROPPED);
		return;
	}
	while (next != NULL && next->index < ticket->index)
		next = TAILQ_NEXT(next, link);
	leave(scheduler, ticket);
	join(scheduler, ticket, PHASE_QUEUED, next);
}

void
scheduler_starve(struct scheduler *scheduler, struct ticket *ticket)
{
	scheduler_requeue(scheduler, ticket);
	scheduler->ceiling = MAX(scheduler->running.count, 1);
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
scheduler_finish(struct scheduler *scheduler, struct ticket *ticket, struct verdict verdict)
{
	if (ticket->phase >= PHASE_RUNNING &&
	    scheduler->ceiling < (size_t)scheduler->settings->limit)
		scheduler->ceiling++;
	RB_REMOVE(ticket_tree, &scheduler->by_index, ticket);
	leave(scheduler, ticket);
	scheduler_heed_verdict(scheduler, verdict);
}

void
scheduler_heed_verdict(struct scheduler *scheduler, struct verdict verdict)
{
	if (scheduler->settings->policy == WEFT_CANCEL_SIBLINGS && verdict_is_failure(verdict))
		scheduler_stop(scheduler, WEFT_CAUSE_SIBLING);
}

static void
stop_one(struct scheduler *scheduler, struct ticket *ticket, weft_cause cause)
{
	if (ticket->stop_cause != 0)
		return;
	ticket->stop_cause = cause;
	ticket->has_outstayed = false;
	if (ticket->phase <= PHASE_QUEUED)
		move(scheduler, ticket, PHASE_DROPPED);
	else if (ticket->phase == PHASE_RUNNING || ticket->phase == PHASE_LINGERING)
		set_alarm(scheduler, ticket, AT_ONCE);
}

static void
stop_roster(struct scheduler *scheduler, struct roster *roster, weft_cause cause)
{
	struct ticket *ticket, *next;

	TAILQ_FOREACH_SAFE(ticket, &roster->tickets, link, next)
		stop_one(scheduler, ticket, cause);
}

void
scheduler_stop(struct scheduler *scheduler, weft_cause cause)
{
	if (scheduler->stop_cause != 0)
		return;
	scheduler->stop_cause = cause;
	stop_roster(scheduler, &scheduler->running, cause);
	stop_roster(scheduler, &scheduler->following, cause);
	stop_roster(scheduler, &scheduler->queued, cause);
	stop_roster(scheduler, &scheduler->arriving, cause);
}

void
scheduler_abandon(struct scheduler *scheduler, struct ticket *ticket)
{
	ticket->abandoned = true;
	stop_one(scheduler, ticket, WEFT_CAUSE_CANCELLED);
}

void
scheduler_drop_queued(struct scheduler *scheduler)
{
	struct ticket *ticket;

	RB_FOREACH(ticket, ticket_tree, &scheduler->by_index)
	ticket->abandoned = true;
	stop_roster(scheduler, &scheduler->queued, WEFT_CAUSE_CANCELLED);
	stop_roster(scheduler, &scheduler->arriving, WEFT_CAUSE_CANCELLED);
}

void
scheduler_hurry(struct scheduler *scheduler)
{
	struct ticket *ticket;

	if (scheduler->hurried)
		return;
	scheduler->hurried = true;
	TAILQ_FOREACH(ticket, &scheduler->running.tickets, link)
		if (ticket->phase == PHASE_TERMINATING)
			set_alarm(scheduler, ticket, AT_ONCE);
}

void
scheduler_suspect(struct scheduler *scheduler, struct ticket *ticket)
{
	if (ticket->suspect || scheduler->settings->policy != WEFT_CANCEL_SIBLINGS)
		return;
	ticket->suspect = true;
	scheduler->suspects++;
}

void
scheduler_condemn(struct scheduler *scheduler, struct ticket *ticket)
{
	scheduler_suspect(scheduler, ticket);
	if (ticket->phase == PHASE_KILLED)
		return;
	ticket->phase = PHASE_TERMINATING;
	set_alarm(scheduler, ticket, AT_ONCE);
}

/* Timeouts and lingering count only the time that the run is not paused. */
static int64_t
task_time(const struct scheduler *scheduler, int64_t now)
{
	return scheduler->paused ? scheduler->paused_at : now;
}

static bool
is_on_task_time(const struct ticket *ticket)
{
	return ticket->stop_cause == 0 && ticket->phase < PHASE_TERMINATING;
}

void
scheduler_linger(struct scheduler *scheduler, struct ticket *ticket, int64_t now)
{
	int64_t end = clock_add(task_time(scheduler, now), scheduler->settings->linger);

	if (ticket->phase != PHASE_RUNNING)
		return;
	ticket->phase = PHASE_LINGERING;
	ticket->has_outstayed = end < ticket->alarm_at;
	set_alarm(scheduler, ticket, MIN(ticket->alarm_at, end));
}

void
scheduler_begin_grace(struct scheduler *scheduler, struct ticket *ticket, int64_t now)
{
	if (ticket->phase >= PHASE_TERMINATING)
		return;
	ticket->phase = PHASE_TERMINATING;
	set_alarm(
	    scheduler, ticket, clock_add(now, scheduler->hurried ? 0 : scheduler->settings->grace));
}

void
scheduler_extend(struct scheduler *scheduler, struct ticket *ticket, int64_t span)
{
	if (!scheduler->paused && is_on_task_time(ticket))
		set_alarm(scheduler, ticket, clock_add(ticket->alarm_at, span));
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
	struct ticket *ticket;

	scheduler->paused = false;
	TAILQ_FOREACH(ticket, &scheduler->running.tickets, link)
		if (is_on_task_time(ticket))
			set_alarm(scheduler, ticket, clock_add(ticket->alarm_at, pause));
}

struct ticket *
scheduler_peek(const struct scheduler *scheduler)
{
	if (scheduler->paused || scheduler->suspects > 0)
		return NULL;
	return TAILQ_FIRST(&scheduler->queued.tickets);
}

void
scheduler_follow(struct scheduler *scheduler, struct ticket *ticket)
{
	move(scheduler, ticket, PHASE_FOLLOWING);
}

void
scheduler_promote(struct scheduler *scheduler, struct ticket *ticket, int64_t now)
{
	int64_t timeout = ticket->timeout != 0 ? ticket->timeout : scheduler->settings->timeout;

	move(scheduler, ticket, PHASE_RUNNING);
	set_alarm(scheduler, ticket,
	    ticket->stop_cause != 0 ? AT_ONCE : clock_add(task_time(scheduler, now), timeout));
}

static struct ticket *
first_alarm(const struct scheduler *scheduler)
{
	struct ticket *ticket;

	TAILQ_FOREACH(ticket, &scheduler->alarms, alarm_link)
		if (!scheduler->paused || !is_on_task_time(ticket))
			break;
	return ticket;
}

static enum action
ring(struct scheduler *scheduler, struct ticket *ticket, int64_t now)
{
	int64_t grace = scheduler->hurried ? 0 : scheduler->settings->grace;

	if (is_on_task_time(ticket)) {
		ticket->stop_cause = WEFT_CAUSE_TIMEOUT;
		if (ticket->phase == PHASE_RUNNING)
			scheduler_suspect(scheduler, ticket);
	}
	if (ticket->phase == PHASE_TERMINATING || grace == 0) {
		ticket->phase = PHASE_KILLED;
		set_alarm(scheduler, ticket, NEVER);
		return ACTION_KILL;
	}
	ticket->phase = PHASE_TERMINATING;
	set_alarm(scheduler, ticket, clock_add(now, grace));
	return ACTION_TERMINATE;
}

enum action
scheduler_next(struct scheduler *scheduler, int64_t now, bool may_start, struct ticket **ticket)
{
	/* A timeout that fell before the deadline keeps its cause, however late both are seen. */
	*ticket = first_alarm(scheduler);
	if (*ticket != NULL && (*ticket)->alarm_at <= MIN(now, scheduler->settings->deadline_at))
		return ring(scheduler, *ticket, now);
	if (now >= scheduler->settings->deadline_at)
		scheduler_stop(scheduler, WEFT_CAUSE_DEADLINE);
	if ((*ticket = first_alarm(scheduler)) != NULL && (*ticket)->alarm_at <= now)
		return ring(scheduler, *ticket, now);

	if ((*ticket = TAILQ_FIRST(&scheduler->dropped.tickets)) != NULL)
		return ACTION_DROP;
	if (!may_start || scheduler->running.count >= scheduler->ceiling ||
	    (*ticket = scheduler_peek(scheduler)) == NULL)
		return ACTION_NONE;
	scheduler_promote(scheduler, *ticket, now);
	return ACTION_START;
}

int64_t
scheduler_wake_time(const struct scheduler *scheduler)
{
	const struct ticket *first = first_alarm(scheduler);
	int64_t deadline = scheduler->stop_cause == 0 ? scheduler->settings->deadline_at : NEVER;

	return first != NULL ? MIN(MAX(first->alarm_at, 0), deadline) : deadline;
}

struct ticket *
scheduler_find(struct scheduler *scheduler, size_t index)
{
	struct ticket key = { .index = index };
	struct ticket *ticket = RB_FIND(ticket_tree, &scheduler->by_index, &key);

	return ticket != NULL && ticket->phase != PHASE_DROPPED ? ticket : NULL;
}
