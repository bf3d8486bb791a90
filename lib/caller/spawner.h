/* The caller's side of a spawner. */
#ifndef CALLER_SPAWNER_H
#define CALLER_SPAWNER_H

#include <stdatomic.h>

#include "base/message.h"
#include "caller/lineage.h"
#include "proto/code_map.h"
#include "proto/run_setup.h"

struct weft_spawner {
	atomic_size_t references;
	int requests, pidfd;
	pid_t owner;
	uid_t users[2]; /* real and effective, when it was forked */
	gid_t groups[2];
	struct code_map code;
	struct lineage *lineage;
};

/* Waits for one that came from successor_fork.  It takes over both arguments, even if it fails. */
weft_spawner *spawner_adopt_successor(int requests, struct lineage *lineage);

/* These accept NULL, which stands for a fork of the caller. */
weft_spawner *spawner_hold(weft_spawner *spawner);
/* The address of a user's function in that spawner, or NULL with ELIBACC. */
weft_fn *spawner_resolve(const weft_spawner *spawner, weft_fn *function);

static inline struct lineage *
spawner_lineage(const weft_spawner *spawner)
{
	return spawner != NULL ? spawner->lineage : NULL;
}

/* Returns the channel to a new scope that has said hello, or -1. */
int spawner_fork_scope(
    const weft_spawner *spawner, const struct run_setup *setup, struct passed_fds *hello);

#endif
