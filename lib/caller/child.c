#include "caller/child.h"

#include <poll.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/holes.h"
#include "base/hooks.h"
#include "base/kernel.h"
#include "base/process.h"
#include "base/sequence.h"
#include "proto/hello.h"

#define STARTUP_TIME (10 * SECOND)
#define NUDGE_INTERVAL (100 * MILLISECOND)

/* 0 once fd is readable. */
static int
await_readable(int fd, int nudge, int64_t until)
{
	struct pollfd event = { .fd = fd, .events = POLLIN };
	int64_t nudge_at = clock_now() + NUDGE_INTERVAL;

	for (;;) {
		int ready = poll(&event, 1, clock_timeout(MIN(until, nudge_at)));
		int64_t now = clock_now();

		if (ready == 1)
			return 0;
		if (ready == -1 && errno != EINTR)
			return -1;
		if (ready == 0 && now >= until)
			return fail(ETIMEDOUT);
		if (now < nudge_at)
			continue;
		if (nudge != -1)
			process_signal(nudge, SIGCONT);
		nudge_at = now + NUDGE_INTERVAL;
	}
}

int
child_await_message(int channel, int nudge)
{
	return await_readable(channel, nudge, clock_now() + STARTUP_TIME);
}

int
child_await_hello(int channel, int nudge, struct passed_fds *hello, size_t count)
{
	return child_await_message(channel, nudge) == 0 ? hello_receive(channel, hello, count) : -1;
}

pid_t
child_fork_blocked(void)
{
	sigset_t all, previous;
	pid_t pid;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &previous);
	if ((pid = fork()) != 0)
		pthread_sigmask(SIG_SETMASK, &previous, NULL);
	return pid;
}

/* A child that cannot plug its holes says so on channel, and ends. */
static pid_t
fork_and_plug(int channel)
{
	const weft_hooks *hooks = hooks_before_fork();
	struct layout layout;
	pid_t pid = -1;

	if (layout_open(&layout) == 0) {
		if ((pid = child_fork_blocked()) == 0 && layout_plug_holes(&layout) == -1)
			hello_fail(channel);
		layout_close(&layout);
	}
	hooks_after_fork(hooks, pid == 0);
	return pid;
}

/* The host may have reaped it already, so see that the number is still a child's. */
void
child_discard(pid_t pid)
{
	siginfo_t info;
	int error = errno;

	if (waitid(P_PID, (id_t)pid, &info, WEXITED | WNOHANG | WNOWAIT) == 0 || errno != ECHILD) {
		kill(pid, SIGKILL);
		TEMP_FAILURE_RETRY(waitpid(pid, NULL, 0));
	}
	errno = error;
}

/*
 * A keeper calls sigsetjmp.  At a thread's first such call ThreadSanitizer allocates, under a lock
 * that another thread may hold at the fork.  So the first is made here.
 */
static __attribute__((noinline)) void
rehearse_setjmp(void)
{
	sigjmp_buf unused;

	(void)sigsetjmp(unused, 0);
}

int
child_fork(int type, child_main *body, const void *context, struct passed_fds *hello, size_t count)
{
	struct random_table random_table = sequence_locate();
	int ends[2], self = fd_lift(process_own_pidfd());
	pid_t pid;

	if (self == -1 || fd_socket_pair(type, ends) == -1) {
		fd_close(&self);
		return -1;
	}
	rehearse_setjmp();
	if ((pid = fork_and_plug(ends[1])) == 0) {
		close(ends[0]);
		sequence_inherit(random_table);
		body(ends[1], self, context);
	}
	fd_close(&self);
	fd_close(&ends[1]);
	if (pid != -1 && child_await_hello(ends[0], -1, hello, count) == 0)
		return ends[0];
	if (pid != -1)
		child_discard(pid);
	fd_close(&ends[0]);
	return -1;
}

void
child_outwait(int fd, int pidfd)
{
	char byte;

	if (await_readable(fd, pidfd, NEVER) == -1)
		TEMP_FAILURE_RETRY(recv(fd, &byte, 1, 0));
}

void
child_reap(int pidfd)
{
	siginfo_t info;

	await_readable(pidfd, pidfd, NEVER);
	TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED));
}
