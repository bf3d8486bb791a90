#include "proto/request.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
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
send_head(int channel, const struct request *request)
{
	const struct head head = { request->settings, request->grants.size,
		request->tmp_base != NULL ? strlen(request->tmp_base) + 1 : 0 };

	if (send_all(channel, &head, sizeof(head)) == -1 ||
	    send_all(channel, request->grants.bytes, head.grants_size) == -1)
		return -1;
	return send_all(channel, request->tmp_base, head.tmp_base_size);
}

int
request_send(int channel, const struct request *request)
{
	if (send_head(channel, request) == -1 ||
	    hand_over_new(
	        channel, ROLE_DIRECTORY, open("/proc/thread-self/cwd", O_PATH | O_CLOEXEC)) == -1 ||
	    hand_over(channel, ROLE_RULESET, request->ruleset) == -1 ||
	    hand_over(channel, ROLE_CGROUP, request->cgroup) == -1 ||
	    hand_over(channel, ROLE_SIGNAL, request->signal_fd) == -1)
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (route_may_inherit(request->settings.routes[fd - STDOUT_FILENO]) &&
		    fcntl(fd, F_GETFD) != -1 && hand_over(channel, ROLE_KEPT, fd) == -1)
			return -1;
	for (size_t i = 0; i < request->kept.count; i++)
		if (hand_over(channel, ROLE_KEPT, request->kept.fds[i]) == -1)
			return -1;
	return hand_over_new(channel, ROLE_CALLER, process_own_pidfd());
}

static int
receive(int channel, void *data, size_t size, struct passed_fds *passed)
{
	ssize_t received = message_receive(channel, data, size, passed, MSG_WAITALL);

	if (received == -1)
		return -1;
	return (size_t)received == size ? 0 : fail(EPIPE);
}

static int
receive_head(int channel, struct request *request)
{
	struct passed_fds passed;
	struct head head;
	size_t size;

	if (receive(channel, &head, sizeof(head), &passed) == -1)
		return -1;
	request->settings = head.settings;
	if ((size = head.grants_size + head.tmp_base_size) == 0)
		return 0;
	request->grants = (struct grants){ malloc(size), head.grants_size };
	if (request->grants.bytes == NULL ||
	    receive(channel, request->grants.bytes, size, &passed) == -1)
		return -1;
	if (head.tmp_base_size > 0 &&
	    (request->tmp_base = strdup(request->grants.bytes + head.grants_size)) == NULL)
		return -1;
	return 0;
}

/* The scope's own descriptors step aside for the caller's numbers. */
static int
place(int fd, int number, int *channel, struct request *request)
{
	int own[] = { *channel, request->ruleset, request->cgroup };
	int result = fd_place(&(weft_descriptor){ fd, number }, 1, own, 3);

	*channel = own[0];
	request->ruleset = own[1];
	request->cgroup = own[2];
	return result;
}

static int
take_over(const struct handover *handover, int fd, int *channel, struct request *request)
{
	if (handover->role == ROLE_DIRECTORY)
		return fchdir(fd) == -1 ? -1 : close(fd);
	if (handover->role == ROLE_RULESET)
		return request->ruleset = fd;
	if (handover->role == ROLE_CGROUP)
		return request->cgroup = fd;
	if (handover->role == ROLE_SIGNAL)
		request->signal_fd = handover->number;
	else if (fd_list_add(&request->kept, handover->number) == -1)
		return -1;
	return place(fd, handover->number, channel, request);
}

int
request_receive(int *channel, struct request *request, int *caller)
{
	struct handover handover;
	struct passed_fds passed;

	*request = (struct request){ .signal_fd = -1, .ruleset = -1, .cgroup = -1 };
	if (receive_head(*channel, request) == -1)
		return -1;
	while (receive(*channel, &handover, sizeof(handover), &passed) == 0) {
		if (passed.count != 1)
			return fail(EMFILE);
		if (handover.role == ROLE_CALLER)
			return *caller = passed.fds[0];
		if (take_over(&handover, passed.fds[0], channel, request) == -1)
			break;
	}
	return -1;
}
