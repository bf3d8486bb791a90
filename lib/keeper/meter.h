/* Watches the keeper's task against its limits, and sums up what it has used. */
#ifndef KEEPER_METER_H
#define KEEPER_METER_H

#include "keeper/headcount.h"
#include "keeper/mounts.h"
#include "keeper/sample.h"
#include "keeper/task_procs.h"
#include "worker/launch.h"
#include "worker/parent.h"

/* The last detailed reading of the task's memory. */
struct measurement {
	uint64_t at_most, faults; /* as the sample had them then */
	uint64_t inherited;       /* 0 for a command */
	int64_t rests_until;
	bool can_grow_unseen;
	bool is_postponed; /* another is needed as soon as the rest is over */
};

struct meter {
	struct amounts limits;
	int64_t due_at, period; /* due_at is NEVER for a task without limits */
	int64_t next_sample_at;
	int samples_skipped;
	int64_t cpu, cpu_seen; /* the second is as sample_has_changed adds it up */
	uint64_t peak;
	int control; /* the keeper's socket to the scope */
	struct sample sample;
	struct headcount headcount;
	struct measurement measurement;
	struct given_files given;
	const struct mounts *mounts;
};

/* In a new keeper: measures what its workers will inherit. */
int meter_init(struct parent *parent);

/* Before the worker is started.  It makes the task's cgroup, if the run uses cgroups. */
int meter_begin(struct meter *meter, struct parent *parent, const struct order *order,
    const struct launch *launch, const struct mounts *mounts);

/* Checks the task if that is due, and kills it if it has broken a limit. */
void meter_watch(struct meter *meter, const struct parent *parent, struct task_procs *procs);

/* When its processes are gone, or there were none: completes the report, and removes the cgroup. */
void meter_end(struct meter *meter, struct parent *parent, struct task_procs *procs);

#endif
