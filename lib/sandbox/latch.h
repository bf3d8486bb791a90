/* A worker's own small filter, which takes back what the inherited one leaves to the keeper. */
#ifndef SANDBOX_LATCH_H
#define SANDBOX_LATCH_H

#include "base/wire.h"

/* Safe after vfork. */
int latch_close(const struct confinement *sandbox);

#endif
