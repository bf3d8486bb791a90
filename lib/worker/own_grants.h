/* The paths that are allowed to one task alone. */
#ifndef WORKER_OWN_GRANTS_H
#define WORKER_OWN_GRANTS_H

#include "worker/image.h"

/*
 * Puts a ruleset with the run's paths and these in place of the run's, and tells the broker.
 * grants are as in ruleset.h, up to an empty one.  On failure, why may get a line.  Safe after
 * vfork.
 */
int own_grants_apply(const struct worker *worker, const char *grants, char *why, size_t size);

#endif
