/* Starting a command, by vfork. */
#ifndef KEEPER_SPAWN_H
#define KEEPER_SPAWN_H

#include "worker/launch.h"
#include "worker/parent.h"

#define KEEPER_NAME "weft-keeper"

/* Reads the next spec and starts it.  Returns the worker's pid, or -1. */
pid_t spawn_command(struct parent *parent, const struct launch *launch);

#endif
