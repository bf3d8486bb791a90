/*
 * The rules that depend on who makes a call, or on what only the broker can find out.
 *
 * A keeper loads the allow-list, with a few rules ahead of it that hold calls up for its broker.
 * The list must let the keeper fork, so each worker loads a second, small filter that takes such
 * calls away again.  That adds a third to the cost of a small task.  Where it can, the keeper's
 * filter therefore holds those calls up too, and the broker lets only the keeper's through.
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
