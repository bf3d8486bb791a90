#ifndef WORKER_FUNCTION_H
#define WORKER_FUNCTION_H

#include "keeper/keeper.h"

/* In a new worker: reads the job, calls the function and reports, once or for several tasks. */
_Noreturn void function_main(const struct keeper *keeper, const struct launch *launch);

#endif
