/*
 * Landlock tells an unprivileged process nothing of what it denies.  So the broker works out what
 * it is about to say.  A task can fool this, and gains nothing by it.
 */
#ifndef BROKER_FORESEE_H
#define BROKER_FORESEE_H

#include "broker/call.h"
#include "broker/reach.h"
#include "broker/refusals.h"

/* For a call of HELD_LINK or a later kind. */
void foresee_refusal(const struct call *call, const struct reach *reach, struct refusals *refusals);

#endif
