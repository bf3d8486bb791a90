#include "keeper/standby.h"

#include <errno.h>
#include <signal.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "worker/function.h"

static _Noreturn void
stand_by(const struct parent *parent, int socket)
{
	struct launch launch;
	struct passed_fds passed;

	/* After a failure it waits for the launch, so that the report is about the right task. */
	if (message_receive(socket, &launch, sizeof(launch), &passed, 0) <= 0) {
		const struct report report = { .type = REPORT_UNSTARTED, .status = errno };

		if (recv(socket, &launch, sizeof(launch), 0) > 0)
			report_send(parent->fds[KEEPER_CONTROL], &report, 0);
		_exit(0);
	}
	close(socket);
	/* It has at least the free numbers that the keeper had for the same descriptors. */
	for (size_t i = 0; i < launch.count; i++)
		launch.moves[i].fd = i < passed.count ? passed.fds[i] : -1;
	function_main(parent, &launch);
}

void
standby_prepare(struct standby *standby, const struct parent *parent)
{
	int ends[2];
	pid_t pid;

	if (standby->is_wanted && !parent->image->placement.is_crowded &&
	    fd_socket_pair(SOCK_SEQPACKET, ends) == 0) {
		if ((pid = fork()) == 0) {
			close(ends[0]);
			stand_by(parent, ends[1]);
		}
		close(ends[1]);
		standby->socket = ends[0];
		if (pid != -1)
			standby->pid = pid;
		else
			close(ends[0]);
	}
	standby->idle_since = clock_now();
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

pid_t
standby_launch(struct standby *standby, const struct launch *launch)
{
	pid_t worker = standby->pid;

	standby->is_wanted = launch->type == ORDER_FUNCTION && !launch->has_new_pipes &&
	    clock_now() - standby->idle_since < STANDBY_PATIENCE_MS * MILLISECOND;
	if (worker == 0 || !standby->is_wanted || send_launch(standby->socket, launch) == -1) {
		standby_dismiss(standby);
		return 0;
	}
	close(standby->socket);
	standby->pid = 0;
	return worker;
}

void
standby_dismiss(struct standby *standby)
{
	if (standby->pid == 0)
		return;
	close(standby->socket);
	kill(standby->pid, SIGKILL);
	TEMP_FAILURE_RETRY(waitpid(standby->pid, NULL, 0));
	standby->pid = 0;
}
