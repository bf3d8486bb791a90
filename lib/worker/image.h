/*
 * What every process of a run knows of it.  The scope fills this in before it forks, and keepers
 * and workers inherit it.
 */
#ifndef WORKER_IMAGE_H
#define WORKER_IMAGE_H

#include <sys/resource.h>

#include "base/fd.h"
#include "proto/grants.h"
#include "sandbox/confine.h"
#include "worker/placement.h"

struct image {
	struct settings settings;
	struct fd_list kept;            /* the descriptors named for all tasks */
	struct fd_list inherited;       /* those, and the numbers that placeholders now hold */
	int signal_fd, ruleset, cgroup; /* as in struct run_setup */
	struct grants grants;
	bool has_had_write_only_grant; /* so a task may have renamed what it may not read */
	bool is_ruleset_stale;         /* the slot has changed its copy of the grants */
	const char *tmp_base;
	struct confine_state confine;
	struct rlimit open_files; /* the caller's limit, if the scope raised it; else zero */
	struct placement placement;
	bool may_shorten_slice; /* known only once some task has had limits */
	bool has_tools;         /* for coverage or sanitizing; see tools.h */
	char name[16];          /* the caller's, for ps */
};

#endif
