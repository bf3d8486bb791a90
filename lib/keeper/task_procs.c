/*
 * Runs in the keeper.  When a command's worker has exited, its background jobs are waited for.
 * Then its daemons, the orphans in other sessions, get SIGTERM and the grace period.  Whatever is
 * left after that, or after a function, is killed.  The scope keeps the time and orders each step.
 *
 * A process ID may be signalled only while it cannot have passed to a stranger.  That holds for a
 * child that is not yet reaped, and for a group with such a child in it.  Any other process is
 * signalled through its directory in /proc.
 */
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

enum { LONGEST_POLL_MS = 500 };

void
task_procs_begin(struct task_procs *procs, pid_t worker, bool is_command)
{
	*procs = (struct task_procs){
		.tree = procs->tree,
		.signals = procs->signals,
		.mailbox = procs->mailbox,
		.has_grace = procs->has_grace,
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
note_exit(struct task_procs *procs, pid_t pid, int status, const struct rusage *used)
{
	struct usage *usage = &procs->report.usage;

	usage->cpu += nanoseconds(used->ru_utime) + nanoseconds(used->ru_stime);
	usage->peak_rss = MAX(usage->peak_rss, (uint64_t)used->ru_maxrss * 1024);
	procs->most_faults = MAX(procs->most_faults, (uint64_t)(used->ru_minflt + used->ru_majflt));
	if (pid == procs->worker && !procs->reaped) {
		procs->reaped = true;
		procs->report.status = status;
	} else if (procs->had_sigterm ||
	    (procs->is_being_killed && status == W_EXITCODE(0, SIGKILL))) {
		usage->leftovers++;
	}
}

/* Returns whether any child is left. */
static bool
reap(struct task_procs *procs)
{
	struct rusage used;
	int status;
	pid_t pid;

	while ((pid = wait4(-1, &status, WNOHANG | __WALL, &used)) > 0)
		note_exit(procs, pid, status, &used);
	return pid == 0 || errno != ECHILD;
}

/* Which processes outside the worker's group get a signal. */
enum { TO_SESSION = 1, TO_DAEMONS = 2, TO_ALL = 4 };

struct delivery {
	int signal;
	unsigned to;
	pid_t group; /* has had it already */
	bool has_met_daemon;
};

/* Parents go first, or a nested scope would continue the keepers that a pause has just stopped. */
static void
deliver(void *context, const struct process *process)
{
	struct delivery *delivery = context;
	pid_t session = getsid(0);
	unsigned among = TO_ALL |
	    ((pid_t)process->stat[STAT_SESSION] == session ? TO_SESSION : 0U) |
	    (process->top_session != session ? TO_DAEMONS : 0U);

	delivery->has_met_daemon |= (among & TO_DAEMONS) != 0;
	if ((pid_t)process->stat[STAT_GROUP] != delivery->group && (delivery->to & among))
		process_signal(process->directory, delivery->signal);
}

/* The group's number is safe to signal only while a child, dead or alive, is in it. */
static bool
holds_group(const struct task_procs *procs)
{
	siginfo_t info;

	return !procs->reaped ||
	    waitid(P_PGID, (id_t)procs->worker, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == 0;
}

/* Returns whether the task has a daemon. */
static bool
signal_all(const struct task_procs *procs, int signal, unsigned to)
{
	struct delivery delivery = { .signal = signal, .to = to };

	if (to != TO_DAEMONS && holds_group(procs) && kill(-procs->worker, signal) == 0)
		delivery.group = procs->worker;
	tree_walk(procs->tree, &(struct visitor){ .on_process = deliver, .context = &delivery });
	return delivery.has_met_daemon;
}

/* SIGTERM skips another session under a live parent.  It may be a nested run, for that to stop. */
static void
terminate(struct task_procs *procs)
{
	reap(procs);
	if (procs->had_sigterm)
		return;
	procs->had_sigterm = true;
	procs->report.terminated = !procs->reaped;
	procs->daemons_had_sigterm =
	    signal_all(procs, SIGTERM, TO_SESSION | (procs->is_command ? TO_DAEMONS : 0));
	signal_all(procs, SIGCONT, TO_ALL);
}

void
task_procs_kill(struct task_procs *procs)
{
	reap(procs);
	procs->is_being_killed = true;
	if (procs->reaped)
		return;
	procs->report.killed = true;
	/*
	 * The group is usually the whole task, so wait for its SIGCHLD before searching for more.
	 */
	procs->poll_ms = kill(-procs->worker, SIGKILL) == 0 ? SWEEP_PATIENCE_MS : 0;
	/* This stands if the worker may not be signalled, and so is never reaped. */
	procs->report.status = W_EXITCODE(0, SIGKILL);
}

void
task_procs_obey(struct task_procs *procs, enum order_type order, bool has_returned)
{
	if (!procs->had_sigterm && !procs->is_being_killed && order >= ORDER_TERMINATE) {
		procs->report.had_returned = has_returned;
		procs->report.cut_short = reap(procs) && procs->reaped && procs->is_command &&
		    tree_has_child_in_session(procs->tree);
	}
	if (order == ORDER_TERMINATE)
		terminate(procs);
	else if (order == ORDER_KILL)
		task_procs_kill(procs);
	else
		signal_all(procs, order == ORDER_PAUSE ? SIGSTOP : SIGCONT, TO_ALL);
}

static bool
is_new_spawner(pid_t pid, void *context)
{
	struct task_procs *procs = context;

	if (procs->mailbox != NULL && pid == procs->mailbox->spawner && procs->reaped &&
	    !procs->report.killed)
		procs->report.spawner = pid;
	return pid == procs->report.spawner;
}

bool
task_procs_sweep(struct task_procs *procs)
{
	struct pollfd signals = { .fd = procs->signals, .events = POLLIN };

	procs->is_being_killed = true;
	while (reap(procs)) {
		if (!tree_kill_children(procs->tree, procs->worker, is_new_spawner, procs))
			return !reap(procs);
		poll(&signals, 1, SWEEP_PATIENCE_MS);
		procs->report.retiring |= process_told_to_end(procs->signals);
	}
	return true;
}

/* A command's background jobs get time to finish, and any task's processes get their grace. */
static bool
should_linger(const struct task_procs *procs)
{
	bool exited = procs->is_command && WIFEXITED(procs->report.status);

	return !procs->is_being_killed && (exited || procs->had_sigterm) &&
	    tree_has_child_in_session(procs->tree);
}

/* Nothing tells the keeper when a background job becomes a daemon, so it polls, ever less often. */
static const struct report *
linger(struct task_procs *procs)
{
	bool must_report = procs->poll_ms == 0 && !procs->had_sigterm;

	procs->poll_ms = MIN(procs->poll_ms * 2 + 1, LONGEST_POLL_MS);
	procs->report.type = REPORT_LINGERING;
	return must_report ? &procs->report : NULL;
}

/* A daemon may hold a lock file, so it gets SIGTERM first.  The scope orders the kill later. */
static const struct report *
stop_daemons(struct task_procs *procs)
{
	bool must_report = !procs->had_sigterm;

	if (must_report) {
		terminate(procs);
	} else if (!procs->daemons_had_sigterm) {
		signal_all(procs, SIGTERM, TO_DAEMONS);
	}
	procs->daemons_had_sigterm = true;
	procs->poll_ms = SWEEP_PATIENCE_MS;
	procs->report.type = REPORT_DISMISSED;
	return must_report ? &procs->report : NULL;
}

/*
 * The outcome waits for it, even past a timeout, or else the caller would have to.  It is
 * continued in case someone has stopped it, and gives up if the caller closes the run.
 */
static bool
is_spawner_busy(const struct task_procs *procs)
{
	siginfo_t info;

	return procs->mailbox != NULL && procs->reaped && !procs->report.killed &&
	    procs->mailbox->is_spawner_busy &&
	    waitid(P_PID, (id_t)procs->mailbox->spawner, &info, WEXITED | WNOHANG | WNOWAIT) == 0 &&
	    kill(procs->mailbox->spawner, SIGCONT) == 0;
}

const struct report *
task_procs_tend(struct task_procs *procs)
{
	if (reap(procs)) {
		if (!procs->reaped && !procs->is_being_killed)
			return NULL;
		if (is_spawner_busy(procs)) {
			procs->poll_ms = 1;
			return NULL;
		}
		if (should_linger(procs))
			return linger(procs);
		if (procs->is_command && procs->has_grace && !procs->is_being_killed)
			return stop_daemons(procs);
		if (!task_procs_sweep(procs))
			procs->report.retiring = true;
	}
	procs->worker = 0;
	procs->report.type = REPORT_DONE;
	return &procs->report;
}

bool
task_procs_is_due(const struct task_procs *procs)
{
	return procs->is_being_killed && (procs->reaped || procs->poll_ms == 0);
}

int
task_procs_patience(const struct task_procs *procs)
{
	return procs->poll_ms > 0 ? procs->poll_ms : -1;
}
