/* Telling the caller that a task has started, ahead of all else about it. */
#ifndef SCOPE_START_EVENT_H
#define SCOPE_START_EVENT_H

#include "scope/scope.h"

/* A slot keeps a struct start, with a pid of 0 and a slot of -1 while it lacks either. */

/* keeper is needed because in a PID namespace it knows its worker by another number. */
void start_event_set_worker(
    struct start *start, const struct scope *scope, pid_t keeper, pid_t worker);
/* Does nothing unless starts are reported and the worker is known. */
int start_event_send(struct start *start, struct scope *scope, const struct entry *entry);
/* When the slot has no task left. */
void start_event_release(struct start *start, struct scope *scope);

#endif
