#include "keeper/broker_hold.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LONGEST_WAIT_MS = 200 };

uint64_t
broker_begin_task(struct broker_state *broker_state)
{
	return broker_state != NULL ? atomic_fetch_add(&broker_state->task, 1) + 1 : 0;
}

/* While the broker is busy, any call of the keeper's that the filter holds up has to wait. */
bool
broker_is_stuck(const struct broker_state *broker_state)
{
	for (int waited = 0; broker_state != NULL && atomic_load(&broker_state->is_busy);
	     waited++) {
		if (waited == LONGEST_WAIT_MS)
			return true;
		poll(NULL, 0, 1);
	}
	return false;
}

/* This goes through a pipe, because from inside a PID namespace the broker has no process ID. */
void
broker_kill(const struct parent *parent)
{
	TEMP_FAILURE_RETRY(write(parent->fds[KEEPER_BROKER_SWITCH], "", 1));
}

void
broker_end_task(struct broker_state *broker_state, struct report *report)
{
	if (broker_state == NULL || !atomic_exchange(&broker_state->has_killed_worker, false))
		return;
	report->status = W_EXITCODE(0, SIGSYS);
	report->usage.has_fatal_call = true;
	report->usage.fatal_call = atomic_load(&broker_state->fatal_call);
}
