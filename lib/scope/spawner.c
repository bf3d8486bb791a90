#include "scope/spawner.h"

#include <poll.h>
#include <signal.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "proto/hello.h"
#include "scope/scope.h"

/* The descriptors that a new scope holds for itself while it places the caller's. */
enum { OWN_CHANNEL, OWN_CALLER, OWN_RULESET, OWN_COUNT };

static int
receive(int channel, void *data, size_t size, struct passed_fds *passed)
{
	ssize_t received = message_receive(channel, data, size, passed, MSG_WAITALL);

	if (received == -1)
		return -1;
	return (size_t)received == size ? 0 : fail(EPIPE);
}

static int
take_over(struct image *image, int *own)
{
	struct handover handover;
	struct passed_fds passed;

	if (receive(own[OWN_CHANNEL], &handover, sizeof(handover), &passed) == -1)
		return -1;
	if (passed.count != 1)
		return fail(EMFILE);
	switch (handover.role) {
	case HANDOVER_CALLER:
		own[OWN_CALLER] = passed.fds[0];
		return 0;
	case HANDOVER_RULESET:
		own[OWN_RULESET] = passed.fds[0];
		return 0;
	case HANDOVER_DIRECTORY:
		if (fchdir(passed.fds[0]) == -1)
			return -1;
		passed_fds_close(&passed);
		return 0;
	case HANDOVER_SIGNAL:
		image->signal_fd = handover.number;
		break;
	case HANDOVER_KEPT:
		if (fd_list_add(&image->kept, handover.number) == -1)
			return -1;
		break;
	}
	return fd_place(&(weft_descriptor){ passed.fds[0], handover.number }, 1, own, OWN_COUNT);
}

/* The request is read here, after the fork, so that the spawner never holds any of it. */
static _Noreturn void
become_scope(struct image *image, int channel)
{
	int own[OWN_COUNT] = { channel, -1, -1 };
	struct request request;
	struct passed_fds none;

	fd_list_free(&image->inherited);
	if (image_detach(image, "weft-scope") == -1 ||
	    receive(channel, &request, sizeof(request), &none) == -1)
		hello_fail(channel);
	image->settings = request.settings;
	for (size_t i = 0; i < request.descriptor_count; i++)
		if (take_over(image, own) == -1)
			hello_fail(own[OWN_CHANNEL]);
	image->ruleset = own[OWN_RULESET];
	scope_main(image, own[OWN_CHANNEL], own[OWN_CALLER]);
}

enum { EVENT_REQUESTS, EVENT_CALLER, EVENT_SIGNALS, EVENT_COUNT };

static void
serve(struct image *image, const struct pollfd *events)
{
	struct passed_fds passed;
	char byte;
	pid_t scope;

	if (message_receive(events[EVENT_REQUESTS].fd, &byte, 1, &passed, 0) <= 0)
		_exit(0);
	if (passed.count == 0)
		return;
	if ((scope = fork()) == 0) {
		for (int i = 0; i < EVENT_COUNT; i++)
			close(events[i].fd);
		become_scope(image, passed.fds[0]);
	}
	if (scope == -1)
		hello_refuse(passed.fds[0]);
	passed_fds_close(&passed);
}

/* It holds neither the caller's outputs nor its directory: each request brings the current ones. */
static int
set_up(struct image *image, struct pollfd *events, struct passed_fds *hello)
{
	const struct sigaction no_zombies = { .sa_handler = SIG_IGN };
	int own[] = { events[EVENT_REQUESTS].fd, events[EVENT_CALLER].fd };

	if (image_detach(image, "weft-spawner") == -1 || image_scrub(image, own, 2) == -1 ||
	    chdir("/") == -1 || sigaction(SIGCHLD, &no_zombies, NULL) == -1 ||
	    (events[EVENT_SIGNALS].fd = process_signal_fd()) == -1)
		return -1;
	hello->count = 1;
	return (hello->fds[HELLO_PIDFD] = process_own_pidfd()) == -1 ? -1 : 0;
}

void
spawner_main(int requests, int caller)
{
	struct image image = {
		.settings.routes = { WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD },
		.signal_fd = -1,
	};
	struct pollfd events[EVENT_COUNT] = {
		[EVENT_REQUESTS] = { .fd = requests, .events = POLLIN },
		[EVENT_CALLER] = { .fd = caller, .events = POLLIN },
		[EVENT_SIGNALS] = { .events = POLLIN },
	};
	struct passed_fds hello;

	if (set_up(&image, events, &hello) == -1)
		hello_fail(requests);
	hello_send(requests, &hello);
	while (TEMP_FAILURE_RETRY(poll(events, EVENT_COUNT, -1)) != -1 &&
	    events[EVENT_CALLER].revents == 0 && !process_told_to_end(events[EVENT_SIGNALS].fd))
		if (events[EVENT_REQUESTS].revents != 0)
			serve(&image, events);
	_exit(0);
}
