/* From the scope's order to start a task, to a worker that is running and being watched. */
#ifndef KEEPER_START_H
#define KEEPER_START_H

#include "keeper/state.h"

/* Takes over the descriptors that came with the order.  Returns the worker, or -1. */
pid_t keeper_start_worker(
    struct keeper *keeper, const struct order *order, const struct passed_fds *passed);

#endif
