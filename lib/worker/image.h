/*
 * What a worker inherits.  The scope fills in the image and the keeper its own part, both before
 * they fork, so that a worker need only read: each page that it writes to costs a fault.
 */
#ifndef WORKER_IMAGE_H
#define WORKER_IMAGE_H

#include <sys/resource.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/cgroup.h"
#include "base/fd.h"
#include "proto/broker_message.h"
#include "proto/gate.h"
#include "proto/order.h"
#include "sandbox/confine.h"
#include "worker/placement.h"

struct image {
	struct settings settings;
	struct fd_list kept;            /* the descriptors named for all tasks */
	struct fd_list inherited;       /* those, and the numbers that placeholders now hold */
	int signal_fd, ruleset, cgroup; /* as in struct request */
	struct grants grants;
	bool has_had_write_only_grant; /* a task whose own grant lets it rename what it may not read
	                                */
	bool is_ruleset_stale;         /* the slot has changed its copy of the grants */
	const char *tmp_base;
	struct confine_state confine;
	struct rlimit open_files; /* the caller's limit, if the scope raised it; else zero */
	struct placement placement;
	bool may_shorten_slice; /* known only once some task has had limits */
	char name[16];          /* the caller's, for ps */
};

/* Two pipes, both ends of each; see worker.c. */
enum { SWITCH_ENDS = 4 };

/* A worker still needs the first five after it has placed the task's descriptors. */
enum keeper_fd {
	KEEPER_CONTROL,
	KEEPER_JOBS,
	KEEPER_RULESET,
	KEEPER_BROKER,
	KEEPER_RECORDS,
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

/* The keeper, as its workers know it. */
struct parent {
	struct image *image;
	pid_t pid;
	int fds[KEEPER_FD_COUNT];
	gate *gate;                    /* NULL unless the run reuses workers */
	char cgroup[CGROUP_NAME_SIZE]; /* of each task in turn, if the run has a directory for them
	                                */
	struct mailbox *mailbox;
	struct broker_state *broker_state; /* NULL without a broker, and not mapped in a worker */
	char *tmp_variable;                /* TMPDIR=, for the next task; or NULL */
	bool is_in_directory;              /* of its one task; see keeper/mounts.h */
	struct stat records_pipe;
	uint64_t mapped, writable, anonymous, peak_rss; /* its own bytes, which are no task's */
	struct buffer commands; /* wiped after each, so that no later function finds them */
};

/* An order to start, with the descriptors for the task. */
struct launch {
	enum order_type type;
	uint64_t task;      /* its number, for the broker */
	bool has_new_pipes; /* for jobs or records */
	bool is_crowded;    /* as in its order */
	bool is_tied;       /* the worker has called worker_tie already */
	size_t count;
	weft_descriptor moves[PASSED_FDS_MAX];
};

enum { WORKER_FD_COUNT = KEEPER_RECORDS + 1 };

struct worker {
	const struct parent *parent;
	const struct launch *launch;
	size_t job_size;          /* of a function's, which its memory quota leaves out too */
	void *room;               /* for directory_enter, where malloc is out of bounds */
	int fds[WORKER_FD_COUNT]; /* the keeper's first, which placing a task's may renumber */
};

#endif
