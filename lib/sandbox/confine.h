/* Applying a run's sandbox: one step in each of its processes.  All do nothing without one. */
#ifndef SANDBOX_CONFINE_H
#define SANDBOX_CONFINE_H

#include "worker/image.h"

/* In the scope: compiles what every keeper will load. */
int confine_prepare(struct image *image);

/* The last step of a keeper's set-up: all that its workers can inherit. */
int confine_keeper(struct image *image, int control);

/* The last step before a task's code.  It closes the ruleset, and is safe after vfork. */
int confine_worker(const struct image *image, int ruleset);

int confine_drop_capabilities(void);

#endif
