#ifndef WORKER_COMMAND_H
#define WORKER_COMMAND_H

#include "worker/keeper.h"

/* In the keeper: reads the next job and starts it.  Returns the worker's pid, or -1. */
pid_t command_start(struct keeper *keeper, const struct launch *launch);

#endif
