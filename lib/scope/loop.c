#include "scope/scope.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/tree.h"
#include "proto/hello.h"
#include "sandbox/confine.h"
#include "sandbox/contain.h"
#include "scope/attempt.h"
#include "scope/intake.h"
#include "scope/pool.h"
#include "scope/reply.h"
#include "scope/reuse.h"
#include "scope/slot.h"
#include "worker/rlimits.h"

/* Starting hundreds of tasks takes a while, and news of the first must not wait for the last. */
enum { STARTS_PER_ROUND = 8, EVENTS_PER_ROUND = 64 };

static void
on_channel(struct scope *scope, struct port *port)
{
	if (intake_read(scope) == 0)
		return;
	port_close(scope->epoll, port);
	/* Unless the caller has said that it is closing, it has died or called exec. */
	if (!atomic_load(&scope->shared->closing))
		scope->ending = true;
}

static void
on_lifeline(struct scope *scope, struct port *port)
{
	char rings[64];
	ssize_t size = recv(port->fd, rings, sizeof(rings), MSG_DONTWAIT);

	if (size == 0 || (size == -1 && errno != EAGAIN && errno != EINTR))
		scope->ending = true;
}

static void
on_caller_death(struct scope *scope, struct port *port)
{
	(void)port;
	scope->ending = true;
}

static void
on_signals(struct scope *scope, struct port *port)
{
	scope->ending |= process_told_to_end(port->fd);
	scope->children_changed = true;
}

static void
on_cancel(struct scope *scope, struct port *port)
{
	scheduler_stop(&scope->scheduler, WEFT_CAUSE_CANCELLED);
	if (port_watch(scope->epoll, port, 0) == -1)
		scope->ending = true;
}

static int
watch(
    struct scope *scope, struct port *port, int fd, void (*on_ready)(struct scope *, struct port *))
{
	*port = (struct port){ .fd = fd, .on_ready = on_ready };
	return fd == -1 ? -1 : port_watch(scope->epoll, port, EPOLLIN);
}

/* Even a file in memory is subject to the limit on file size. */
static size_t
ring_size(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
	        limit.rlim_cur < sizeof(struct shared_state) ?
	    SMALL_RING :
	    ABANDON_RING;
}

