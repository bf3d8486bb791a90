/* The steps between a keeper's fork and a task's first instruction.  All are safe after vfork. */
#ifndef WORKER_WORKER_H
#define WORKER_WORKER_H

#include "keeper/keeper.h"

/* The worker's copies of the keeper's first descriptors, which placing a task's may renumber. */
enum { WORKER_FD_COUNT = KEEPER_RECORDS + 1 };

enum { WHY_SIZE = 384 };

struct worker {
	const struct keeper *keeper;
	const struct launch *launch;
	size_t job_size; /* of a function's, which its memory quota leaves out */
	void *room;      /* for directory_enter, where malloc is out of bounds */
	int fds[WORKER_FD_COUNT];
};

/* Ties the new process to its keeper's life, and gives it the task's descriptors. */
void worker_begin(struct worker *worker, const struct keeper *keeper, const struct launch *launch);

/* The last steps before the task's code.  directory may be NULL. */
void worker_enter(const struct worker *worker, const char *directory);

/* Reports errno as the reason why the task never started.  The calls above do so as well. */
_Noreturn void worker_give_up(const struct worker *worker);
/* The same, with a line that says more than errno does. */
_Noreturn void worker_explain(const struct worker *worker, int error, const char *why);

#endif
