#ifndef KEEPER_SPAWN_H
#define KEEPER_SPAWN_H

#include "keeper/keeper.h"

/* In the keeper: reads the next job and starts it.  Returns the worker's pid, or -1. */
pid_t command_start(struct keeper *keeper, const struct launch *launch);

#endif
