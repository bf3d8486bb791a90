/*
 * Decides which task starts, and which is stopped, when and why.  It makes no system call and reads
 * no clock: events go in, and scheduler_next hands out what is to be done about them.
 *
 * Two bounds decide whether the first task of the queue may start, and no other overtakes it.  The
 * limit is on slots, of which a task takes as many as its weight.  The ceiling is on workers, one
 * for each task whatever its weight, since those are what the system can run short of.
 */
#ifndef SCOPE_SCHEDULER_H
#define SCOPE_SCHEDULER_H

#include <bsd/sys/queue.h>

#include "base/table.h"
#include "proto/frame.h"
#include "proto/settings.h"

enum phase {
	PHASE_ARRIVING, /* its input or its descriptors are still on their way */
	PHASE_QUEUED,
	PHASE_DROPPED,   /* will never start */
	PHASE_FOLLOWING, /* fed to a worker that is still busy with an earlier task */
	PHASE_RUNNING,   /* from here on, it takes its slots */
	PHASE_LINGERING,
	PHASE_TERMINATING,
	PHASE_KILLED,
};

struct scheduled {
	struct table_key key;
	TAILQ_ENTRY(scheduled) link, alarm_link;
	int64_t timeout; /* 0 for the run's */
	int64_t alarm_at;
	uint32_t weight; /* 0 if it runs in a kept worker's slot, and so never joins the queue */
	bool is_kept_worker; /* which scheduler_drop_queued spares */
	enum phase phase;
	weft_cause stop_cause; /* 0 until the run wants it stopped */
	bool abandoned;        /* so it is dropped if it ever comes back to the queue */
	bool is_held;          /* the caller wants none of its live output for now */
	bool has_outstayed;    /* its alarm is, or was, that of the linger time */
	bool suspect;          /* likely to turn out a failure */
};

TAILQ_HEAD(scheduled_list, scheduled);

/* Whether it holds a slot that will not come free by itself. */
static inline bool
scheduled_keeps_slot(const struct scheduled *item)
{
	return item->is_kept_worker && item->phase == PHASE_RUNNING && item->stop_cause == 0;
}

struct roster {
	struct scheduled_list list;
	size_t count;
};

struct scheduler {
	const struct settings *settings;
	struct roster arriving, queued, dropped, following, running;
	struct table by_index;
	struct scheduled_list alarms; /* soonest first */
	size_t ceiling; /* the limit, or less while the system is short of something */
	size_t workers, suspects;
	uint64_t slots_used; /* above the limit after that was lowered, or under too heavy a task */
	size_t barrier;      /* the task that waits for room for its descriptors, or SIZE_MAX */
	weft_cause stop_cause;
	bool hurried, paused;
	int64_t paused_at, resumed_at;
};

enum action { ACTION_NONE, ACTION_START, ACTION_DROP, ACTION_TERMINATE, ACTION_KILL };

void scheduler_init(struct scheduler *scheduler, const struct settings *settings);

/*
 * The caller fills in index, timeout, weight and is_kept_worker.  The item is in use until
 * scheduler_finish.
 */
void scheduler_add(struct scheduler *scheduler, struct scheduled *item);
/* All of it has arrived, so it joins the queue, unless it has been stopped meanwhile. */
void scheduler_enqueue(struct scheduler *scheduler, struct scheduled *item);
/* After ACTION_DROP, or once a started task is over. */
void scheduler_finish(struct scheduler *scheduler, struct scheduled *item, struct verdict verdict);
/* Applies the policy on failure to a task that was never added.  scheduler_finish does so too. */
void scheduler_heed_verdict(struct scheduler *scheduler, struct verdict verdict);
/* None of the task's code has run after all. */
void scheduler_requeue(struct scheduler *scheduler, struct scheduled *item);
/* The same, for want of a resource: start nothing more until another task ends. */
void scheduler_starve(struct scheduler *scheduler, struct scheduled *item, size_t least_workers);
/* The shortage may have passed without that. */
void scheduler_widen(struct scheduler *scheduler);

void scheduler_abandon(struct scheduler *scheduler, struct scheduled *item);
/* Abandons those that have not started.  The ones that follow another must then be recalled. */
void scheduler_drop_queued(struct scheduler *scheduler);
/* Kill it without grace: its outcome is spoilt. */
void scheduler_condemn(struct scheduler *scheduler, struct scheduled *item);
/* Under cancel-siblings, nothing starts until a suspect has its outcome. */
void scheduler_suspect(struct scheduler *scheduler, struct scheduled *item);
void scheduler_linger(struct scheduler *scheduler, struct scheduled *item, int64_t now);
/* Its keeper has sent SIGTERM unasked, so only the kill is still to come. */
void scheduler_begin_grace(struct scheduler *scheduler, struct scheduled *item, int64_t now);
/* Gives back time that the task could not use. */
void scheduler_extend(struct scheduler *scheduler, struct scheduled *item, int64_t span);

/* Whether a task of that weight could start now, as far as the limit and the ceiling go. */
bool scheduler_has_room(const struct scheduler *scheduler, uint32_t weight);
bool scheduler_is_over_limit(const struct scheduler *scheduler);

/* The next in the queue, if it could be fed ahead to a busy worker now. */
struct scheduled *scheduler_peek(const struct scheduler *scheduler);
void scheduler_follow(struct scheduler *scheduler, struct scheduled *item);
/* Its worker has finished the task before it, and began this one at that time. */
void scheduler_promote(struct scheduler *scheduler, struct scheduled *item, int64_t now);

/* After the settings' limit has changed. */
void scheduler_heed_limit(struct scheduler *scheduler);
void scheduler_stop(struct scheduler *scheduler, weft_cause cause);
void scheduler_hurry(struct scheduler *scheduler);
void scheduler_pause(struct scheduler *scheduler, int64_t now);
void scheduler_resume(struct scheduler *scheduler, int64_t now);

enum action scheduler_next(
    struct scheduler *scheduler, int64_t now, bool may_start, struct scheduled **item);
/* When scheduler_next will have something new to say, or NEVER. */
int64_t scheduler_wake_time(const struct scheduler *scheduler);

struct scheduled *scheduler_find(struct scheduler *scheduler, size_t index);

#endif
