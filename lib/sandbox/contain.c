#include "sandbox/contain.h"

#include <fcntl.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/calls.h"
#include "sandbox/confine.h"

static int
map_to_itself(const char *path, unsigned id)
{
	char line[32];

	snprintf(line, sizeof(line), "%u %u 1", id, id);
	return fd_write_text(AT_FDCWD, path, line);
}

/* Without privilege, the kernel insists that a new /proc keep access times as the old one does. */
static unsigned long
flags_for_times(const struct statvfs *old)
{
	unsigned long flags = old->f_flag & ST_NODIRATIME ? MS_NODIRATIME : 0;

	if (old->f_flag & ST_NOATIME)
		return flags | MS_NOATIME;
	return flags | (old->f_flag & ST_RELATIME ? MS_RELATIME : MS_STRICTATIME);
}

/* The old /proc is made a slave mount first, or the new one would appear for the caller too. */
static int
mount_proc(void)
{
	struct statvfs old;

	if (statvfs("/proc", &old) == -1 ||
	    mount(NULL, "/proc", NULL, MS_REC | MS_SLAVE, NULL) == -1)
		return -1;
	return mount("proc", "/proc", "proc",
	    MS_NOSUID | MS_NODEV | MS_NOEXEC | flags_for_times(&old), NULL);
}

/* A new user namespace comes with every capability, and functions would inherit them. */
static int
set_up_unprivileged(uid_t user, gid_t group, bool keeps_capabilities)
{
	if (fd_write_text(AT_FDCWD, "/proc/self/setgroups", "deny") == -1 ||
	    map_to_itself("/proc/self/uid_map", user) == -1 ||
	    map_to_itself("/proc/self/gid_map", group) == -1 || mount_proc() == -1)
		return -1;
	return keeps_capabilities ? 0 : confine_drop_capabilities();
}

/* unshare and fork would work only once: without privilege, the parent could not get back out. */
static pid_t
clone_first_process(unsigned long flags)
{
	unsigned long words[2] = { 0 };

	words[CLONE_FLAGS_ARGUMENT] = CLONE_NEWPID | CLONE_NEWNS | flags;
	return (pid_t)syscall(SYS_clone, words[0], words[1], NULL, NULL, NULL);
}

static pid_t
fork_contained(unsigned long exit_signal, bool keeps_capabilities, int *error)
{
	uid_t user = geteuid();
	gid_t group = getegid();
	pid_t pid = clone_first_process(exit_signal);
	bool is_privileged = pid != -1 || errno != EPERM;

	if (!is_privileged)
		pid = clone_first_process(CLONE_NEWUSER | exit_signal);
	*error = 0;
	if (pid == 0 &&
	    (is_privileged ? mount_proc() : set_up_unprivileged(user, group, keeps_capabilities)) ==
	        -1)
		*error = errno;
	return pid;
}

pid_t
contain_fork(bool keeps_capabilities, int *error)
{
	return fork_contained(SIGCHLD, keeps_capabilities, error);
}

/* Returns an errno or 0.  The child sends no SIGCHLD, so a host neither sees nor reaps it. */
static int
try_out(void)
{
	int error, status;
	pid_t pid = fork_contained(0, false, &error);

	if (pid == 0)
		_exit(error);
	if (pid == -1 || TEMP_FAILURE_RETRY(waitpid(pid, &status, __WALL)) == -1)
		return errno;
	return WIFEXITED(status) ? WEXITSTATUS(status) : ENOTSUP;
}

int
contain_check(void)
{
	sigset_t all, previous;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	error = try_out();
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	if (error == EAGAIN || error == ENOMEM || error == EMFILE || error == ENFILE)
		return fail(error);
	return error == 0 ? 0 : fail(ENOTSUP);
}
