/* One pair of sockets serves each standby in turn: a new pair costs a tenth as much as a fork. */
#include "keeper/standby.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "keeper/value_file.h"
#include "worker/function.h"
#include "worker/worker.h"

enum { KEEPERS_END = KEEPER_LAUNCHES, WORKERS_END };
enum { LULL_MS = 1, LONGEST_WAIT_MS = 5000 /* after which it is not worth its page tables */ };

/* A failure waits for the launch, so that its report is about the right task. */
static _Noreturn void
fail_next_task(const struct parent *parent)
{
	const struct report report = { .type = REPORT_UNSTARTED, .status = errno };
	char byte;

	if (recv(parent->fds[WORKERS_END], &byte, 1, 0) > 0)
		report_send(parent->fds[KEEPER_CONTROL], &report, 0);
	_exit(EXIT_FAILURE);
}

/* A signal that stayed pending here would strike a task that it was not meant for. */
static _Noreturn void
stand_by(const struct parent *parent)
{
	struct launch launch;
	struct passed_fds passed;

	if (worker_tie(parent) == -1 || worker_unblock_signals() == -1 ||
	    message_receive(parent->fds[WORKERS_END], &launch, sizeof(launch), &passed, 0) <= 0)
		fail_next_task(parent);
	launch.is_tied = true;
	/* It has at least the free numbers that the keeper had for the same descriptors. */
	for (size_t i = 0; i < launch.count; i++)
		launch.moves[i].fd = i < passed.count ? passed.fds[i] : -1;
	function_main(parent, &launch);
}

static void
fork_standby(struct standby *standby, struct parent *parent)
{
	int *ends = &parent->fds[KEEPER_LAUNCHES];
	pid_t pid;

	standby->is_due = false;
	if (ends[0] == -1 && fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
		return;
	value_file_open(parent);
	if ((pid = fork()) == 0)
		stand_by(parent);
	if (pid != -1)
		standby->pid = pid;
}

/* On the scope's CPU the fork would hold up the outcome, so it waits if the next task can. */
void
standby_prepare(struct standby *standby, struct parent *parent)
{
	standby->is_due = standby->is_wanted;
	if (standby->is_due && standby->is_brisk)
		fork_standby(standby, parent);
	standby->idle_since = clock_now();
}

int
standby_patience(const struct standby *standby)
{
	if (standby->is_due)
		return LULL_MS;
	return standby->pid != 0 ? LONGEST_WAIT_MS : -1;
}

void
standby_on_quiet(struct standby *standby, struct parent *parent)
{
	if (standby->is_due)
		fork_standby(standby, parent);
	else
		standby_dismiss(standby);
}

static int
send_launch(int socket, const struct launch *launch)
{
	size_t size = offsetof(struct launch, moves) + launch->count * sizeof(*launch->moves);
	struct passed_fds passed;

	passed.count = 0;
	for (size_t i = 0; i < launch->count; i++)
		passed_fds_add(&passed, launch->moves[i].fd);
	return message_send(socket, launch, size, &passed, MSG_DONTWAIT) == -1 ? -1 : 0;
}

/* Someone may have killed or stopped it. */
static bool
is_waiting(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(P_PID, (id_t)pid, &info, WEXITED | WSTOPPED | WNOHANG | WNOWAIT) == 0 &&
	    info.si_pid == 0;
}

pid_t
standby_launch(struct standby *standby, const struct parent *parent, const struct launch *launch)
{
	bool would_do = launch->type == ORDER_FUNCTION && !launch->has_new_pipes;
	pid_t worker = standby->pid;

	/* In a crowd no CPU idles, and a standby would only spoil the caches. */
	standby->is_wanted = would_do && !launch->is_crowded;
	standby->is_brisk = clock_now() - standby->idle_since < LULL_MS * MILLISECOND;
	standby->is_due = false;
	if (worker == 0 || !would_do || !is_waiting(worker) ||
	    send_launch(parent->fds[KEEPERS_END], launch) == -1) {
		standby_dismiss(standby);
		return 0;
	}
	standby->pid = 0;
	return worker;
}

void
standby_discard_launch(struct parent *parent)
{
	fd_close_all(&parent->fds[KEEPER_LAUNCHES], 2);
}

void
standby_dismiss(struct standby *standby)
{
	if (standby->pid == 0)
		return;
	kill(standby->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(standby->pid, NULL, 0));
	standby->pid = 0;
}
