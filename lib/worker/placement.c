#include "worker/placement.h"

#include <string.h>

void
placement_init(struct placement *placement)
{
	cpu_set_t caller, widest, *allowed = &placement->allowed;

	placement->is_useful = false;
	memset(allowed, 0xff, sizeof(*allowed));
	if (sched_getaffinity(0, sizeof(caller), &caller) == -1 || CPU_COUNT(&caller) == 1 ||
	    sched_setaffinity(0, sizeof(*allowed), allowed) == -1)
		return;
	/* If the caller had set no mask, set none, so that tasks follow a cpuset that grows. */
	if (sched_getaffinity(0, sizeof(widest), &widest) == -1 || !CPU_EQUAL(&caller, &widest))
		*allowed = caller;
	placement->is_useful = true;
}

void
placement_tie(const struct placement *placement)
{
	cpu_set_t here;
	int cpu = placement->is_useful ? sched_getcpu() : -1;

	if (cpu == -1)
		return;
	CPU_ZERO(&here);
	CPU_SET((size_t)cpu, &here);
	sched_setaffinity(0, sizeof(here), &here);
}

int
placement_untie(const struct placement *placement)
{
	if (!placement->is_useful)
		return 0;
	return sched_setaffinity(0, sizeof(placement->allowed), &placement->allowed);
}
