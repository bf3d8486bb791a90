/*
 * The rules that depend on who makes a call, or on what only the broker can find out.
 *
 * A keeper loads the allow-list behind a few that hold calls up for its broker.  The task filter is
 * a second, small filter that takes back from a task what the allow-list leaves to its keeper.
 * Loading one in each worker adds a third to the cost of a small task.  So where it need not know
 * the worker, those calls are held up too, and the broker lets through only the keeper's.
 */
#ifndef SANDBOX_TASK_FILTER_H
#define SANDBOX_TASK_FILTER_H

#include <linux/filter.h>

#include "proto/settings.h"

/* In a keeper.  Returns the listener for the broker; EBUSY if an outer sandbox has the only one. */
int task_filter_load_brokered(const struct settings *settings, const struct sock_fprog *allow_list);

/* In a worker.  It loads nothing if the broker does it all.  Safe after vfork. */
int task_filter_load(const struct confinement *sandbox, bool is_brokered);

#endif
