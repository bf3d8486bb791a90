/* What happens to a slot that has a task: output, reports, a stop, and its keeper's end. */
#ifndef SCOPE_SLOT_EVENTS_H
#define SCOPE_SLOT_EVENTS_H

#include "scope/slot.h"

void slot_stop(struct entry *entry, enum order_type order);
void slot_pause(struct slot *slot, bool is_paused);
void slot_on_ready(struct slot *slot, struct watch *watch);
void slot_on_keeper_exit(struct slot *slot);
/* For an orphaned slot whose processes are gone.  No fetched event may still point at it. */
void slot_free(struct slot *slot);

#endif
