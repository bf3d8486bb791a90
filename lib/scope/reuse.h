/*
 * Workers that serve several tasks (weft_reuse).  Jobs are written ahead of such a worker, so
 * before it is stopped or blamed, the scope closes its gate and takes back the tasks it has not
 * begun. On any other slot these calls do nothing.
 */
#ifndef SCOPE_REUSE_H
#define SCOPE_REUSE_H

#include "scope/scope.h"

/* Whether the job needs nothing that takes a process of its own. */
bool sharing_suits(const struct scope *scope, const struct job *job);
/* Before each new worker. */
void sharing_reset(struct slot *slot, bool is_shared);

/* Spreads the queue over the busy workers. */
void sharing_feed(struct scope *scope);
/* Frees tasks that wait behind a slow one while slots stand idle.  Returns when to look again. */
int64_t sharing_rebalance(struct scope *scope);

/* Gives the outcome at once, unless the worker has to be gone first. */
void sharing_on_return(struct scope *scope, struct slot *slot, const struct record *record);
void sharing_recall(struct scope *scope, struct slot *slot);

/* The worker is gone.  Requeues the slot's task, and returns true, if it was never begun. */
bool sharing_take_back(struct scope *scope, struct slot *slot);
/* Then accounts for any that it did begin, but whose results lie behind garbage. */
void sharing_write_off(struct scope *scope, struct slot *slot);

#endif