static int
open_shared_state(struct scope *scope)
{
	size_t size = offsetof(struct shared_state, abandons) + ring_size() * sizeof(size_t);
	int fd = memfd_create("weft-shared", MFD_CLOEXEC);

	if (fd == -1 || ftruncate(fd, (off_t)size) == -1)
		return -1;
	scope->shared =
	    mmap(NULL, sizeof(*scope->shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (scope->shared == MAP_FAILED ||
	    madvise(scope->shared, sizeof(*scope->shared), MADV_DONTFORK) == -1)
		return -1;
	scope->shared->ring_size = ring_size();
	return fd;
}

/* Returns the caller's end.  A ring on it, or its closing, also continues a stopped scope. */
static int
open_lifeline(struct scope *scope)
{
	int ends[2];

	if (fd_socket_pair(SOCK_STREAM, ends) == -1 || fcntl(ends[0], F_SETOWN, getpid()) == -1 ||
	    process_signal_on_io(ends[0], SIGCONT) == -1 ||
	    watch(scope, &scope->lifeline, ends[0], on_lifeline) == -1)
		return -1;
	return ends[1];
}

static int
set_up(struct scope *scope, int channel, int caller, struct passed_fds *hello)
{
	struct image *image = scope->image;

	if (tree_check() == -1 ||
	    image_scrub(image, (int[]){ channel, caller, image->ruleset }, 3) == -1 ||
	    prctl(PR_SET_CHILD_SUBREAPER, 1) == -1 || (scope->tree = tree_open()) == -1 ||
	    (scope->epoll = epoll_create1(EPOLL_CLOEXEC)) == -1 ||
	    (scope->scratch = nofork_alloc(&scope->heap, FRAME_MAX)) == NULL ||
	    (scope->mail = nofork_alloc(&scope->heap, sizeof(*scope->mail))) == NULL ||
	    intake_init(scope) == -1 || relay_init(scope) == -1)
		return -1;
	placement_init(&image->placement, image->settings.limit);
	rlimits_compare(&image->settings);
	if (confine_prepare(image) == -1 || (image->settings.is_contained && contain_check() == -1))
		return -1;
	if (watch(scope, &scope->channel, channel, on_channel) == -1 ||
	    watch(scope, &scope->caller, caller, on_caller_death) == -1 ||
	    watch(scope, &scope->signals, process_signal_fd(), on_signals) == -1 ||
	    (image->signal_fd != -1 &&
	        watch(scope, &scope->cancel, image->signal_fd, on_cancel) == -1))
		return -1;
	hello->count = HELLO_COUNT;
	if ((hello->fds[HELLO_PIDFD] = process_own_pidfd()) == -1 ||
	    (hello->fds[HELLO_LIFELINE] = open_lifeline(scope)) == -1 ||
	    (hello->fds[HELLO_SHARED] = open_shared_state(scope)) == -1)
		return -1;
	return 0;
}

static void
heed_shared_state(struct scope *scope)
{
	struct scheduler *scheduler = &scope->scheduler;
	weft_cause stop = (weft_cause)atomic_load(&scope->shared->stop);
	bool paused = atomic_load(&scope->shared->paused);

	intake_take_abandons(scope);
	if (stop != 0)
		scheduler_stop(scheduler, stop);
	if (atomic_load(&scope->shared->hurry))
		scheduler_hurry(scheduler);
	if (paused == scheduler->paused)
		return;
	if (paused)
		scheduler_pause(scheduler, scope->now);
	else
		scheduler_resume(scheduler, scope->now);
	slot_pause_all(scope, paused);
}

/* A job may have been read after the signal fired, and before epoll could say so. */
static void
heed_cancel(struct scope *scope)
{
	if (scope->cancel.events != 0 && scope->scheduler.queued.count > 0 &&
	    signal_fired(scope->cancel.fd))
		on_cancel(scope, &scope->cancel);
}

/* Returns whether there may be more to start. */
static bool
carry_out_schedule(struct scope *scope)
{
	int starts = 0;

	for (;;) {
		bool may_start = backoff_allows(&scope->backoff, &scope->scheduler, scope->now) &&
		    starts < STARTS_PER_ROUND && !keepers_are_making_room(scope);
		struct ticket *ticket;
		enum action action =
		    scheduler_next(&scope->scheduler, scope->now, may_start, &ticket);
		struct entry *entry = (struct entry *)ticket;

		switch (action) {
		case ACTION_NONE:
			return starts == STARTS_PER_ROUND;
		case ACTION_START:
			slot_start(scope, entry);
			starts++;
			scope->now = clock_now();
			break;
		case ACTION_DROP:
			relay_unstarted(scope, entry, ticket->stop_cause, 0);
			break;
		case ACTION_TERMINATE:
		case ACTION_KILL:
			slot_stop(
			    scope, entry, action == ACTION_KILL ? ORDER_KILL : ORDER_TERMINATE);
			break;
		}
	}
}

/* Returns when to come back, if nothing happens before. */
static int64_t
act(struct scope *scope)
{
	struct scheduler *scheduler = &scope->scheduler;
	int64_t rebalance_at, unthrottle_at, look_at = capture_excuse_waits(scope);
	bool is_behind;

	heed_shared_state(scope);
	heed_cancel(scope);
	is_behind = carry_out_schedule(scope);
	sharing_feed(scope);
	rebalance_at = sharing_rebalance(scope);
	atomic_store(&scope->shared->stopped, (int)scheduler->stop_cause);
	relay_flush(scope);
	unthrottle_at = capture_unthrottle(scope);
	if (scope->channel.fd == -1 && scheduler->running.count == 0)
		scope->ending = true;
	look_at = MIN(look_at, backoff_wake_time(&scope->backoff, scheduler));
	return is_behind ?
	    0 :
	    MIN(look_at, MIN(scheduler_wake_time(scheduler), MIN(rebalance_at, unthrottle_at)));
}

static void
await_events(struct scope *scope, int64_t until)
{
	struct epoll_event events[EVENTS_PER_ROUND];
	int count = epoll_wait(scope->epoll, events, EVENTS_PER_ROUND, clock_timeout(until));

	if (count == -1 && errno != EINTR)
		scope->ending = true;
	scope->now = clock_now();
	scope->epoch = clock_read(CLOCK_REALTIME) - scope->now;
	scope->intake.is_stalled = false;
	for (int i = 0; i < count; i++) {
		struct port *port = events[i].data.ptr;

		if (port->events != 0)
			port->on_ready(scope, port);
	}
}

void
scope_main(struct image *image, int channel, int caller)
{
	struct scope scope = { .image = image };
	struct passed_fds hello;
	int64_t wake_at = 0;

	scheduler_init(&scope.scheduler, &image->settings);
	TAILQ_INIT(&scope.slots);
	TAILQ_INIT(&scope.idle);
	if (set_up(&scope, channel, caller, &hello) == -1)
		hello_fail(channel);
	hello_send(channel, &hello);

	while (!scope.ending) {
		await_events(&scope, wake_at);
		/* Slots are freed only here, where no fetched event can point at one. */
		wake_at = keepers_reap(&scope);
		if (!scope.ending) {
			int64_t due_at = act(&scope);

			wake_at = MIN(wake_at, due_at);
		}
	}
	relay_flush(&scope);
	keepers_end_all(&scope);
	_exit(0);
}
