/*
 * The kernel starts a new process on another CPU, although its keeper is about to sleep on this one
 * and has the page tables in its cache.  That makes a short task half as slow again.  So the keeper
 * ties itself to its CPU for the fork alone, and both sides untie themselves straight after.
 */
#ifndef WORKER_PLACEMENT_H
#define WORKER_PLACEMENT_H

#include <sched.h>
#include <stdbool.h>

struct placement {
	bool is_useful;
	cpu_set_t allowed;
};

void placement_init(struct placement *placement);
void placement_tie(const struct placement *placement);
int placement_untie(const struct placement *placement);

#endif
