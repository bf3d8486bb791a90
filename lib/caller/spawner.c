#include "caller/spawner.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/error.h"
#include "base/process.h"
#include "caller/child.h"
#include "scope/spawner.h"

/* A dying process closes its descriptors one by one. */
enum { DEATH_PATIENCE_MS = 100 };

static void
become_spawner(int requests, int caller, const void *unused)
{
	(void)unused;
	spawner_main(requests, caller);
}

weft_spawner *
weft_spawner_new(void)
{
	weft_spawner *spawner = malloc(sizeof(*spawner));
	struct passed_fds hello;

	if (spawner == NULL)
		return NULL;
	*spawner = (weft_spawner){
		.references = 1,
		.owner = getpid(),
		.users = { getuid(), geteuid() },
		.groups = { getgid(), getegid() },
	};
	if ((spawner->requests = child_fork(SOCK_SEQPACKET, become_spawner, NULL, &hello, 1)) ==
	    -1) {
		free(spawner);
		return NULL;
	}
	spawner->pidfd = hello.fds[HELLO_PIDFD];
	return spawner;
}

weft_spawner *
spawner_hold(weft_spawner *spawner)
{
	if (spawner != NULL)
		atomic_fetch_add(&spawner->references, 1);
	return spawner;
}

void
weft_spawner_free(weft_spawner *spawner)
{
	int error = errno;

	if (spawner == NULL || atomic_fetch_sub(&spawner->references, 1) > 1)
		return;
	if (spawner->owner == getpid()) {
		shutdown(spawner->requests, SHUT_RDWR);
		fd_close(&spawner->requests);
		child_reap(spawner->pidfd);
	}
	fd_close(&spawner->requests);
	fd_close(&spawner->pidfd);
	free(spawner);
	errno = error;
}

static int
send_with(int socket, const void *data, size_t size, int fd)
{
	const struct passed_fds passed = { .count = 1, .fds = { fd } };

	return message_send(socket, data, size, &passed, 0) == -1 ? -1 : 0;
}

static int
hand_over(int channel, enum handover_role role, int fd)
{
	const struct handover handover = { role, fd };

	return send_with(channel, &handover, sizeof(handover), fd);
}

static int
hand_over_new(int channel, enum handover_role role, int fd)
{
	int result = fd != -1 ? hand_over(channel, role, fd) : -1;

	fd_close(&fd);
	return result;
}

static bool
is_inherited_output(const struct settings *settings, int fd)
{
	return route_may_inherit(settings->routes[fd - STDOUT_FILENO]) && fcntl(fd, F_GETFD) != -1;
}

static int
send_request(int channel, const weft_run *run, const struct settings *settings, int ruleset)
{
	bool out = is_inherited_output(settings, STDOUT_FILENO);
	bool err = is_inherited_output(settings, STDERR_FILENO);
	const struct request request = {
		*settings,
		(size_t)(2 + (ruleset != -1) + out + err + (run->signal != NULL)) + run->kept.count,
	};

	if (message_send(channel, &request, sizeof(request), NULL, 0) == -1 ||
	    hand_over_new(channel, HANDOVER_CALLER, process_own_pidfd()) == -1 ||
	    hand_over_new(channel, HANDOVER_DIRECTORY,
	        open("/proc/thread-self/cwd", O_PATH | O_CLOEXEC)) == -1 ||
	    (ruleset != -1 && hand_over(channel, HANDOVER_RULESET, ruleset) == -1) ||
	    (out && hand_over(channel, HANDOVER_KEPT, STDOUT_FILENO) == -1) ||
	    (err && hand_over(channel, HANDOVER_KEPT, STDERR_FILENO) == -1) ||
	    (run->signal != NULL && hand_over(channel, HANDOVER_SIGNAL, run->signal->fd) == -1))
		return -1;
	for (size_t i = 0; i < run->kept.count; i++)
		if (hand_over(channel, HANDOVER_KEPT, run->kept.fds[i]) == -1)
			return -1;
	return 0;
}

/* A daemon that has given up root must not get it back through its tasks. */
static bool
is_same_user(const weft_spawner *spawner)
{
	return spawner->users[0] == getuid() && spawner->users[1] == geteuid() &&
	    spawner->groups[0] == getgid() && spawner->groups[1] == getegid();
}

static int
explain_failure(const weft_spawner *spawner)
{
	struct pollfd hangup = { .fd = spawner->requests };
	int error = errno;

	if (error != EPIPE && error != ECONNRESET)
		return -1;
	if (TEMP_FAILURE_RETRY(poll(&hangup, 1, DEATH_PATIENCE_MS)) == 1)
		return fail(EOWNERDEAD);
	return fail(EPIPE);
}

int
spawner_fork_scope(
    const weft_run *run, const struct settings *settings, int ruleset, struct passed_fds *hello)
{
	const weft_spawner *spawner = run->spawner;
	int ends[2], result;

	if (!is_same_user(spawner))
		return fail(EPERM);
	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	process_signal(spawner->pidfd, SIGCONT);
	result = send_with(spawner->requests, "", 1, ends[1]);
	fd_close(&ends[1]);
	/* A scope that hangs up in mid-request has left its reason to be read. */
	if (result == 0 && (send_request(ends[0], run, settings, ruleset) == 0 || errno == EPIPE) &&
	    child_await_hello(ends[0], spawner->pidfd, hello, HELLO_COUNT) == 0)
		return ends[0];
	fd_close(&ends[0]);
	return explain_failure(spawner);
}
