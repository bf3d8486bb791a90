/*
 * A fork and an exit are mostly work on page tables, which is far cheaper while they are in one
 * CPU's cache.  So in a run that wants every CPU anyway, each keeper settles on its own.  Its
 * workers start there, and are let go before the task's code runs.
 */
#ifndef WORKER_PLACEMENT_H
#define WORKER_PLACEMENT_H

#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

struct placement {
	bool is_on;
	bool is_crowded; /* there are more slots than CPUs */
	int home;        /* the CPU of the keeper that is forked next */
	int64_t last_command_at, yield_after;
	cpu_set_t homes, allowed;
};

/* In the scope: once, and after forking each keeper. */
void placement_init(struct placement *placement, int limit);
void placement_advance(struct placement *placement);

/* In a keeper: once, and before starting each command. */
void placement_settle(struct placement *placement);
void placement_give_way(struct placement *placement);

int placement_let_go(const struct placement *placement); /* in a worker */

#endif
