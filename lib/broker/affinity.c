/* Neither number can pass to a stranger while the thread lives.  That of another thread could. */
#include "broker/affinity.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/fd.h"

/* The line has a number for each PID namespace, and the last is the one that the thread knows. */
static bool
ends_with(const char *status, const char *label, pid_t id)
{
	const char *line = strstr(status, label);
	const char *end = line != NULL ? strchr(line + 1, '\n') : NULL;
	const char *last = end != NULL ? memrchr(line, '\t', (size_t)(end - line)) : NULL;

	return last != NULL && strtol(last, NULL, 10) == id;
}

bool
affinity_is_own(const struct call *call)
{
	pid_t id = (pid_t)call->notice.data.args[0];
	char path[32], status[4096];

	if (call->notice.data.nr != SYS_sched_setaffinity)
		return false;
	snprintf(path, sizeof(path), "/proc/%u/status", call->notice.pid);
	return fd_read_text(AT_FDCWD, path, status, sizeof(status)) > 0 &&
	    (ends_with(status, "\nNSpid:", id) || ends_with(status, "\nNStgid:", id));
}
