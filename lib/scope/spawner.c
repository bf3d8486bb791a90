#include "scope/spawner.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <setjmp.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/huge.h"
#include "base/process.h"
#include "proto/code_map.h"
#include "proto/hello.h"
#include "scope/detach.h"
#include "scope/loop.h"

/* Static, so that they outlast the jump in spawner_take_over. */
static struct spawner_start self;
static jmp_buf beginning;

/* The request is read here, after the fork, so that the spawner never holds any of it. */
static _Noreturn void
become_scope(struct image *image, int channel)
{
	struct run_setup setup;
	int caller;

	fd_list_free(&image->inherited);
	if (detach_process(image, "weft-scope") == -1 ||
	    run_setup_receive(&channel, &setup, &caller) == -1)
		hello_fail(channel);
	scope_main(image, &setup, channel, caller);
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

/*
 * It holds neither the caller's outputs nor its directory: each request brings the current ones.
 * A prepared one is not the caller's child, so if it is stopped it takes the socket to wake it.
 */
static int
set_up(struct image *image, struct pollfd *events, struct passed_fds *hello)
{
	const struct sigaction no_zombies = { .sa_handler = SIG_IGN };
	const int own[] = { self.requests, self.caller, self.parent };

	if (detach_process(image, "weft-spawner") == -1 ||
	    detach_descriptors(image, own, 3) == -1 || chdir("/") == -1 ||
	    sigaction(SIGCHLD, &no_zombies, NULL) == -1 ||
	    fcntl(own[0], F_SETOWN, getpid()) == -1 ||
	    process_signal_on_io(own[0], SIGCONT) == -1 ||
	    (events[EVENT_SIGNALS].fd = process_signal_fd()) == -1)
		return -1;
	hello->count = 1;
	return (hello->fds[HELLO_PIDFD] = process_own_pidfd()) == -1 ? -1 : 0;
}

/*
 * A worker's limits are not to cover the move to huge pages, so that is done here, once the worker
 * has exited and no longer shares the memory.
 */
static void
outlive_worker(void)
{
	shutdown(self.parent, SHUT_WR);
	while (read(self.parent, &(char){ 0 }, 1) == -1 && errno == EINTR)
		continue;
	huge_collapse(self.requests);
	self.mailbox->is_spawner_busy = false;
	munmap(self.mailbox, sizeof(*self.mailbox));
}

static void
introduce(struct passed_fds *hello)
{
	struct code_map code = { 0 };

	if (code_map_read(&code) == -1)
		hello_fail(self.requests);
	hello_send(self.requests, hello);
	if (code_map_send(self.requests, &code) == -1)
		_exit(EXIT_FAILURE);
	code_map_free(&code);
}

static _Noreturn void
serve_all(void)
{
	struct image image = {
		.settings.routes = { WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD },
		.signal_fd = -1,
	};
	struct pollfd events[EVENT_COUNT] = {
		[EVENT_REQUESTS] = { .fd = self.requests, .events = POLLIN },
		[EVENT_CALLER] = { .fd = self.caller, .events = POLLIN },
		[EVENT_SIGNALS] = { .events = POLLIN },
	};
	struct passed_fds hello;

	if (set_up(&image, events, &hello) == -1)
		hello_fail(self.requests);
	if (self.mailbox != NULL)
		outlive_worker();
	fd_close(&self.parent);
	introduce(&hello);
	while (TEMP_FAILURE_RETRY(poll(events, EVENT_COUNT, -1)) != -1 &&
	    events[EVENT_CALLER].revents == 0 && !process_told_to_end(events[EVENT_SIGNALS].fd))
		if (events[EVENT_REQUESTS].revents != 0)
			serve(&image, events);
	_exit(0);
}

void
spawner_main(struct spawner_start start)
{
	self = start;
	(void)setjmp(beginning);
	serve_all();
}

void
spawner_take_over(struct spawner_start start)
{
	self = start;
	longjmp(beginning, 1);
}
