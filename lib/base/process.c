#include "base/process.h"

#include <fcntl.h>
#include <sched.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/clock.h"

enum { RESET_ON_FORK = 1 };

int
process_pidfd(pid_t pid)
{
	return (int)syscall(SYS_pidfd_open, pid, 0);
}

int
process_own_pidfd(void)
{
	return process_pidfd(getpid());
}

int
process_signal(int pidfd, int signal)
{
	return (int)syscall(SYS_pidfd_send_signal, pidfd, signal, NULL, 0);
}

int
process_signal_fd(void)
{
	sigset_t all;

	sigfillset(&all);
	return signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool
ends_process(const struct signalfd_siginfo *info)
{
	switch (info->ssi_signo) {
	case SIGCHLD:
	case SIGCONT:
	case SIGTSTP:
	case SIGTTIN:
	case SIGTTOU:
	case SIGURG:
	case SIGUSR1: /* someone who picks processes by name means these for the caller */
	case SIGUSR2:
	case SIGWINCH:
		return false;
	default:
		/* The SIGPIPE of a failed write seems to come from the writer itself. */
		return info->ssi_pid != (unsigned)getpid();
	}
}

bool
process_told_to_end(int signal_fd)
{
	struct signalfd_siginfo signals[4];
	bool told = false;
	ssize_t size;

	do {
		size = read(signal_fd, signals, sizeof(signals));
		for (ssize_t i = 0; i < size / (ssize_t)sizeof(*signals); i++)
			told |= ends_process(&signals[i]);
	} while (size == sizeof(signals));
	return told;
}

int
process_signal_on_io(int fd, int signal)
{
	return fcntl(fd, F_SETSIG, signal) == -1 ? -1 : fcntl(fd, F_SETFL, O_ASYNC);
}

void
process_shorten_slice(void)
{
	/* This is struct sched_attr, whose header clashes with glibc's. */
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t slice, deadline, period;
	} now = { 0 };

	/* The reset would also cost children any other policy, or a priority above the usual. */
	if (syscall(SYS_sched_getattr, 0, &now, sizeof(now), 0) == -1 ||
	    now.policy != SCHED_OTHER || now.nice < 0)
		return;
	now.flags = RESET_ON_FORK;
	now.slice = 100 * MICROSECOND;
	syscall(SYS_sched_setattr, 0, &now, 0);
}
