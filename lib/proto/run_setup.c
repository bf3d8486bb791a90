#include "proto/run_setup.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/message.h"
#include "base/process.h"

/* It is followed by blocks of these sizes. */
struct head {
	struct settings settings;
	size_t grants_size, tmp_base_size;
};

/* Then comes one of these for each descriptor.  The caller's pidfd is last. */
struct handover {
	enum role {
		ROLE_DIRECTORY,
		ROLE_RULESET,
		ROLE_CGROUP,
		ROLE_SIGNAL,
		ROLE_KEPT,
		ROLE_CALLER
	} role;
	int number; /* in the caller */
};

static int
hand_over(int channel, enum role role, int fd)
{
	const struct handover handover = { role, fd };
	const struct passed_fds passed = { .count = 1, .fds = { fd } };

	return fd != -1 && message_send(channel, &handover, sizeof(handover), &passed, 0) == -1 ?
	    -1 :
	    0;
}

static int
hand_over_new(int channel, enum role role, int fd)
{
	int result = fd != -1 ? hand_over(channel, role, fd) : -1;

	fd_close(&fd);
	return result;
}

static int
send_all(int channel, const void *data, size_t size)
{
	for (ssize_t sent; size > 0; data = (const char *)data + sent, size -= (size_t)sent)
		if ((sent = message_send(channel, data, size, NULL, 0)) == -1)
			return -1;
	return 0;
}

static int
send_head(int channel, const struct run_setup *setup)
{
	const struct head head = { setup->settings, setup->grants.size,
		setup->tmp_base != NULL ? strlen(setup->tmp_base) + 1 : 0 };

	if (send_all(channel, &head, sizeof(head)) == -1 ||
	    send_all(channel, setup->grants.bytes, head.grants_size) == -1)
		return -1;
	return send_all(channel, setup->tmp_base, head.tmp_base_size);
}

int
run_setup_send(int channel, const struct run_setup *setup)
{
	if (send_head(channel, setup) == -1 ||
	    hand_over_new(
	        channel, ROLE_DIRECTORY, open("/proc/thread-self/cwd", O_PATH | O_CLOEXEC)) == -1 ||
	    hand_over(channel, ROLE_RULESET, setup->ruleset) == -1 ||
	    hand_over(channel, ROLE_CGROUP, setup->cgroup) == -1 ||
	    hand_over(channel, ROLE_SIGNAL, setup->signal_fd) == -1)
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (route_may_inherit(setup->settings.routes[fd - STDOUT_FILENO]) &&
		    fcntl(fd, F_GETFD) != -1 && hand_over(channel, ROLE_KEPT, fd) == -1)
			return -1;
	for (size_t i = 0; i < setup->kept.count; i++)
		if (hand_over(channel, ROLE_KEPT, setup->kept.fds[i]) == -1)
			return -1;
	return hand_over_new(channel, ROLE_CALLER, process_own_pidfd());
}

static int
receive(int channel, void *data, size_t size, struct passed_fds *passed)
{
	for (ssize_t got; size > 0; data = (char *)data + got, size -= (size_t)got)
		if ((got = message_receive(channel, data, size, passed, 0)) <= 0)
			return got == 0 ? fail(EPIPE) : -1;
	return 0;
}

static int
receive_head(int channel, struct run_setup *setup)
{
	struct passed_fds passed;
	struct head head;
	size_t size;

	if (receive(channel, &head, sizeof(head), &passed) == -1)
		return -1;
	setup->settings = head.settings;
	if ((size = head.grants_size + head.tmp_base_size) == 0)
		return 0;
	setup->grants = (struct grants){ malloc(size), head.grants_size };
	if (setup->grants.bytes == NULL ||
	    receive(channel, setup->grants.bytes, size, &passed) == -1)
		return -1;
	if (head.tmp_base_size > 0 &&
	    (setup->tmp_base = strdup(setup->grants.bytes + head.grants_size)) == NULL)
		return -1;
	return 0;
}

/* The scope's own descriptors step aside for the caller's numbers. */
static int
place(int fd, int number, int *channel, struct run_setup *setup)
{
	int own[] = { *channel, setup->ruleset, setup->cgroup };
	int result = fd_place(&(weft_descriptor){ fd, number }, 1, own, 3);

	*channel = own[0];
	setup->ruleset = own[1];
	setup->cgroup = own[2];
	return result;
}

static int
take_over(const struct handover *handover, int fd, int *channel, struct run_setup *setup)
{
	if (handover->role == ROLE_DIRECTORY)
		return fchdir(fd) == -1 ? -1 : close(fd);
	if (handover->role == ROLE_RULESET)
		return setup->ruleset = fd;
	if (handover->role == ROLE_CGROUP)
		return setup->cgroup = fd;
	if (handover->role == ROLE_SIGNAL)
		setup->signal_fd = handover->number;
	else if (fd_list_add(&setup->kept, handover->number) == -1)
		return -1;
	return place(fd, handover->number, channel, setup);
}

int
run_setup_receive(int *channel, struct run_setup *setup, int *caller)
{
	struct handover handover;
	struct passed_fds passed;

	*setup = (struct run_setup){ .signal_fd = -1, .ruleset = -1, .cgroup = -1 };
	if (receive_head(*channel, setup) == -1)
		return -1;
	while (receive(*channel, &handover, sizeof(handover), &passed) == 0) {
		if (passed.count != 1)
			return fail(EMFILE);
		if (handover.role == ROLE_CALLER)
			return *caller = passed.fds[0];
		if (take_over(&handover, passed.fds[0], channel, setup) == -1)
			break;
	}
	return -1;
}
