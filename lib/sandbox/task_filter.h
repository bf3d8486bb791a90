/*
 * The task filter is a second, small filter that takes back from a task what the allow-list leaves
 * to its keeper.  Loading one in each worker adds a third to the cost of a small task.  So where it
 * need not know the worker, the keeper loads one that holds those calls up, and the scope lets
 * through only the keeper's own (scope/notify.h).
 */
#ifndef SANDBOX_TASK_FILTER_H
#define SANDBOX_TASK_FILTER_H

#include "proto/settings.h"

bool task_filter_can_be_shared(const struct confinement *sandbox);

/* In a keeper.  Returns the listener for the scope; EBUSY if an outer sandbox has the only one. */
int task_filter_share(void);

/* In a worker whose keeper has not shared one.  Safe after vfork. */
int task_filter_load(const struct confinement *sandbox);

#endif
