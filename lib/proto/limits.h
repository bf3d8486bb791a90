/* The quotas that are for all of a task's processes together, and so have to be watched. */
#ifndef PROTO_LIMITS_H
#define PROTO_LIMITS_H

#include "base/clock.h"
#include "proto/settings.h"

enum limit { LIMIT_MEMORY, LIMIT_CPU, LIMIT_PIDS, LIMIT_COUNT };

enum { MOST_PIDS = 4 << 20 }; /* that Linux can have */

/* Bytes, nanoseconds, and processes and threads.  As a limit, 0 is none. */
struct amounts {
	uint64_t of[LIMIT_COUNT];
};

static inline weft_resource
resource_of(enum limit limit)
{
	return (const weft_resource[]){ WEFT_RESIDENT_BYTES, WEFT_CPU_SECONDS, WEFT_PIDS }[limit];
}

static inline bool
has_limits(const struct amounts *limits)
{
	return (limits->of[LIMIT_MEMORY] | limits->of[LIMIT_CPU] | limits->of[LIMIT_PIDS]) != 0;
}

/* Anything from some seventy years on is as good as no limit. */
static inline uint64_t
cpu_limit(uint64_t seconds, uint64_t ms)
{
	const uint64_t most = UINT64_C(1) << 61;

	return seconds < most / SECOND && ms < most / MILLISECOND ?
	    seconds * SECOND + ms * MILLISECOND :
	    most;
}

/* own is the task's, or NULL. */
static inline struct amounts
limits_for(const struct settings *settings, const struct amounts *own)
{
	struct amounts limits;

	for (enum limit i = 0; i < LIMIT_COUNT; i++)
		limits.of[i] =
		    own != NULL && own->of[i] != 0 ? own->of[i] : settings->quota[resource_of(i)];
	if (limits.of[LIMIT_PIDS] > MOST_PIDS)
		limits.of[LIMIT_PIDS] = 0;
	return limits;
}

#endif
