#include "base/slice.h"

#include <errno.h>
#include <sched.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* struct sched_attr, which the kernel's header and glibc's cannot both be asked for. */
struct attributes {
	uint32_t size, policy;
	uint64_t flags;
	int32_t nice;
	uint32_t priority;
	uint64_t slice, deadline, period;
};

enum { RESET_ON_FORK = 1 };

/* The reset would also cost children any other policy, or a priority above the usual. */
void
slice_shorten(void)
{
	struct attributes now = { 0 };

	if (syscall(SYS_sched_getattr, 0, &now, sizeof(now), 0) == -1 ||
	    now.policy != SCHED_OTHER || now.nice < 0)
		return;
	now.flags = RESET_ON_FORK;
	now.slice = 100 * MICROSECOND;
	syscall(SYS_sched_setattr, 0, &now, 0);
}

bool
slice_is_safe(void)
{
	pid_t child;
	int status;

	if (prctl(PR_GET_SECCOMP) == 0)
		return true;
	if ((child = (pid_t)syscall(SYS_clone, 0, 0, 0, 0, 0)) ==
	    0) { /* no fork handler, no SIGCHLD */
		prctl(PR_SET_DUMPABLE, 0);
		slice_shorten();
		_exit(0);
	}
	return child != -1 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WALL)) == child &&
	    status == 0;
}
