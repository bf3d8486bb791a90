/* Tasks that use a known amount, for the limits that are watched and those of a cgroup alike. */
#ifndef TEST_SANDBOX_HOGS_H
#define TEST_SANDBOX_HOGS_H

#include <sys/mman.h>

#include "sandbox/fixture.h"

#define MIB (UINT64_C(1) << 20)

/* A function's input.  It holds all of this at once, for long enough to be seen, and returns 0. */
struct appetite {
	int processes, threads; /* besides the worker; each takes its own private memory */
	uint64_t private, common, shared, reserved; /* common is filled before the forks */
	bool holds_on; /* it never returns, so a limit that is missed shows as a hang */
};

#define HOG(...)                                                                                   \
	.fn = task_hog, .input = { &(struct appetite){ __VA_ARGS__ }, sizeof(struct appetite) }
#define OVER(resource) CRASHED(QUOTA, WEFT_##resource)

weft_fn task_hog;
weft_fn task_spin_in_turn; /* four children, one after another, of 0.7 s of CPU time each */
weft_fn task_fork_chain;   /* 300 processes, each the child of the last */

void *filled(uint64_t size, int sharing);
void stay_in_sight(void); /* for long enough to be looked at many times */
void use_cpu(int ms);     /* until the process has used so much */

#endif
