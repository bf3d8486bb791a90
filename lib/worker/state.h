/* What a new worker holds on its way to the task's code. */
#ifndef WORKER_STATE_H
#define WORKER_STATE_H

#include "worker/launch.h"
#include "worker/parent.h"

enum { WORKER_FD_COUNT = KEEPER_VALUE + 1, WHY_SIZE = 384 };

struct worker {
	const struct parent *parent;
	const struct launch *launch;
	size_t packed_size;       /* of a function's, which its memory quota leaves out too */
	void *room;               /* for directory_enter, where malloc is out of bounds */
	bool reads_more;          /* specs, so it keeps their socket */
	int direct;               /* see direct.h; or -1 */
	int fds[WORKER_FD_COUNT]; /* the keeper's first, which placing a task's may renumber */
};

#endif
