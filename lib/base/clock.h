/* Times are nanoseconds in an int64_t.  Sums saturate at NEVER. */
#ifndef BASE_CLOCK_H
#define BASE_CLOCK_H

#include <limits.h>
#include <stdint.h>
#include <time.h>

#define NEVER INT64_MAX
#define MICROSECOND INT64_C(1000)
#define MILLISECOND INT64_C(1000000)
#define SECOND INT64_C(1000000000)

static inline int64_t
clock_read(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static inline int64_t
clock_now(void)
{
	return clock_read(CLOCK_MONOTONIC);
}

static inline int64_t
clock_span(int64_t ms)
{
	if (ms <= 0)
		return 0;
	return ms < NEVER / MILLISECOND ? ms * MILLISECOND : NEVER;
}

static inline int64_t
clock_add(int64_t time, int64_t span)
{
	return span < NEVER - time ? time + span : NEVER;
}

/* A timeout for poll that does not end before the given time. */
static inline int
clock_timeout(int64_t until)
{
	if (until == NEVER)
		return -1;

	int64_t left = until - clock_now();

	if (left <= 0)
		return 0;
	return left / MILLISECOND < INT_MAX ? (int)((left - 1) / MILLISECOND + 1) : INT_MAX;
}

#endif
