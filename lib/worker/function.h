#ifndef WORKER_FUNCTION_H
#define WORKER_FUNCTION_H

#include "worker/launch.h"
#include "worker/parent.h"

/* In a new worker: reads the spec, calls the function and reports, once or for several tasks. */
_Noreturn void function_main(const struct parent *parent, const struct launch *launch);

#endif
