/* Neither number can pass to a stranger while the thread lives.  That of another thread could. */
#include "broker/affinity.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/procfs.h"

/* The line has a number for each PID namespace, and the last is the one that the thread knows. */
static bool
ends_with(const char *line, pid_t id)
{
	const char *last = line != NULL ? memrchr(line, '\t', strcspn(line, "\n")) : NULL;

	return last != NULL && strtol(last, NULL, 10) == id;
}

bool
affinity_is_own(const struct call *call)
{
	pid_t id = (pid_t)call->notice.data.args[0];
	struct procfs_text text;
	const char *status;
	char path[32];
	bool is_own;

	if (call->notice.data.nr != SYS_sched_setaffinity)
		return false;
	snprintf(path, sizeof(path), "/proc/%u/status", call->notice.pid);
	status = procfs_read(&text, AT_FDCWD, path);
	is_own = ends_with(procfs_line(status, "NSpid:"), id) ||
	    ends_with(procfs_line(status, "NStgid:"), id);
	procfs_release(&text);
	return is_own;
}
