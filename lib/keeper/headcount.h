/*
 * A count of the processes and threads in the worker's group that is cheap enough for a fork loop.
 * Among a thousand busy processes the keeper gets only moments of CPU time, too little to walk
 * through /proc.  But the kernel hands out IDs in order, so it is enough to ask for the group of
 * each new ID.  That is a hundred times faster, and works for a process that /proc hides.
 *
 * The count is never too high.  It misses those that leave the group, which confined ones cannot.
 */
#ifndef KEEPER_HEADCOUNT_H
#define KEEPER_HEADCOUNT_H

#include <stdint.h>
#include <sys/types.h>

#include "base/buffer.h"

/* All zeros before the first update, but for fd, which is -1. */
struct headcount {
	int fd;
	struct buffer ids; /* that were in the group, and may have ended since */
	pid_t last;        /* the newest that has been asked */
	bool has_wrapped;  /* the kernel has begun again with the lowest IDs */
	bool may_be_short; /* IDs were passed over, or a fork was under way */
};

/* Whether /proc tells which ID was handed out last. */
bool headcount_is_possible(void);

/* Returns how many have joined the group since the last update, or -1. */
int headcount_update(struct headcount *headcount, pid_t group);

/* How many there are at once, if that is more than the limit; otherwise 0. */
uint64_t headcount_past(struct headcount *headcount, pid_t group, uint64_t limit);

void headcount_free(struct headcount *headcount);

#endif
