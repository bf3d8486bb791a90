#include "worker/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/fd.h"

static int
control(const struct settings *settings, unsigned long request, const void *argument)
{
	int fd = open(settings->terminal, O_RDWR | O_NOCTTY | O_CLOEXEC);
	int result = fd != -1 ? ioctl(fd, request, argument) : -1;

	fd_close(&fd);
	return result;
}

/* With a null argument, not even root can take a terminal away from another session. */
int
terminal_adopt(const struct settings *settings)
{
	return has_terminal(settings) ? control(settings, TIOCSCTTY, NULL) : 0;
}

/* The worker is in the background until then, so SIGTTOU would stop it.  It unblocks all later. */
int
terminal_take_foreground(const struct settings *settings)
{
	sigset_t all;

	if (!has_terminal(settings))
		return 0;
	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	return control(settings, TIOCSPGRP, &(pid_t){ getpid() });
}
