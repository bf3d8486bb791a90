/* From a fork of the scope, or of a broker, to a keeper that is ready for its first order. */
#ifndef KEEPER_SETUP_H
#define KEEPER_SETUP_H

#include "keeper/state.h"

/* What the scope, or a broker, hands to a keeper that it has just forked. */
struct keeper_start {
	struct image *image;
	int control, lifeline, watchdog;
	char cgroup[CGROUP_NAME_SIZE];
	char tmp[TMP_NAME_SIZE]; /* empty if the run has no private directories */
	gate *gate;
	int broker, broker_switch; /* -1 without a broker */
	struct broker_state *broker_state;
	int outside;           /* for KEEPER_OUTSIDE, or -1 */
	uint64_t fingerprint;  /* see sandbox/replaced.h */
	struct packed *packed; /* for mounts_make */
	int error;             /* an errno, if its set-up has gone wrong already */
};

/* A failure is kept in the keeper's error, to be reported with its first task. */
void keeper_set_up(struct keeper *keeper, const struct keeper_start *start);

#endif
