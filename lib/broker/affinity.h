/* libc sets a thread's own affinity by its number, which a filter cannot tell from a stranger's. */
#ifndef BROKER_AFFINITY_H
#define BROKER_AFFINITY_H

#include "broker/call.h"

/* Whether it is sched_setaffinity, for the thread itself or its process. */
bool affinity_is_own(const struct call *call);

#endif
