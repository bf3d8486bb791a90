/*
 * Drives the scheduler with random events, beside a model that has no lists and no alarms: it works
 * out from the promises alone what is due.  Every action must be due, and none that is may be
 * missed.  WEFT_SEED=number runs one history again.
 */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "scope/scheduler.h"
#include "support/suite.h"

enum { HISTORIES = 20000, STEPS = 150, MOST_TASKS = 24, EPOCH = 1000 };

enum state { QUEUED, FOLLOWING, RUNNING, DONE };

struct task {
	struct scheduled scheduled;
	enum state state;
	weft_cause cause;      /* why it has to stop, or 0 */
	int64_t expiry;        /* on the clock that pauses */
	int64_t terminated_at; /* 0 until then */
	bool abandoned, lingering, suspect, condemned, killed;
};

static struct world {
	unsigned seed;
	int step, heaviest;
	struct settings settings;
	struct scheduler scheduler;
	struct task tasks[MOST_TASKS];
	size_t count, ceiling;
	int64_t now, unpaused;
	weft_cause stopped;
	bool paused, hurried;
} world;

static size_t actions_seen[ACTION_KILL + 1], causes_seen[WEFT_CAUSE_SANDBOX + 1];

/* Check's own assertions write to a file each time that they hold. */
#define EXPECT(condition)                                                                          \
	do {                                                                                       \
		if (!(condition))                                                                  \
			ck_abort_msg(                                                              \
			    "WEFT_SEED=%u, step %d: %s", world.seed, world.step, #condition);      \
	} while (0)

static int
below(int bound)
{
	return (int)(random() % bound);
}

static int64_t
span_or(int64_t otherwise, int longest)
{
	return below(2) == 0 ? otherwise : 1 + below(longest);
}

/* ---- The model ---- */

static size_t
count_in(enum state state)
{
	size_t count = 0;

	for (size_t i = 0; i < world.count; i++)
		count += world.tasks[i].state == state;
	return count;
}

static size_t
slots_used(void)
{
	size_t sum = 0;

	for (size_t i = 0; i < world.count; i++)
		sum += world.tasks[i].state == RUNNING ? world.tasks[i].scheduled.weight : 0;
	return sum;
}

static bool
fits(const struct task *task)
{
	size_t running = count_in(RUNNING);

	return running < world.ceiling &&
	    (running == 0 || slots_used() + task->scheduled.weight <= (size_t)world.settings.limit);
}

static bool
cancels_siblings(void)
{
	return world.settings.policy == WEFT_CANCEL_SIBLINGS;
}

static void
note_stop(weft_cause cause)
{
	if (world.stopped != 0)
		return;
	world.stopped = cause;
	for (size_t i = 0; i < world.count; i++)
		if (world.tasks[i].cause == 0)
			world.tasks[i].cause = cause;
}

static void
note_start(struct task *task)
{
	int64_t timeout =
	    task->scheduled.timeout != 0 ? task->scheduled.timeout : world.settings.timeout;

	task->state = RUNNING;
	task->expiry = clock_add(world.unpaused, timeout);
}

static void
note_return_to_queue(struct task *task)
{
	if (task->cause == WEFT_CAUSE_TIMEOUT)
		task->cause = task->abandoned ? WEFT_CAUSE_CANCELLED : world.stopped;
	task->state = QUEUED;
	task->terminated_at = 0;
	task->lingering = task->suspect = task->condemned = task->killed = false;
}

/* When the task is to be sent its next signal. */
static int64_t
due_at(const struct task *task)
{
	if (task->state != RUNNING || task->killed)
		return NEVER;
	if (task->terminated_at != 0 && !task->condemned && !world.hurried)
		return task->terminated_at + world.settings.grace;
	if (task->condemned || task->cause != 0)
		return 0;
	if (world.paused || task->expiry == NEVER)
		return NEVER;
	return world.now + task->expiry - world.unpaused;
}

static int64_t
first_due(void)
{
	int64_t first = NEVER;

	for (size_t i = 0; i < world.count; i++)
		first = MIN(first, due_at(&world.tasks[i]));
	return first;
}

static struct task *
next_in_line(void)
{
	struct task *first = NULL;

	for (size_t i = world.count; i-- > 0;) {
		struct task *task = &world.tasks[i];

		if (task->state == RUNNING && task->suspect && cancels_siblings())
			return NULL;
		if (task->state == QUEUED && task->cause == 0)
			first = task;
	}
	return world.paused ? NULL : first;
}

static void
finish(struct task *task, struct verdict verdict, bool is_failure)
{
	if (task->state == RUNNING)
		world.ceiling = MIN(world.ceiling + 1, (size_t)world.settings.limit);
	task->state = DONE;
	scheduler_finish(&world.scheduler, &task->scheduled, verdict);
	if (is_failure && cancels_siblings())
		note_stop(WEFT_CAUSE_SIBLING);
}

/* ---- What the scheduler says ---- */

static void
check_start(struct task *task)
{
	EXPECT(task == next_in_line());
	EXPECT(!task->abandoned && world.stopped == 0);
	EXPECT(fits(task));
	note_start(task);
}

static void
check_drop(struct task *task)
{
	EXPECT(task->state == QUEUED && task->cause != 0);
	/* One that was both abandoned and stopped may name either. */
	EXPECT(task->scheduled.stop_cause == task->cause ||
	    (task->abandoned && task->scheduled.stop_cause == world.stopped));
	finish(task, (struct verdict){ WEFT_NEVER_STARTED, task->cause, 0 }, false);
}

static void
check_signal(struct task *task, enum action action)
{
	bool has_grace = world.settings.grace > 0 && !world.hurried && !task->condemned &&
	    task->terminated_at == 0;

	EXPECT(due_at(task) <= world.now);
	EXPECT(action == (has_grace ? ACTION_TERMINATE : ACTION_KILL));
	if (task->cause == 0 && !task->condemned) {
		task->cause = WEFT_CAUSE_TIMEOUT;
		task->suspect |= !task->lingering;
	}
	EXPECT(task->scheduled.stop_cause == task->cause);
	causes_seen[task->cause]++;
	if (has_grace)
		task->terminated_at = world.now;
	else
		task->killed = true;
}

static void
check_rest(bool may_start)
{
	int64_t deadline = world.stopped == 0 ? world.settings.deadline_at : NEVER;

	EXPECT(first_due() > world.now);
	EXPECT(scheduler_wake_time(&world.scheduler) == MIN(first_due(), deadline));
	EXPECT(!may_start || next_in_line() == NULL || !fits(next_in_line()));
	for (size_t i = 0; i < world.count; i++)
		EXPECT(world.tasks[i].state != QUEUED || world.tasks[i].cause == 0);
}

static enum action
take_action(bool may_start)
{
	struct scheduled *item;
	enum action action = scheduler_next(&world.scheduler, world.now, may_start, &item);

	/* What fell due ahead of the deadline comes ahead of it. */
	if (world.now >= world.settings.deadline_at && first_due() > world.settings.deadline_at)
		note_stop(WEFT_CAUSE_DEADLINE);
	EXPECT(may_start || action != ACTION_START);
	if (action == ACTION_NONE)
		check_rest(may_start);
	else if (action == ACTION_START)
		check_start((struct task *)item);
	else if (action == ACTION_DROP)
		check_drop((struct task *)item);
	else
		check_signal((struct task *)item, action);
	actions_seen[action]++;
	return action;
}

static void
check_books(void)
{
	const struct scheduler *scheduler = &world.scheduler;

	EXPECT(scheduler->stop_cause == world.stopped);
	EXPECT(scheduler->running.count == count_in(RUNNING));
	EXPECT(scheduler->workers == count_in(RUNNING));
	EXPECT(scheduler->slots_used == slots_used());
	EXPECT(slots_used() <= (size_t)world.settings.limit || count_in(RUNNING) == 1);
	EXPECT(scheduler->following.count == count_in(FOLLOWING));
	EXPECT(scheduler->queued.count + scheduler->dropped.count == count_in(QUEUED));
	EXPECT(scheduler_peek(scheduler) == (struct scheduled *)next_in_line());
	EXPECT(scheduler_wake_time(scheduler) <= MAX(first_due(), world.now));
}

/* ---- Events.  Those that take a task get one in the state that the table names. ---- */

static void
submit(struct task *unused)
{
	struct task *task = &world.tasks[world.count];

	if (world.count == MOST_TASKS)
		return;
	task->scheduled = (struct scheduled){ .key.index = world.count++,
		.timeout = span_or(0, 40),
		.weight = (uint32_t)span_or(1, world.heaviest) };
	task->cause = world.stopped;
	scheduler_add(&world.scheduler, &task->scheduled);
	scheduler_enqueue(&world.scheduler, &task->scheduled);
}

static void
pass_time(struct task *unused)
{
	int64_t span = below(12);

	world.now += span;
	world.unpaused += world.paused ? 0 : span;
}

static void
act_once(struct task *unused)
{
	take_action(below(4) != 0);
}

static void
act_fully(struct task *unused)
{
	while (take_action(true) != ACTION_NONE)
		check_books();
}

static void
abandon(struct task *unused)
{
	size_t index = (size_t)below(MOST_TASKS);
	struct scheduled *item = scheduler_find(&world.scheduler, index);
	struct task *task = &world.tasks[index];
	bool is_open = index < world.count && task->state != DONE &&
	    (task->state != QUEUED || task->cause == 0);

	EXPECT(item == (is_open ? &task->scheduled : NULL));
	if (!is_open)
		return;
	scheduler_abandon(&world.scheduler, item);
	task->abandoned = true;
	if (task->cause == 0)
		task->cause = WEFT_CAUSE_CANCELLED;
}

static void
toggle_pause(struct task *unused)
{
	if ((world.paused = below(3) == 0))
		scheduler_pause(&world.scheduler, world.now);
	else
		scheduler_resume(&world.scheduler, world.now);
}

static void
cancel(struct task *unused)
{
	scheduler_stop(&world.scheduler, WEFT_CAUSE_CANCELLED);
	note_stop(WEFT_CAUSE_CANCELLED);
}

static void
hurry(struct task *unused)
{
	scheduler_hurry(&world.scheduler);
	world.hurried = true;
}

static void
end(struct task *task)
{
	static const struct verdict failures[] = {
		{ WEFT_FAILED, WEFT_CAUSE_RETURNED, 1 },
		{ WEFT_CRASHED, WEFT_CAUSE_SIGNAL, 1 },
		{ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, 1 },
	};

	if (task->cause != 0 && below(4) != 0)
		finish(task, (struct verdict){ WEFT_ABANDONED, task->cause, 0 },
		    task->cause == WEFT_CAUSE_TIMEOUT);
	else if (below(8) == 0)
		finish(task, failures[below(COUNT(failures))], true);
	else
		finish(task, (struct verdict){ WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0 }, false);
}

static void
linger(struct task *task)
{
	scheduler_linger(&world.scheduler, &task->scheduled, world.now);
	if (task->lingering || task->terminated_at != 0 || task->killed || task->condemned)
		return;
	task->lingering = true;
	task->expiry = MIN(task->expiry, clock_add(world.unpaused, world.settings.linger));
}

static void
suspect(struct task *task)
{
	scheduler_suspect(&world.scheduler, &task->scheduled);
	task->suspect = true;
}

static void
condemn(struct task *task)
{
	scheduler_condemn(&world.scheduler, &task->scheduled);
	task->suspect = task->condemned = true;
}

static void
requeue(struct task *task)
{
	scheduler_requeue(&world.scheduler, &task->scheduled);
	note_return_to_queue(task);
}

static void
starve(struct task *task)
{
	scheduler_starve(&world.scheduler, &task->scheduled, 1);
	note_return_to_queue(task);
	world.ceiling = MAX(count_in(RUNNING), 1);
}

static void
feed_ahead(struct task *leader)
{
	struct task *task = next_in_line();

	if (task == NULL || task->scheduled.weight > 1)
		return;
	scheduler_follow(&world.scheduler, &task->scheduled);
	task->state = FOLLOWING;
}

static struct task *
pick(enum state state)
{
	size_t count = count_in(state);
	int left = count > 0 ? below((int)count) : 0;

	for (size_t i = 0; i < world.count; i++)
		if (world.tasks[i].state == state && left-- == 0)
			return &world.tasks[i];
	return NULL;
}

static void
promote(struct task *follower)
{
	struct task *leader = pick(RUNNING);

	if (leader == NULL)
		return;
	end(leader);
	scheduler_promote(&world.scheduler, &follower->scheduled, world.now);
	note_start(follower);
}

static const struct event {
	void (*happen)(struct task *task);
	int weight;
	enum state needs; /* DONE for no task */
} events[] = {
	{ submit, 60, DONE },
	{ pass_time, 60, DONE },
	{ act_once, 40, DONE },
	{ act_fully, 60, DONE },
	{ abandon, 20, DONE },
	{ toggle_pause, 15, DONE },
	{ cancel, 1, DONE },
	{ hurry, 1, DONE },
	{ end, 35, RUNNING },
	{ linger, 10, RUNNING },
	{ suspect, 4, RUNNING },
	{ condemn, 4, RUNNING },
	{ requeue, 5, RUNNING },
	{ starve, 8, RUNNING },
	{ feed_ahead, 20, RUNNING },
	{ promote, 15, FOLLOWING },
	{ requeue, 8, FOLLOWING },
};

static void
random_event(void)
{
	const struct event *event = events;
	struct task *task = NULL;
	int lot = 0;

	for (size_t i = 0; i < COUNT(events); i++)
		lot += events[i].weight;
	for (lot = below(lot); lot >= event->weight; event++)
		lot -= event->weight;
	if (event->needs == DONE || (task = pick(event->needs)) != NULL)
		event->happen(task);
}

/* ---- Histories ---- */

static void
begin(unsigned seed)
{
	srandom(seed);
	world = (struct world){ .seed = seed, .now = EPOCH };
	world.ceiling = 1 + (size_t)below(5);
	world.settings.limit = (int)world.ceiling;
	world.heaviest = (int)span_or(1, 6);
	world.settings.policy = below(3) == 0 ? WEFT_CANCEL_SIBLINGS : WEFT_KEEP_GOING;
	world.settings.deadline_at = clock_add(EPOCH - 1, span_or(NEVER, 200));
	world.settings.timeout = span_or(NEVER, 40);
	world.settings.linger = span_or(below(2) == 0 ? 0 : NEVER, 20);
	world.settings.grace = span_or(0, 20);
	scheduler_init(&world.scheduler, &world.settings);
}

/* Left alone, with tasks that end, the run must come to one outcome for each. */
static void
wind_down(void)
{
	struct task *task;

	scheduler_resume(&world.scheduler, world.now);
	world.paused = false;
	while ((task = pick(FOLLOWING)) != NULL)
		requeue(task);
	for (act_fully(NULL); (task = pick(RUNNING)) != NULL; act_fully(NULL))
		end(task);
	check_books();
	EXPECT(count_in(DONE) == world.count);
	EXPECT(TAILQ_EMPTY(&world.scheduler.alarms) && world.scheduler.suspects == 0);
}

static void
live_through(unsigned seed)
{
	for (begin(seed); world.step < STEPS; world.step++) {
		random_event();
		check_books();
	}
	wind_down();
	table_free(&world.scheduler.by_index);
}

START_TEST(agrees_with_the_model)
{
	const char *seed = getenv("WEFT_SEED");

	if (seed != NULL) {
		live_through((unsigned)strtoul(seed, NULL, 10));
		return;
	}
	for (unsigned i = 1; i <= HISTORIES; i++)
		live_through(i);
	for (size_t action = 0; action < COUNT(actions_seen); action++)
		ck_assert_uint_gt(actions_seen[action], HISTORIES / 10);
	for (int cause = WEFT_CAUSE_TIMEOUT; cause <= WEFT_CAUSE_SIBLING; cause++)
		ck_assert_uint_gt(causes_seen[cause], HISTORIES / 10);
}
END_TEST

SUITE(ONCE(agrees_with_the_model))
