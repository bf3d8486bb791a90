/* A task's time in a slot, from the order to start it to its outcome. */
#ifndef SCOPE_SLOT_H
#define SCOPE_SLOT_H

#include "scope/scope.h"

void slot_start(struct scope *scope, struct entry *entry);
void slot_stop(struct scope *scope, struct entry *entry, enum order_type order);
void slot_pause_all(struct scope *scope, bool paused);

/* Spoils the running task's outcome, unless something else already has, and has it killed. */
void slot_fault(struct scope *scope, struct slot *slot, weft_cause cause, int code);

void slot_on_report(struct scope *scope, struct port *port);
/* Handles one report from the keeper, and returns whether there was one. */
bool slot_hear(struct scope *scope, struct slot *slot);
/* The worker and all its processes are gone.  report is NULL if the keeper was lost. */
void slot_conclude(struct scope *scope, struct slot *slot, const struct report *report);

/* For a worker that serves several tasks. */
void slot_assign(struct scope *scope, struct slot *slot, struct entry *entry);
void slot_unassign(struct slot *slot, struct entry *entry);
void slot_begin_turn(struct scope *scope, struct slot *slot);
void slot_end_turn(struct scope *scope, struct slot *slot);

#endif
