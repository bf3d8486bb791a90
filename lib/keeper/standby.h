/*
 * Once a slot has run two functions in a row, its keeper forks each worker in advance: while word
 * goes to the scope and the caller and back, or while the slot is idle.  The standby ties itself to
 * the keeper, and does nothing more until it is sent its launch.
 */
#ifndef KEEPER_STANDBY_H
#define KEEPER_STANDBY_H

#include "worker/launch.h"
#include "worker/parent.h"

struct standby {
	pid_t pid;      /* 0 if there is none */
	bool is_wanted; /* the last order could have used one */
	bool is_brisk;  /* and it came right after the last report */
	bool is_due;    /* one is to be forked unless an order comes first */
	int64_t idle_since;
};

/* After each task. */
void standby_prepare(struct standby *standby, struct parent *parent);
/* After how many milliseconds of quiet to call standby_on_quiet, or -1. */
int standby_patience(const struct standby *standby);
void standby_on_quiet(struct standby *standby, struct parent *parent);

/* Returns the worker that now has the launch, or 0 if one has to be forked after all. */
pid_t standby_launch(
    struct standby *standby, const struct parent *parent, const struct launch *launch);

/* For when a worker has died, perhaps before it read its launch. */
void standby_discard_launch(struct parent *parent);
void standby_dismiss(struct standby *standby);

#endif
