/*
 * A program that the caller runs by itself, with no scope, since forking one is what has to be
 * avoided.  It has a session of its own, and its group dies with the caller.
 */
#ifndef CALLER_PROGRAM_H
#define CALLER_PROGRAM_H

#include "weft.h"

/*
 * Runs the spec's command to its end, with channel as INVITATION_FD, and fills in the outcome.  Of
 * the spec it heeds argv, environment, directory, timeout_ms and tag.
 */
void program_run(const weft_spec *spec, int channel, weft_outcome *outcome);

#endif
