/*
 * Runs in the caller, which may be under a seccomp filter that kills it for an unexpected call, as
 * systemd's do.  Under any filter, a child therefore tries the calls first.  It has to be a real
 * fork: before Linux 5.16, such a death takes along every process that shares its memory.
 */
#include "sandbox/probe.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/kernel.h"
#include "base/process.h"
#include "base/procfs.h"
#include "base/tree.h"
#include "sandbox/calls.h"
#include "sandbox/confine.h"
#include "sandbox/contain.h"
#include "sandbox/filter.h"
#include "sandbox/ruleset.h"

#define UNDER_SYSTEMD(calls) "; under systemd, add " calls " to SystemCallFilter="

struct trial {
	void (*make_calls)(void);
	uint64_t filters_at_pass; /* filters are never removed, so the same count is the same set */
};

static void
call_seccomp(void)
{
	filter_is_available();
}

static void
call_landlock(void)
{
	ruleset_abi();
	syscall(SYS_landlock_add_rule, -1, 0, NULL, 0);
	ruleset_enforce(-1);
}

/* capset allocates, and a lack of memory must not be blamed on the filter. */
static void
call_capset(void)
{
	if (confine_drop_capabilities() == -1)
		_exit(errno == ENOMEM ? ENOMEM : ENOTSUP);
}

static void
call_containment(void)
{
	contain_check();
}

static _Thread_local struct trial seccomp = { call_seccomp, 0 }, landlock = { call_landlock, 0 },
                                  capset = { call_capset, 0 },
                                  containment = { call_containment, 0 };

static bool
is_filtered(void)
{
	return prctl(PR_GET_SECCOMP) > 0;
}

/* The child sends no SIGCHLD, so a host neither sees nor reaps it.  Nor does it leave a core. */
static int
call_in_child(void (*make_calls)(void))
{
	pid_t child = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
	int status;

	if (child == 0) {
		if (setrlimit(RLIMIT_CORE, &(struct rlimit){ 1, 1 }) == -1)
			prctl(PR_SET_DUMPABLE, 0);
		make_calls();
		_exit(0);
	}
	if (child == -1 || TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == -1)
		return -1;
	return status == 0 ? 0 : fail(WIFEXITED(status) ? WEXITSTATUS(status) : ENOTSUP);
}

/* Fails with ENOTSUP if the calls killed the child, or with the error that it exited with. */
static int
check_harmless(struct trial *trial)
{
	sigset_t all, previous;
	uint64_t filters;
	int result;

	if (!is_filtered())
		return 0;
	filters = procfs_read_value(AT_FDCWD, "/proc/thread-self/status", "Seccomp_filters:");
	if (filters != 0 && filters == trial->filters_at_pass)
		return 0;
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	if ((result = call_in_child(trial->make_calls)) == 0)
		trial->filters_at_pass = filters;
	pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return result;
}

bool
probe_is_harmless(void (*make_calls)(void))
{
	return check_harmless(&(struct trial){ make_calls, 0 }) == 0;
}

static int
lacks(const char **missing, const char *phrase)
{
	*missing = phrase;
	return fail(ENOTSUP);
}

static int
probe_seccomp(const char **missing)
{
	int result;

	if (!PROCESSOR_IS_SUPPORTED)
		return lacks(missing, "the seccomp filter supports only x86-64 and arm64");
	if ((result = check_harmless(&seccomp)) == -1 && errno != ENOTSUP)
		return -1;
	if (result == 0 && filter_is_available())
		return 0;
	if (is_filtered())
		return lacks(missing,
		    "an outer filter forbids the seccomp system call" UNDER_SYSTEMD("seccomp"));
	return lacks(missing, "the kernel has no seccomp filters; it needs CONFIG_SECCOMP_FILTER");
}

static int
probe_landlock(const char **missing)
{
	int result = check_harmless(&landlock);

	if (result == -1 && errno != ENOTSUP)
		return -1;
	if (result == 0 && ruleset_abi() > 0)
		return 0;
	if (result == 0 && errno == EOPNOTSUPP)
		return lacks(missing,
		    "Landlock is turned off; boot with lsm=landlock, "
		    "followed by the list in /sys/kernel/security/lsm");
	if (result == 0 && errno == ENOSYS)
		return lacks(missing,
		    "Landlock is absent; it needs Linux 5.13 with CONFIG_SECURITY_LANDLOCK, "
		    "and in a container a seccomp profile that allows it");
	return lacks(missing,
	    "an outer filter forbids Landlock" UNDER_SYSTEMD(
	        "landlock_create_ruleset, landlock_add_rule and landlock_restrict_self"));
}

int
probe_sandbox(const char **missing)
{
	if (probe_seccomp(missing) == -1 || probe_landlock(missing) == -1)
		return -1;
	if (check_harmless(&capset) == 0)
		return 0;
	if (errno != ENOTSUP)
		return -1;
	return lacks(
	    missing, "an outer filter forbids giving up capabilities" UNDER_SYSTEMD("capset"));
}

int
probe_containment(const char **missing)
{
	if (check_harmless(&containment) == 0 && contain_check() == 0)
		return 0;
	if (errno != ENOTSUP)
		return -1;
	if (procfs_read_value(
	        AT_FDCWD, "/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "") != 0)
		return lacks(missing,
		    "PID namespaces are not available, since AppArmor restricts user namespaces; give this program a profile that allows userns, or set sysctl "
		    "kernel.apparmor_restrict_unprivileged_userns=0");
	return lacks(missing,
	    "PID namespaces with a /proc of their own are not available; they need CAP_SYS_ADMIN "
	    "or user namespaces (sysctl user.max_user_namespaces and kernel.unprivileged_userns_clone), and no filter against mount "
	    "or capset");
}

const char *
probe_basics(void)
{
	int fd = process_own_pidfd();

	if (fd == -1 && errno == ENOSYS)
		return "the system has no pidfds; they need Linux 5.10, and gVisor and older versions of Valgrind lack them";
	fd_close(&fd);
	if ((tree_check() == -1 || (fd = tree_open()) == -1) && errno == ENOSYS)
		return "/proc is missing, belongs to another PID namespace, or does not list children; that needs CONFIG_PROC_CHILDREN";
	fd_close(&fd);
	return NULL;
}

int
weft_probe(weft_feature feature)
{
	const char *missing;

	switch (feature) {
	case WEFT_FEATURE_SECCOMP:
		return probe_seccomp(&missing) == 0;
	case WEFT_FEATURE_LANDLOCK:
		return probe_landlock(&missing) == 0 ? ruleset_abi() : 0;
	case WEFT_FEATURE_CONTAINMENT:
		return probe_containment(&missing) == 0;
	case WEFT_FEATURE_INSPECTION: /* from 2 on, not even a parent may read a process */
		return procfs_read_value(AT_FDCWD, "/proc/sys/kernel/yama/ptrace_scope", "") < 2;
	}
	errno = EINVAL;
	return 0;
}
