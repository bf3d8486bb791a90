/* How a single command's result shows in weft's status and messages. */
#ifndef CMD_ENDING_H
#define CMD_ENDING_H

#include <weft.h>

#include "run/signals.h"

/* interrupt is the last signal that the user sent to end the job, or 0. */
struct exit_status ending_status(const weft_outcome *result, int interrupt);
/* Would a shell keep silent about it? */
bool ending_is_ordinary(const weft_outcome *result);

#endif
