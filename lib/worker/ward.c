#include "worker/ward.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "worker/tree.h"

enum { LONGEST_PATIENCE_MS = 500 };

void
ward_begin(struct ward *ward, pid_t worker, bool is_command)
{
	*ward = (struct ward){
		.tree = ward->tree,
		.signals = ward->signals,
		.worker = worker,
		.is_command = is_command,
	};
}

static int64_t
nanoseconds(struct timeval time)
{
	return time.tv_sec * SECOND + time.tv_usec * MICROSECOND;
}

static void
account(struct ward *ward, pid_t pid, int status, const struct rusage *used)
{
	struct usage *usage = &ward->report.usage;

	usage->cpu += nanoseconds(used->ru_utime) + nanoseconds(used->ru_stime);
	usage->peak_rss = MAX(usage->peak_rss, (uint64_t)used->ru_maxrss * 1024);
	if (pid == ward->worker && !ward->reaped) {
		ward->reaped = true;
		ward->report.status = status;
	} else if (ward->terminated || (ward->doomed && status == W_EXITCODE(0, SIGKILL))) {
		usage->leftovers++;
	}
}

/* Returns whether any child is left. */
static bool
reap(struct ward *ward)
{
	struct rusage used;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0)
		account(ward, pid, status, &used);
	return pid == 0 || errno != ECHILD;
}

/* The group's number is safe only while the worker, dead or alive, holds it. */
static void
signal_all(const struct ward *ward, int signal, bool daemons_too)
{
	bool grouped = !ward->reaped && kill(-ward->worker, signal) == 0;

	tree_signal_others(ward->tree, grouped ? ward->worker : 0, signal, daemons_too);
}

static void
terminate(struct ward *ward)
{
	reap(ward);
	ward->terminated = true;
	ward->report.terminated = !ward->reaped;
	signal_all(ward, SIGTERM, false);
	signal_all(ward, SIGCONT, true);
}

static void
doom(struct ward *ward)
{
	reap(ward);
	ward->doomed = true;
	if (ward->reaped)
		return;
	ward->report.killed = true;
	/* Mostly that is all of it, and its SIGCHLD spares a search for the rest. */
	ward->patience = kill(-ward->worker, SIGKILL) == 0 ? SWEEP_PATIENCE_MS : 0;
	/* Were the worker out of reach, its status would never be known. */
	ward->report.status = W_EXITCODE(0, SIGKILL);
}

void
ward_obey(struct ward *ward, enum order_type order, bool has_returned)
{
	if (!ward->terminated && !ward->doomed && order <= ORDER_KILL) {
		ward->report.had_returned = has_returned;
		ward->report.cut_short = reap(ward) && ward->reaped && ward->is_command &&
		    tree_has_child_in_session(ward->tree);
	}
	if (order == ORDER_TERMINATE)
		terminate(ward);
	else if (order == ORDER_KILL)
		doom(ward);
	else
		signal_all(ward, order == ORDER_PAUSE ? SIGSTOP : SIGCONT, true);
}

bool
ward_sweep(struct ward *ward)
{
	struct pollfd signals = { .fd = ward->signals, .events = POLLIN };

	ward->doomed = true;
	while (reap(ward)) {
		if (!tree_kill_children(ward->tree, ward->worker, NULL, NULL))
			return !reap(ward);
		poll(&signals, 1, SWEEP_PATIENCE_MS);
		ward->report.retiring |= process_told_to_end(ward->signals);
	}
	return true;
}

/* A command's background jobs get time to finish, and any task's processes get their grace. */
static bool
should_linger(const struct ward *ward)
{
	bool exited = ward->is_command && WIFEXITED(ward->report.status);

	return !ward->doomed && (exited || ward->terminated) &&
	    tree_has_child_in_session(ward->tree);
}

/* A job that turns into a daemon sends no signal, so look again, ever less often. */
static const struct report *
linger(struct ward *ward)
{
	bool is_news = ward->patience == 0 && !ward->report.terminated;

	ward->patience = MIN(ward->patience * 2 + 1, LONGEST_PATIENCE_MS);
	ward->report.type = REPORT_LINGERING;
	return is_news ? &ward->report : NULL;
}

const struct report *
ward_tend(struct ward *ward)
{
	if (reap(ward)) {
		if (!ward->reaped && !ward->doomed)
			return NULL;
		if (should_linger(ward))
			return linger(ward);
		if (!ward_sweep(ward))
			ward->report.retiring = true;
	}
	ward->worker = 0;
	ward->report.type = REPORT_DONE;
	return &ward->report;
}

bool
ward_is_due(const struct ward *ward)
{
	return ward->doomed && (ward->reaped || ward->patience == 0);
}

int
ward_patience(const struct ward *ward)
{
	return ward->worker != 0 && ward->patience > 0 ? ward->patience : -1;
}
