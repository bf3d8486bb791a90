#include "keeper/broker_hold.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/wait.h>
#include <unistd.h>

enum { PATIENCE_MS = 200 };

uint64_t
broker_begin_task(struct board *board)
{
	return board != NULL ? atomic_fetch_add(&board->task, 1) + 1 : 0;
}

/* While it is, a call of the keeper's that the filter holds up could wait for ever. */
static bool
broker_is_busy(const struct board *board)
{
	return board != NULL && atomic_load(&board->is_busy);
}

bool
broker_is_stuck(const struct board *board)
{
	for (int waited = 0; waited < PATIENCE_MS && broker_is_busy(board); waited++)
		poll(NULL, 0, 1);
	return broker_is_busy(board);
}

/* From inside a PID namespace, the broker has no number. */
void
broker_kill(const struct parent *parent)
{
	TEMP_FAILURE_RETRY(write(parent->fds[KEEPER_BROKER_SWITCH], "", 1));
}

void
broker_end_task(struct board *board, struct report *report)
{
	if (board == NULL || !atomic_exchange(&board->has_killed_worker, false))
		return;
	report->status = W_EXITCODE(0, SIGSYS);
	report->usage.fatal_call = (int64_t)atomic_load(&board->fatal_call) + 1;
}
