/* The quotas that the kernel enforces, as resource limits on each of a task's processes. */
#ifndef WORKER_RLIMITS_H
#define WORKER_RLIMITS_H

#include "worker/state.h"

/* In a new scope: fills in file_quota_binds. */
void rlimits_compare(struct settings *settings);

/* In a worker that has its descriptors in place.  Safe after vfork. */
int rlimits_impose(const struct worker *worker);

#endif
