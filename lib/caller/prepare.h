#ifndef CALLER_PREPARE_H
#define CALLER_PREPARE_H

#include "weft.h"

/* Runs in a worker that came from a spawner: calls its task, and then leaves a new spawner. */
weft_fn prepare_from_spawner;

#endif
