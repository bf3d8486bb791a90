#include "broker/fatal.h"

#include <seccomp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/process.h"
#include "base/tree.h"

/* A name in there has its newlines escaped.  A line that is missing counts as all ones. */
static uint64_t
field(const char *status, const char *label, int base)
{
	const char *line = strstr(status, label);

	return line != NULL ? strtoull(line + strlen(label), NULL, base) : UINT64_MAX;
}

/* Unlike the kernel, the broker cannot force SIGSYS on a process that has prepared for it. */
static int
choose_signal(const char *status)
{
	uint64_t deaf = field(status, "\nSigBlk:", 16) | field(status, "\nSigIgn:", 16) |
	    field(status, "\nSigCgt:", 16);

	return deaf >> (SIGSYS - 1) & 1 ? SIGKILL : SIGSYS;
}

void
fatal_punish(const struct call *call, struct board *board)
{
	const struct seccomp_data *data = &call->notice.data;
	struct process thread;
	char status[4096];

	if (process_open(&thread, (pid_t)call->notice.pid) == -1)
		return;
	fd_read_text(thread.folder, "status", status, sizeof(status));
	if (call_is_waiting(call)) {
		/* The worker leads the group, which nobody can leave. */
		if (field(status, "\nTgid:", 10) == thread.stat[STAT_GROUP]) {
			atomic_store(&board->fatal_call,
			    data->arch == seccomp_arch_native() ? data->nr : -1);
			atomic_store(&board->has_killed_worker, true);
		}
		process_signal(thread.folder, choose_signal(status));
	}
	fd_close(&thread.folder);
}
