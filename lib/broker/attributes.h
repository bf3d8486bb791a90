/* Modes, owners and times, over which Landlock has no say. */
#ifndef BROKER_ATTRIBUTES_H
#define BROKER_ATTRIBUTES_H

#include "broker/call.h"

/* Makes the change on the task's behalf, or fails with the errno that it is to get. */
int attributes_change(const struct call *call);

#endif
