#ifndef CMD_CLOCK_H
#define CMD_CLOCK_H

#include "base/clock.h"

static inline int64_t
now_ms(void)
{
	return clock_now() / MILLISECOND;
}

static inline int64_t
earlier(int64_t a_ms, int64_t b_ms)
{
	return a_ms < b_ms ? a_ms : b_ms;
}

/* For poll(2). */
static inline int
timeout_until(int64_t until_ms)
{
	return clock_timeout(until_ms == NEVER ? NEVER : until_ms * MILLISECOND);
}

#endif
