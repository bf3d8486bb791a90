/* The caller's side of a spawner. */
#ifndef CALLER_SPAWNER_H
#define CALLER_SPAWNER_H

#include <stdatomic.h>

#include "base/message.h"
#include "proto/code_map.h"
#include "proto/run_setup.h"

struct weft_spawner {
	atomic_size_t references;
	int requests, pidfd;
	pid_t owner;
	uid_t users[2]; /* real and effective, when it was forked */
	gid_t groups[2];
	struct code_map code;
};

/* Takes over the descriptors of a spawner that has said hello, even if it fails. */
weft_spawner *spawner_adopt(int requests, int pidfd);
weft_spawner *spawner_hold(weft_spawner *spawner); /* accepts NULL */

/* Returns the channel to a new scope that has said hello, or -1. */
int spawner_fork_scope(
    const weft_spawner *spawner, const struct run_setup *setup, struct passed_fds *hello);

#endif
