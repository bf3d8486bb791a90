/*
 * All that a new scope needs to know of a run.  One that is forked from the caller inherits it; one
 * from a spawner reads it from its channel, and finds each descriptor under the caller's number.
 */
#ifndef PROTO_RUN_SETUP_H
#define PROTO_RUN_SETUP_H

#include "base/fd.h"
#include "proto/grants.h"
#include "proto/settings.h"

struct run_setup {
	struct settings settings;
	struct fd_list kept; /* the descriptors named for all tasks */
	int signal_fd, ruleset,
	    cgroup;           /* the cancel signal, the sandbox's paths, a directory; or -1 */
	struct grants grants; /* what the ruleset was built from */
	const char *tmp_base; /* where private directories go, if there are any */
};

/* It also brings what a fork would have: the directory, the outputs and a pidfd of the caller. */
int run_setup_send(int channel, const struct run_setup *setup);
/* The channel may be renumbered, even if this fails. */
int run_setup_receive(int *channel, struct run_setup *setup, int *caller);

#endif
