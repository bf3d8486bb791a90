#include "run/signals.h"

#include <err.h>
#include <signal.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "common/text.h"

static const int TAKEN[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP, SIGUSR1, SIGUSR2 };

static sigset_t taken;

void
signals_defer(void)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR1);
	sigaddset(&set, SIGUSR2);
	sigprocmask(SIG_BLOCK, &set, NULL);
}

int
signals_open(void)
{
	struct sigaction action;
	int fd;

	sigemptyset(&taken);
	for (size_t i = 0; i < LENGTH(TAKEN); i++)
		if (sigaction(TAKEN[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
			sigaddset(&taken, TAKEN[i]);
	if ((fd = signalfd(-1, &taken, SFD_NONBLOCK | SFD_CLOEXEC)) == -1)
		err(EXIT_TROUBLE, "signalfd");
	sigprocmask(SIG_BLOCK, &taken, NULL);
	/* These come as errors from write instead, so that the jobs can still be logged. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	return fd;
}

void
signals_add(int fd, int number)
{
	sigaddset(&taken, number);
	signalfd(fd, &taken, 0);
	sigprocmask(SIG_BLOCK, &taken, NULL);
}

int
signals_take(int fd)
{
	struct signalfd_siginfo info;

	return read(fd, &info, sizeof(info)) == sizeof(info) ? (int)info.ssi_signo : 0;
}

void
signals_yield_to(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	signal(number, SIG_DFL);
	raise(number);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
}
