#include "scope/pipes.h"

#include <errno.h>
#include <sys/timerfd.h>

#include "base/clock.h"

/* Longer than a clock tick, or arming it would reprogram the hardware. */
#define PATIENCE (10 * MILLISECOND)
/* For a task that has done it before, and may do so at every read. */
#define SHORT_PATIENCE (100 * MICROSECOND)

static void
set_timer(const struct slot *slot, int64_t span)
{
	const struct timespec every = { .tv_nsec = (long)span };
	int error = errno;

	if (slot->has_worker && slot->watchdog != -1)
		timerfd_settime(slot->watchdog, 0, &(struct itimerspec){ every, every }, NULL);
	errno = error;
}

void
watchdog_arm(const struct slot *slot)
{
	set_timer(slot, slot->turn.is_stalling ? SHORT_PATIENCE : PATIENCE);
}

void
watchdog_disarm(const struct slot *slot)
{
	set_timer(slot, 0);
}
