/* For weft_explain: tells the scope what a task was refused, each thing once and up to a limit. */
#ifndef BROKER_REFUSALS_H
#define BROKER_REFUSALS_H

#include "base/buffer.h"

struct call;

struct refusals {
	int control; /* the keeper's socket, so that they come before its report; -1 if unwanted */
	struct buffer told;
};

void refusals_note_path(const struct call *call, const char *path, unsigned access);
/* It works out which permission would allow the call, if any. */
void refusals_note_call(const struct call *call);

#endif
