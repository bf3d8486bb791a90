/* Finds the finished items of a resume in groups of -n that a changed list has shifted. */
#ifndef CMD_REGROUP_H
#define CMD_REGROUP_H

#include "job.h"
#include "log/history.h"

struct regroup;

/* Each value in the history must be one item of the list. */
struct regroup *regroup_new(struct history *history, bool skips_failures);
/* Takes a job that the history does not show as done, unless it may start at once. */
bool regroup_hold(struct regroup *regroup, struct job *job);
/* True if more input could change nothing, or there is no room for it. */
bool regroup_is_due(const struct regroup *regroup);
/* Moves what is left of the held jobs to a queue, and frees.  Returns the failures that stand. */
uint64_t regroup_finish(struct regroup *regroup, struct job_queue *jobs);

#endif
