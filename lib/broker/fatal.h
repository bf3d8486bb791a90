/* The calls that only an attack has a use for.  The kernel could kill, but would not say for which.
 */
#ifndef BROKER_FATAL_H
#define BROKER_FATAL_H

#include "broker/call.h"
#include "proto/broker_message.h"

/* Ends the process, and tells the keeper if that is the worker.  The call must still be refused. */
void fatal_punish(const struct call *call, struct broker_state *broker_state);

#endif
