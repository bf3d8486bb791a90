/* The paths that are allowed to one task alone. */
#ifndef WORKER_OWN_GRANTS_H
#define WORKER_OWN_GRANTS_H

#include "worker/state.h"

/*
 * Replaces the run's ruleset by one that has these packed grants too, and tells the broker of them.
 * On failure it may write a reason to why.  Safe after vfork.
 */
int own_grants_apply(const struct worker *worker, const char *grants, char *why, size_t size);

#endif
