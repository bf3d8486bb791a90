/* The process that forks one slot's workers, and sees each task's processes out. */
#ifndef KEEPER_KEEPER_H
#define KEEPER_KEEPER_H

#include "worker/image.h"

/* What the scope hands to a keeper that it has just forked. */
struct keeper_start {
	struct image *image;
	int control, lifeline, watchdog;
	char cgroup[CGROUP_NAME_SIZE];
	gate *gate;
	int error; /* an errno, if its set-up has gone wrong already */
};

_Noreturn void keeper_main(const struct keeper_start *start);

#endif
