/* What the keeper's task has used, against its limits.  The scope says when to look. */
#ifndef KEEPER_METER_H
#define KEEPER_METER_H

#include "keeper/memfd.h"
#include "keeper/task_procs.h"
#include "worker/image.h"

struct meter {
	struct amounts limits, used;
	uint64_t at_most, faults; /* when its memory was last worked out */
	uint64_t counted_again;   /* how much of at_most it did not really hold */
	uint64_t peak;
	struct given_files given;
};

/* In a new keeper: measures what its workers will inherit. */
int meter_init(struct parent *parent);

/* Before the worker is started.  It makes the task's cgroup, if the run has a folder for that. */
int meter_begin(struct meter *meter, struct parent *parent, const struct amounts *limits,
    const struct launch *launch);

/* Kills the task if it has broken a limit.  Otherwise returns true, and how much of each is left.
 */
bool meter_look(struct meter *meter, struct parent *parent, struct task_procs *procs, bool is_surge,
    struct amounts *room);

/* When its processes are gone, or there were none: completes the report, and removes the cgroup. */
void meter_end(struct meter *meter, struct parent *parent, struct task_procs *procs);

#endif
