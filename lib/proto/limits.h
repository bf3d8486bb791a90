/* The quotas that are for all of a task's processes together, and so have to be watched. */
#ifndef PROTO_LIMITS_H
#define PROTO_LIMITS_H

#include "base/clock.h"
#include "proto/settings.h"

enum limit { LIMIT_MEMORY, LIMIT_CPU, LIMIT_PIDS, LIMIT_COUNT };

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

/* own is the task's, in the units of weft_quota, or NULL.  The results are small enough to add up.
 */
static inline struct amounts
limits_for(const struct settings *settings, const struct amounts *own)
{
	struct amounts limits;

	for (enum limit i = 0; i < LIMIT_COUNT; i++) {
		uint64_t limit =
		    own != NULL && own->of[i] != 0 ? own->of[i] : settings->quota[resource_of(i)];
		uint64_t unit = i == LIMIT_CPU ? SECOND : 1, most = (UINT64_C(1) << 61) / unit;

		limits.of[i] = (limit < most ? limit : most) * unit;
	}
	return limits;
}

#endif
