/* What the broker says to each call of a task's that the filter holds up. */
#ifndef BROKER_ANSWER_H
#define BROKER_ANSWER_H

#include "broker/call.h"

struct seccomp_notif_resp answer_task(struct call *call);

#endif
