#ifndef WORKER_FUNCTION_H
#define WORKER_FUNCTION_H

#include "worker/task.h"

/* In a new worker: reads the spec, calls the function and reports, once or for several tasks. */
_Noreturn void function_main(const struct parent *parent, const struct launch *launch);

/* Calls the function, flushes its output and completes its value.  Returns its result. */
int function_call(weft_task *task, const struct packed *packed, weft_bytes input);
/* Of a worker that serves several tasks: output that goes to the scope, which must know whose it
 * is. */
bool function_has_unread_output(const struct settings *settings);

#endif
