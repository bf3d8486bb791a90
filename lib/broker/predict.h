/*
 * Landlock does not tell an unprivileged process what it denies.  So for weft_explain, the broker
 * works out what Landlock is about to say.  A task that fools this only spoils the report.
 */
#ifndef BROKER_PREDICT_H
#define BROKER_PREDICT_H

#include "broker/call.h"

/* For a call of HELD_LINK or a later kind. */
void predict_refusal(const struct call *call);

#endif
