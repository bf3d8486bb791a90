#include "scope/backoff.h"

#include <sys/param.h>

#include "base/clock.h"

#define PATIENCE (5 * SECOND)
#define SHORTEST_WAIT (2 * MILLISECOND)
#define LONGEST_WAIT (500 * MILLISECOND)

/* Patience is for the shortage and not for each task, or a lasting one would hold a batch for
 * hours. */
bool
shortage_note(struct shortage *shortage, int64_t now, bool is_alone)
{
	bool is_hopeless;

	if (shortage->since == 0 || now - shortage->last > PATIENCE)
		shortage->since = now;
	shortage->last = now;
	is_hopeless = now - shortage->since >= PATIENCE;
	shortage->retry_at = now + MIN(SHORTEST_WAIT + (now - shortage->since) / 2, LONGEST_WAIT);
	shortage->holds_all = is_alone && !is_hopeless;
	return is_hopeless;
}

void
shortage_end(struct shortage *shortage)
{
	shortage->since = 0;
	shortage->holds_all = false;
}

bool
shortage_allows(struct shortage *shortage, struct scheduler *scheduler, int64_t now)
{
	if (now < shortage_wake_time(shortage, scheduler))
		return !shortage->holds_all || now >= shortage->retry_at;
	if (!shortage->holds_all)
		scheduler_widen(scheduler);
	shortage->holds_all = false;
	shortage->retry_at = now + LONGEST_WAIT;
	return true;
}

int64_t
shortage_wake_time(const struct shortage *shortage, const struct scheduler *scheduler)
{
	bool is_held =
	    shortage->holds_all || scheduler->ceiling < (size_t)scheduler->settings->limit;

	return is_held && scheduler->queued.count > 0 ? shortage->retry_at : NEVER;
}
