#include "run/shutdown.h"

#include "common/clock.h"

/* Supervisors are seen to be gone only once they have ended their jobs, which takes a while. */
enum { SWEEP_MS = 1000 };

bool
shutdown_hear(struct shutdown *shutdown, enum shutdown_sign sign)
{
	if (shutdown->signs == 0)
		shutdown->since_ms = now_ms();
	if ((shutdown->signs |= sign) != (SIGN_SIGNAL | SIGN_LOST_SUPERVISOR))
		return false;
	shutdown->signs = 0;
	return true;
}

int64_t
shutdown_review(struct shutdown *shutdown, bool jobs_are_running)
{
	int64_t until_ms = shutdown->since_ms +
	    (shutdown->signs == SIGN_SIGNAL && jobs_are_running ? SWEEP_MS : SHUTDOWN_WINDOW_MS);

	if (shutdown->signs != 0 && now_ms() < until_ms)
		return until_ms;
	shutdown->signs = 0;
	return NEVER;
}
