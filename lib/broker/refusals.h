/* For weft_explain: tells the scope what a task was refused, each thing once and up to a limit. */
#ifndef BROKER_REFUSALS_H
#define BROKER_REFUSALS_H

#include "broker/call.h"

void refusals_note_path(const struct call *call, const char *path, unsigned access);
/* It works out which permission would allow the call, if any. */
void refusals_note_call(const struct call *call);

#endif
