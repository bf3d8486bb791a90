/* Asks a function that has timed out where it is, before it is stopped. */
#ifndef KEEPER_TIMEOUT_TRACE_H
#define KEEPER_TIMEOUT_TRACE_H

#include "worker/parent.h"

/* Returns with the answer, or when the run's wait is up.  worker must not have been reaped. */
void timeout_trace_ask(const struct parent *parent, pid_t worker);
/* Lets it go on, once it has been sent the signal that stops it. */
void timeout_trace_release(const struct parent *parent);

#endif
