/*
 * A keeper, as its workers know it.  The keeper fills this in before it forks, so that a worker
 * need only read: each page that it writes to costs a fault.
 */
#ifndef WORKER_PARENT_H
#define WORKER_PARENT_H

#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cgroup.h"
#include "proto/broker_message.h"
#include "proto/gate.h"
#include "proto/order.h"
#include "worker/image.h"

/* Two pipes, both ends of each; see worker.c. */
enum { SWITCH_ENDS = 4 };

/* A worker still needs the first six after it has placed the task's descriptors. */
enum keeper_fd {
	KEEPER_CONTROL,
	KEEPER_SPECS,
	KEEPER_RULESET,
	KEEPER_BROKER,
	KEEPER_RECORDS,
	KEEPER_VALUE, /* see keeper/value_file.h */
	KEEPER_LIFELINE,
	KEEPER_WATCHDOG,
	KEEPER_CGROUP,
	KEEPER_BROKER_SWITCH,
	KEEPER_TMP,
	KEEPER_OUTSIDE, /* the root as the caller has it, if the slot has mounts of its own */
	KEEPER_SIGNALS,
	KEEPER_TREE,
	KEEPER_LAUNCHES, /* a pair of sockets; see keeper/standby.c */
	KEEPER_SWITCH = KEEPER_LAUNCHES + 2,
	KEEPER_FD_COUNT = KEEPER_SWITCH + SWITCH_ENDS
};

struct parent {
	struct image *image;
	pid_t pid;
	int fds[KEEPER_FD_COUNT];
	gate *gate;                    /* NULL unless the run reuses workers */
	char cgroup[CGROUP_NAME_SIZE]; /* for each task in turn, if the run has cgroups */
	struct mailbox *mailbox;
	struct broker_state *broker_state; /* NULL without a broker, and not mapped in a worker */
	char *tmp_variable;                /* TMPDIR=, for the next task; or NULL */
	bool is_in_directory;              /* of its one task; see keeper/mounts.h */
	struct stat records_pipe, value_file; /* as they were made */
	int value_seals;
	uint64_t mapped, writable, anonymous, peak_rss; /* its own bytes, which are no task's */
	struct buffer commands; /* wiped after each, so that no later function finds them */
};

#endif
