#include "caller/spawner.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "caller/child.h"
#include "proto/hello.h"
#include "scope/spawner.h"

/* A dying process closes its descriptors one by one. */
enum { DEATH_PATIENCE_MS = 100 };

static void
become_spawner(int requests, int caller, const void *unused)
{
	(void)unused;
	spawner_main((struct spawner_start){ requests, caller, -1, NULL });
}

static void
release(weft_spawner *spawner)
{
	int error = errno;

	if (spawner->owner == getpid()) {
		shutdown(spawner->requests, SHUT_RDWR);
		fd_close(&spawner->requests);
		child_reap(spawner->pidfd);
	}
	fd_close(&spawner->requests);
	fd_close(&spawner->pidfd);
	code_map_free(&spawner->code);
	lineage_release(spawner->lineage);
	errno = error;
}

static int
receive_code(weft_spawner *spawner)
{
	int result = 1;

	while (
	    result == 1 && (result = child_await_message(spawner->requests, spawner->pidfd)) == 0)
		result = code_map_receive(spawner->requests, &spawner->code);
	return result;
}

static weft_spawner *
adopt(int requests, int pidfd)
{
	weft_spawner *spawner;
	weft_spawner adopted = {
		.references = 1,
		.requests = requests,
		.pidfd = pidfd,
		.owner = getpid(),
		.users = { getuid(), geteuid() },
		.groups = { getgid(), getegid() },
	};

	if (receive_code(&adopted) == 0 && (spawner = malloc(sizeof(*spawner))) != NULL)
		return memcpy(spawner, &adopted, sizeof(adopted));
	release(&adopted);
	return NULL;
}

weft_spawner *
weft_spawner_new(void)
{
	struct passed_fds hello;
	int requests = child_fork(SOCK_SEQPACKET, become_spawner, NULL, &hello, 1);

	return requests != -1 ? adopt(requests, hello.fds[HELLO_PIDFD]) : NULL;
}

weft_spawner *
spawner_adopt_successor(int requests, struct lineage *lineage)
{
	weft_spawner *spawner = NULL;
	struct passed_fds hello;

	if (child_await_hello(requests, -1, &hello, 1) == 0)
		spawner = adopt(requests, hello.fds[HELLO_PIDFD]);
	else
		fd_close(&requests);
	if (spawner != NULL)
		spawner->lineage = lineage;
	else
		lineage_release(lineage);
	return spawner;
}

weft_fn *
spawner_resolve(const weft_spawner *spawner, weft_fn *function)
{
	struct lineage *lineage;

	if ((function = lineage_locate(function, &lineage)) == NULL)
		return NULL;
	if (!lineage_includes(spawner_lineage(spawner), lineage))
		errno = ELIBACC;
	else if (spawner == NULL || lineage != NULL ||
	    code_map_check(&spawner->code, (any_function *)function) == 0)
		return function;
	return NULL;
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
	release(spawner);
	free(spawner);
	errno = error;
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
    const weft_spawner *spawner, const struct run_setup *setup, struct passed_fds *hello)
{
	ssize_t sent;
	int ends[2];

	if (!is_same_user(spawner))
		return fail(EPERM);
	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	process_signal(spawner->pidfd, SIGCONT);
	sent = message_send(
	    spawner->requests, "", 1, &(struct passed_fds){ .count = 1, .fds = { ends[1] } }, 0);
	fd_close(&ends[1]);
	/* A scope that hangs up in mid-request has left its reason to be read. */
	if (sent != -1 && (run_setup_send(ends[0], setup) == 0 || errno == EPIPE) &&
	    child_await_hello(ends[0], spawner->pidfd, hello, HELLO_COUNT) == 0)
		return ends[0];
	fd_close(&ends[0]);
	return explain_failure(spawner);
}
