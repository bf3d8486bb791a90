#include "keeper/stuck.h"

#include <poll.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/tree.h"
#include "worker/crash.h"

/* The scope is already counting the grace, of which the task keeps at least half. */
static int64_t
patience(const struct settings *settings)
{
	return settings->grace > 0 ? MIN(settings->trace_wait, settings->grace / 2) :
	                             settings->trace_wait;
}

void
stuck_ask(const struct parent *parent, pid_t worker, int64_t longest_wait)
{
	struct pollfd hang_ups[] = { { .fd = parent->fds[KEEPER_CONTROL] },
		{ .fd = parent->fds[KEEPER_LIFELINE] } };
	int64_t until =
	    clock_add(clock_now(), MIN(patience(&parent->image->settings), longest_wait));
	struct mailbox *mailbox = parent->mailbox;

	atomic_store(&mailbox->inquiry, INQUIRY_ASKED);
	if (tgkill(worker, worker, STUCK_SIGNAL) == -1)
		return;
	while (atomic_load(&mailbox->inquiry) == INQUIRY_ASKED && !tree_awaits_reaping(worker) &&
	    clock_now() < until && poll(hang_ups, 2, 1) <= 0)
		continue;
}

void
stuck_release(const struct parent *parent)
{
	atomic_store(&parent->mailbox->inquiry, INQUIRY_NONE);
}
