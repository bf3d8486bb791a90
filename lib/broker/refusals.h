/* Telling the scope what a task was refused: each thing once, and only so many. */
#ifndef BROKER_REFUSALS_H
#define BROKER_REFUSALS_H

#include "base/buffer.h"
#include "broker/call.h"

struct refusals {
	int control; /* the keeper's socket, so that they come ahead of its report; -1 for silence
	              */
	struct buffer told;
	size_t count;
};

void refusals_forget_task(struct refusals *refusals);

void refusals_note_path(
    struct refusals *refusals, const struct call *call, const char *path, unsigned access);
/* It works out which permission would allow the call, if any. */
void refusals_note_call(struct refusals *refusals, const struct call *call);

#endif
