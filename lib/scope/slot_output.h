/* Reading a slot's pipes: its function's records, and what its task prints. */
#ifndef SCOPE_SLOT_OUTPUT_H
#define SCOPE_SLOT_OUTPUT_H

#include "scope/slot.h"

void slot_take_records(struct slot *slot, weft_bytes bytes);
/* Reads once, and returns how much that gave. */
size_t slot_read(struct slot *slot, struct watch *end, size_t most);
/* Reads all that is in the pipe now. */
void slot_drain(struct slot *slot, struct watch *end);
void slot_watch_output(struct slot *slot);

#endif
