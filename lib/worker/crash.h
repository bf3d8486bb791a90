/* The signal handlers with which a function's worker says where it crashed, or is stuck. */
#ifndef WORKER_CRASH_H
#define WORKER_CRASH_H

#include <signal.h>

#include "worker/parent.h"

/* It is ignored by default, so it cannot change the fate of a task that has reset its handlers. */
enum { STUCK_SIGNAL = SIGURG };

/* In a keeper that has its mailbox.  Workers inherit the handlers, and so pay nothing for them. */
int crash_prepare(const struct parent *parent);

#endif
