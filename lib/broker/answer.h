/* What the broker says to each call that the filter holds up. */
#ifndef BROKER_ANSWER_H
#define BROKER_ANSWER_H

#include <linux/filter.h>

#include "broker/reach.h"
#include "broker/refusals.h"
#include "proto/broker_message.h"

/* All that an answer depends on. */
struct desk {
	const struct sock_fprog *allow_list;
	struct broker_state *broker_state;
	int tmp; /* the directory of the private directories, or -1 */
	struct reach reach;
	struct refusals refusals;
};

/* For a task's call, and not the keeper's. */
struct seccomp_notif_resp answer_task(struct desk *desk, struct call *call);

#endif
