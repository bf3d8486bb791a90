/*
 * No confined process can leave its task's group.  One that asks for a group of its own, as
 * timeout(1) does, gets a subgroup instead: when it or a descendant signals its own group, only
 * they are signalled, and not the rest of the task.
 */
#ifndef BROKER_SUBGROUP_H
#define BROKER_SUBGROUP_H

#include "broker/call.h"

/* For setpgid(0, 0). */
void subgroup_begin(const struct call *call);

/* For kill(0, signal).  Returns whether it has answered, as it does for a member of a subgroup. */
bool subgroup_signal(const struct call *call);

#endif
