/* Reads a task's records, stdout and stderr, and passes them on within its quota. */
#ifndef SCOPE_ATTEMPT_H
#define SCOPE_ATTEMPT_H

#include "scope/scope.h"

void capture_on_ready(struct scope *scope, struct port *port);
/* Reads what the pipe holds now. */
void capture_drain(struct scope *scope, struct slot *slot, enum port_name name);
/* Once the task's processes are gone: drains all three, and closes stdout and stderr. */
void capture_finish(struct scope *scope, struct slot *slot, weft_bytes last_records);
/* Goes back to reading what no longer has to wait.  Returns when to look again, or NEVER. */
int64_t capture_unthrottle(struct scope *scope);
/*
 * A slow caller is part of a task's time, but one that a signal has stopped is not.  Gives that
 * time back to the tasks whose output waits, and returns when to look again.
 */
int64_t capture_excuse_waits(struct scope *scope);

#endif
