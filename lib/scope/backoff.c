#include "scope/backoff.h"

#include <sys/param.h>

#include "base/clock.h"

#define PATIENCE (5 * SECOND)
#define SHORTEST_WAIT (2 * MILLISECOND)
#define LONGEST_WAIT (500 * MILLISECOND)

/* Patience is for the shortage and not for each task, or a lasting one would hold a batch for
 * hours. */
bool
backoff_note(struct backoff *backoff, int64_t now, bool is_alone)
{
	bool is_hopeless;

	if (backoff->since == 0 || now - backoff->last > PATIENCE)
		backoff->since = now;
	backoff->last = now;
	is_hopeless = now - backoff->since >= PATIENCE;
	backoff->retry_at = now + MIN(SHORTEST_WAIT + (now - backoff->since) / 2, LONGEST_WAIT);
	backoff->holds_all = is_alone && !is_hopeless;
	return is_hopeless;
}

void
backoff_end(struct backoff *backoff)
{
	backoff->since = 0;
	backoff->holds_all = false;
}

bool
backoff_allows(struct backoff *backoff, struct scheduler *scheduler, int64_t now)
{
	if (now < backoff_wake_time(backoff, scheduler))
		return !backoff->holds_all || now >= backoff->retry_at;
	if (!backoff->holds_all)
		scheduler_widen(scheduler);
	backoff->holds_all = false;
	backoff->retry_at = now + LONGEST_WAIT;
	return true;
}

int64_t
backoff_wake_time(const struct backoff *backoff, const struct scheduler *scheduler)
{
	bool is_held =
	    backoff->holds_all || scheduler->ceiling < (size_t)scheduler->settings->limit;

	return is_held && scheduler->queued.count > 0 ? backoff->retry_at : NEVER;
}
