#include "keeper/task_procs.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/tree.h"

enum { LONGEST_PATIENCE_MS = 500 };

void
ward_begin(struct ward *ward, pid_t worker, bool is_command)
{
	*ward = (struct ward){
		.tree = ward->tree,
		.signals = ward->signals,
		.has_grace = ward->has_grace,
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

/* Who outside the worker's group gets a signal.  A daemon is an orphan in another session. */
enum { TO_SESSION = 1, TO_DAEMONS = 2, TO_ALL = 4 };

struct delivery {
	int signal;
	unsigned to;
	pid_t group; /* has had it already */
	bool is_in_daemon, has_met_daemon;
};

/* Parents go first, or a nested scope would continue the keepers that a pause has just stopped. */
static bool
deliver(void *context, const struct process *process)
{
	struct delivery *delivery = context;
	bool is_in_session = process->session == getsid(0);

	if (process->parent == getpid())
		delivery->is_in_daemon = !is_in_session;
	delivery->has_met_daemon |= delivery->is_in_daemon;
	if (process->group != delivery->group &&
	    (delivery->to &
	        (TO_ALL | (is_in_session ? TO_SESSION : 0) |
	            (delivery->is_in_daemon ? TO_DAEMONS : 0))))
		process_signal(process->folder, delivery->signal);
	return true;
}

/* The group's number is safe to signal only while a child, dead or alive, is in it. */
static bool
holds_group(const struct ward *ward)
{
	siginfo_t info;

	return !ward->reaped ||
	    waitid(P_PGID, (id_t)ward->worker, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* Returns whether the task has a daemon. */
static bool
signal_all(const struct ward *ward, int signal, unsigned to)
{
	struct delivery delivery = { .signal = signal, .to = to };

	if (to != TO_DAEMONS && holds_group(ward) && kill(-ward->worker, signal) == 0)
		delivery.group = ward->worker;
	tree_walk(ward->tree, &(struct visitor){ .on_process = deliver, .context = &delivery });
	return delivery.has_met_daemon;
}

/* Another session under a live parent may be a nested run, which that parent is to stop in order.
 */
static void
terminate(struct ward *ward)
{
	reap(ward);
	if (ward->terminated)
		return;
	ward->terminated = true;
	ward->report.terminated = !ward->reaped;
	ward->dismissed =
	    signal_all(ward, SIGTERM, TO_SESSION | (ward->is_command ? TO_DAEMONS : 0));
	signal_all(ward, SIGCONT, TO_ALL);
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
		signal_all(ward, order == ORDER_PAUSE ? SIGSTOP : SIGCONT, TO_ALL);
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
	bool is_news = ward->patience == 0 && !ward->terminated;

	ward->patience = MIN(ward->patience * 2 + 1, LONGEST_PATIENCE_MS);
	ward->report.type = REPORT_LINGERING;
	return is_news ? &ward->report : NULL;
}

/* A daemon may hold a lock file.  The scope keeps the time, and orders the kill. */
static const struct report *
dismiss(struct ward *ward)
{
	bool is_news = !ward->terminated;

	if (is_news) {
		terminate(ward);
	} else if (!ward->dismissed) {
		signal_all(ward, SIGTERM, TO_DAEMONS);
	}
	ward->dismissed = true;
	ward->patience = SWEEP_PATIENCE_MS;
	ward->report.type = REPORT_DISMISSED;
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
		if (ward->is_command && ward->has_grace && !ward->doomed)
			return dismiss(ward);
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
