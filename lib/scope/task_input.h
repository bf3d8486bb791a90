/* Writes jobs, and a command's input, as fast as the worker takes them. */
#ifndef SCOPE_TASK_INPUT_H
#define SCOPE_TASK_INPUT_H

#include "scope/scope.h"

void feed_jobs(struct scope *scope, struct slot *slot);
void feed_stdin(struct scope *scope, struct slot *slot);
void feed_close(struct scope *scope, struct slot *slot);

void feed_on_jobs(struct scope *scope, struct port *port);
void feed_on_stdin(struct scope *scope, struct port *port);

#endif
