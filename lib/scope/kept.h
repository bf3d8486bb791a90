/*
 * A kept worker is an ordinary task, its host, that never returns.  The host holds the slot, and is
 * stopped, watched and reported like any other.  The tasks that are for the worker wait here
 * instead of in the scheduler's queue, and are given to that slot one at a time.
 *
 * They come by two connections, the handle's and the worker's line, so the caller numbers them with
 * turns.  None begins until every lower turn has come.  A direct call (proto/call_page.h) takes a
 * turn only if it is handed over, or if a task is submitted while it runs.
 */
#ifndef SCOPE_KEPT_H
#define SCOPE_KEPT_H

#include "scope/scope.h"

/* These are for an entry that has just been added to the scheduler.  The second may free it. */
void kept_open(struct scope *scope, struct entry *host);
void kept_add(struct scope *scope, struct entry *entry);
void kept_skip_turn(struct scope *scope, const struct turn *turn);
/* Ends the worker whose host has that index, if it has not ended. */
void kept_abandon(struct scope *scope, size_t index);

/* Begins the tasks whose turn it is, and drops those that have no worker or slot to wait for. */
void kept_advance(struct scope *scope);

#endif
