/*
 * Between a report and the next order, a slot's CPU would idle while word goes to the scope and the
 * caller and back.  When functions follow each other closely, the keeper spends that time on the
 * next fork.  The standby worker does nothing until it is sent its launch.
 */
#ifndef KEEPER_STANDBY_H
#define KEEPER_STANDBY_H

#include "worker/image.h"

enum { STANDBY_PATIENCE_MS = 5 };

struct standby {
	pid_t pid; /* 0 if there is none */
	int socket;
	int64_t idle_since;
	bool is_wanted; /* the last order could have used one */
};

/* After each task.  With more slots than CPUs nothing idles, and it would only spoil the caches. */
void standby_prepare(struct standby *standby, const struct parent *parent);

/* Returns the worker that now has the launch, or 0 if one has to be forked after all. */
pid_t standby_launch(struct standby *standby, const struct launch *launch);

void standby_dismiss(struct standby *standby);

#endif
