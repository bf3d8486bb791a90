/*
 * A member has to be known even when its parent has died, so the mark must be something that the
 * kernel passes on to children.  It is the soft limit on file locks, which Linux keeps but has not
 * enforced since version 2.4.  A task that forges it can only choose among its own processes.
 */
#include "broker/subgroup.h"

#include <dirent.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/tree.h"

static rlim_t
mark_of(pid_t pid)
{
	struct rlimit limit = { 0 };

	prlimit(pid, RLIMIT_LOCKS, NULL, &limit);
	return limit.rlim_cur;
}

void
subgroup_begin(const struct call *call)
{
	pid_t thread = (pid_t)call->notice.pid;
	struct rlimit limit;

	if (call_is_from_worker(call) || prlimit(thread, RLIMIT_LOCKS, NULL, &limit) == -1 ||
	    !call_is_waiting(call))
		return;
	limit.rlim_cur = (rlim_t)thread;
	prlimit(thread, RLIMIT_LOCKS, &limit, NULL);
}

static void
signal_if_in(pid_t pid, pid_t group, int signal)
{
	struct process process;

	if (process_open(&process, pid) == -1)
		return;
	if ((pid_t)process.stat[STAT_GROUP] == group)
		process_signal(process.directory, signal);
	fd_close(&process.directory);
}

/* Returns the sender's process.  A walk down the tree could miss the children of a dying one. */
static pid_t
signal_all_but_sender(const struct call *call, pid_t group, rlim_t mark, int signal)
{
	DIR *processes = opendir("/proc");
	const struct dirent *entry;
	pid_t sender = 0;

	while (processes != NULL && (entry = readdir(processes)) != NULL) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid <= 0 || getpgid(pid) != group || mark_of(pid) != mark)
			continue;
		if (tgkill(pid, (pid_t)call->notice.pid, 0) == 0)
			sender = pid;
		else
			signal_if_in(pid, group, signal);
	}
	if (processes != NULL)
		closedir(processes);
	return sender;
}

bool
subgroup_signal(const struct call *call)
{
	pid_t thread = (pid_t)call->notice.pid, group = getpgid(thread), sender;
	int signal = (int)call->notice.data.args[1];
	rlim_t mark = mark_of(thread);
	bool has_handler;

	if (mark == mark_of(0) || signal <= 0 || signal >= NSIG || !call_is_waiting(call) ||
	    (sender = signal_all_but_sender(call, group, mark, signal)) == 0)
		return false;
	/* Before Linux 5.19 a handler would restart the call for ever, so answer first for one. */
	if (!(has_handler = !call_has_default_action(call, signal)))
		signal_if_in(sender, group, signal);
	call_answer(call, (struct seccomp_notif_resp){ 0 });
	if (has_handler)
		signal_if_in(sender, group, signal);
	return true;
}
