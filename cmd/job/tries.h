/* Whether a job's try has succeeded, and whether another is to follow. */
#ifndef CMD_TRIES_H
#define CMD_TRIES_H

#include "job/job.h"
#include "options/control.h"

/* Sets the job's result.  The library takes only 0 for success, and this goes by --ok-status. */
void tries_take_outcome(
    const struct control_options *options, struct job *job, const weft_outcome *outcome);
bool tries_deserves_another(const struct control_options *options, const struct job *job);
int64_t tries_wait_ms(const struct control_options *options, const struct job *job);

#endif
