/* The steps between a keeper's fork and a task's first instruction.  All are safe after vfork. */
#ifndef WORKER_WORKER_H
#define WORKER_WORKER_H

#include "proto/packed.h"
#include "worker/state.h"

/* Ties the new process to its keeper's life.  Only while no other worker of the slot lives. */
int worker_tie(const struct parent *parent);
int worker_unblock_signals(void);

/* Ties it, unless that has been done, and gives it the task's descriptors. */
void worker_begin(struct worker *worker, const struct parent *parent, const struct launch *launch);

/* The last steps before the task's code. */
void worker_enter(struct worker *worker, const struct packed_strings *strings);

/* Reports errno as the reason why the task never started.  The calls above do so as well. */
_Noreturn void worker_give_up(const struct worker *worker);
/* The same, with a line that says more than errno does. */
_Noreturn void worker_explain(const struct worker *worker, int error, const char *why);

/* Whether worker_enter changes the environment even of a task without a directory. */
static inline bool
worker_adds_variables(const struct parent *parent)
{
	return parent->tmp_variable != NULL || parent->image->settings.sandbox.hides_git_config;
}

#endif
