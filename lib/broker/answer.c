/*
 * The kernel does not say why a call was held up, so the broker first runs the allow-list on it.
 *
 * A call that the broker lets through is made without asking the filter again.  So it may let
 * through only what the list allows, or what is harmless by its registers alone.  It must never
 * decide that from the task's memory, which can change before the kernel reads it.
 */
#include "broker/answer.h"

#include <errno.h>
#include <fcntl.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "broker/attributes.h"
#include "broker/predict.h"
#include "broker/refusals.h"
#include "broker/subgroup.h"
#include "broker/terminal_settings.h"
#include "sandbox/filter.h"

static const struct seccomp_notif_resp let_through = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };

static struct seccomp_notif_resp
failure(int error)
{
	return (struct seccomp_notif_resp){ .error = -error };
}

static struct seccomp_notif_resp
result(int value)
{
	return value == -1 ? failure(errno) : (struct seccomp_notif_resp){ .val = value };
}

/*
 * The kernel could kill for a forbidden call, but would not say for which.  The broker cannot force
 * SIGSYS on a process that handles it, so it sends SIGKILL unless /proc shows that SIGSYS will do.
 */
static void
kill_offender(const struct call *call)
{
	const struct seccomp_data *data = &call->notice.data;
	struct broker_state *shared = call->context->shared;
	int signal = call_has_default_action(call, SIGSYS) ? SIGSYS : SIGKILL;
	bool is_worker = call_is_from_worker(call);

	if (!call_is_waiting(call))
		return;
	if (is_worker) {
		atomic_store(
		    &shared->fatal_call, data->arch == seccomp_arch_native() ? data->nr : -1);
		atomic_store(&shared->has_killed_worker, true);
	}
	kill((pid_t)call->notice.pid, signal);
}

/* The line has an ID for each PID namespace, and the last is the one that the thread knows. */
static bool
ends_with(const char *line, pid_t id)
{
	const char *last = line != NULL ? memrchr(line, '\t', strcspn(line, "\n")) : NULL;

	return last != NULL && strtol(last, NULL, 10) == id;
}

/*
 * libc names a thread by its ID even to set its own affinity, and a filter cannot tell that from a
 * stranger's.  Only the IDs of the thread and its process cannot be reused while the call waits.
 */
static bool
sets_own_affinity(const struct call *call)
{
	pid_t id = (pid_t)call->notice.data.args[0];
	struct procfs_text text;
	const char *status = call_read_status(call, &text);
	bool is_own = ends_with(procfs_line(status, "NSpid:"), id) ||
	    ends_with(procfs_line(status, "NStgid:"), id);

	procfs_release(&text);
	return is_own;
}

/* tmpfile(3) ignores TMPDIR, and opens /tmp.  If the task cannot be read, the flags have to do. */
static bool
is_tmpfile(const struct call *call)
{
	struct name name;

	if (((unsigned)call_value(call, 0) & ~(unsigned)O_CLOEXEC) != (O_RDWR | O_TMPFILE | O_EXCL))
		return false;
	return call_read_name(call, 0, &name) == 0 ? strcmp(name.path, P_tmpdir) == 0 :
	                                             errno == EPERM;
}

/* Returns the task's number for a new file without a name.  Many containers lack O_TMPFILE. */
static int
give_tmpfile(const struct call *call, int directory)
{
	struct seccomp_notif_addfd added = {
		.id = call->notice.id,
		.newfd_flags = (uint32_t)call_value(call, 0) & O_CLOEXEC,
	};
	int fd, number = -1;
	char name[24];

	snprintf(name, sizeof(name), "%jx", (uintmax_t)call->notice.id);
	if ((fd = openat(directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0600)) == -1)
		return -1;
	added.srcfd = (uint32_t)fd;
	if (unlinkat(directory, name, 0) == 0)
		number = ioctl(call->context->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &added);
	fd_close(&fd);
	return number;
}

/* For a call that Landlock will decide. */
static struct seccomp_notif_resp
observe(const struct call *call)
{
	struct call_context *context = call->context;
	struct name name;
	struct file file;

	if (call->held->kind == HELD_OPEN && context->tmp != -1 && is_tmpfile(call))
		return result(give_tmpfile(call, context->tmp));
	if (call->held->kind == HELD_LINK && call_read_name(call, 0, &name) == 0 &&
	    rights_examine(&context->rights, &file, call_open(call, &name)) == 0) {
		rights_note_link(&context->rights, &file);
		fd_close(&file.fd);
	}
	if (context->refusals.control != -1)
		predict_refusal(call);
	return let_through;
}

static const struct held_request *
request_for_terminal(const struct call *call)
{
	const struct seccomp_data *data = &call->notice.data;

	return data->nr == SYS_ioctl && *call->context->terminal != '\0' ?
	    held_find_request((unsigned)data->args[1]) :
	    NULL;
}

struct seccomp_notif_resp
answer_task(struct call *call)
{
	uint32_t verdict = filter_run(call->context->allow_list, &call->notice.data);
	bool is_error = (verdict & SECCOMP_RET_ACTION_FULL) == SECCOMP_RET_ERRNO;
	const struct held_request *request = request_for_terminal(call);

	if (verdict != SECCOMP_RET_ALLOW && !is_error) {
		refusals_note_call(call);
		kill_offender(call);
		return failure(EPERM);
	}
	if (request != NULL)
		return result(terminal_settings_change(call, request));
	call->held = held_find(call->notice.data.nr);
	if (call->held != NULL && call->held->kind < HELD_LINK)
		return result(attributes_change(call));
	if (call->held != NULL && !is_error)
		return observe(call);
	if (call->notice.data.nr == SYS_setpgid && !is_error) {
		subgroup_begin(call);
		return result(0);
	}
	if (call->notice.data.nr == SYS_kill)
		return subgroup_signal(call) ? result(0) : let_through;
	if (call->notice.data.nr == SYS_sched_setaffinity && sets_own_affinity(call))
		return let_through;
	if (is_error && (verdict & SECCOMP_RET_DATA) != EPERM)
		return failure((int)(verdict & SECCOMP_RET_DATA));
	/* The list refuses it, or allows it only for the keeper's sake. */
	refusals_note_call(call);
	return failure(EPERM);
}
