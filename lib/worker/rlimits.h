/* The quotas that the kernel enforces, as resource limits on each of a task's processes. */
#ifndef WORKER_RLIMITS_H
#define WORKER_RLIMITS_H

#include "proto/frame.h"

struct worker;

/* Memory that a worker has before its task begins, in bytes. */
struct footprint {
	uint64_t mapped, writable;
};

/* In a new scope: fills in is_undercut. */
void rlimits_compare(struct settings *settings);

/* In a new keeper: what its functions will inherit.  Only a memory quota needs it. */
int rlimits_measure(const struct settings *settings, struct footprint *footprint);

/* In a worker that has its descriptors in place.  Safe after vfork. */
int rlimits_impose(const struct worker *worker);

#endif
