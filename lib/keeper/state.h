/*
 * All that a keeper holds.  setup.c fills it in, start.c begins each task and keeper.c sees it
 * out.
 */
#ifndef KEEPER_STATE_H
#define KEEPER_STATE_H

#include "keeper/meter.h"
#include "keeper/pipe_lock.h"
#include "keeper/private_tmp.h"
#include "keeper/standby.h"
#include "keeper/value_file.h"

struct keeper {
	struct parent parent;
	int error;       /* what kept it from setting up; it then refuses every task */
	const char *why; /* says more of that, or is NULL */
	int standard[3]; /* its task's pipes, kept so that their closing does not wake the scope */
	struct task_procs procs;
	struct meter meter;
	bool has_short_slice;
	struct standby standby;
	struct stall stall;
	struct private_tmp tmp;
	struct mounts mounts;
	uint64_t fingerprint; /* see sandbox/replaced.h */
	bool has_had_task, has_last_task;
};

#endif
