/* Giving a kept worker a task: directly if that will do, and otherwise by the scope. */
#ifndef CALLER_KEPT_CALL_H
#define CALLER_KEPT_CALL_H

#include "caller/kept.h"

/* For a spec that names a worker.  The first is a cancellation point, and fills in the outcome. */
int kept_call(const weft_spec *spec, weft_outcome *outcome);
ssize_t kept_submit(weft_scope *scope, const weft_spec *spec, enum input_use use);

#endif
