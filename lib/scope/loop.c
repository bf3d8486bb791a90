/*
 * The scope process: one epoll loop between the caller and the keepers.  It must never wait for
 * either, or for a task, so that timeouts and the deadline fire on time.  Keepers are forked from
 * it in mid-run, so whatever it holds of a task must be in memory that they do not inherit.
 *
 * Each round takes in events, then reaps, and then does what the scheduler says.  Slots are freed
 * only in the second step, when no fetched event can point at one.
 */
#include "scope/loop.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/process.h"
#include "base/sealed.h"
#include "base/tree.h"
#include "proto/hello.h"
#include "sandbox/contain.h"
#include "scope/clients.h"
#include "scope/detach.h"
#include "scope/intake.h"
#include "scope/kept.h"
#include "scope/pool.h"
#include "scope/reuse.h"
#include "scope/slot_events.h"
#include "scope/throttle.h"
#include "worker/coverage.h"
#include "worker/leaks.h"
#include "worker/rlimits.h"
#include "worker/terminal.h"
#include "worker/tools.h"

/* Starting hundreds of tasks takes a while, and news of the first must not wait for the last. */
enum { STARTS_PER_ROUND = 8, EVENTS_PER_ROUND = 64 };

struct loop {
	struct scope scope;
	struct pool pool;
	struct throttle throttle;
	struct watch lifeline, caller, signals, cancel;
	bool has_had_signals;
	int64_t wake_at;
};

/* ---- Setting up ---- */

static int
listen_to(const struct scope *scope, struct watch *watch, enum watch_role role, int fd)
{
	watch_init(watch, scope->epoll, role, NULL);
	return (watch->fd = fd) == -1 ? -1 : watch_for(watch, EPOLLIN);
}

static int
open_shared_state(struct scope *scope)
{
	const size_t least = offsetof(struct shared_state, marks);
	size_t size = (size_t)MAX(MIN(sealed_most_bytes(), sizeof(struct shared_state)), least);
	int fd = sealed_create("weft-shared", size);

	if (fd == -1)
		return -1;
	scope->shared =
	    mmap(NULL, sizeof(*scope->shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (scope->shared == MAP_FAILED ||
	    madvise(scope->shared, sizeof(*scope->shared), MADV_DONTFORK) == -1)
		return -1;
	scope->shared->mark_count = (size - least) / sizeof(*scope->shared->marks);
	return fd;
}

/* Returns the caller's end.  A byte on it, or its closing, also continues a stopped scope. */
static int
open_lifeline(struct loop *loop)
{
	int ends[2];

	if (fd_socket_pair(SOCK_SEQPACKET, ends) == -1 ||
	    fcntl(ends[0], F_SETOWN, getpid()) == -1 ||
	    process_signal_on_io(ends[0], SIGCONT) == -1 ||
	    listen_to(&loop->scope, &loop->lifeline, WATCH_LIFELINE, ends[0]) == -1)
		return -1;
	loop->scope.lifeline = ends[0];
	return ends[1];
}

static int
complete_image(struct image *image, const struct run_setup *setup, int channel, int caller)
{
	const struct settings *settings = &image->settings;

	image->settings = setup->settings;
	image->kept = setup->kept;
	image->signal_fd = setup->signal_fd;
	image->ruleset = setup->ruleset;
	image->cgroup = setup->cgroup;
	image->grants = setup->grants;
	/* A confined keeper wipes the environment, where the caller may have found this. */
	if (setup->tmp_base != NULL && (image->tmp_base = strdup(setup->tmp_base)) == NULL)
		return -1;
	if (tree_check() == -1 || terminal_adopt(settings) == -1 ||
	    detach_descriptors(
	        image, (int[]){ channel, caller, image->ruleset, image->cgroup }, 4) == -1)
		return -1;
	placement_init(&image->placement, settings->limit);
	rlimits_compare(&image->settings);
	if (settings->sandbox.is_on && confine_prepare(&image->confine, &settings->sandbox) == -1)
		return -1;
	return settings->is_contained ? contain_check() : 0;
}

static int
set_up(struct loop *loop, int channel, int caller, struct passed_fds *hello)
{
	struct scope *scope = &loop->scope;
	int cancel = scope->image->signal_fd, attachments[2];

	TAILQ_INIT(&scope->clients);
	scheduler_init(&scope->scheduler, scope->settings);
	if (scope->settings->sandbox.is_on)
		scope_expect_limits(scope);
	if (pool_init(&loop->pool, scope) == -1 ||
	    (scope->epoll = epoll_create1(EPOLL_CLOEXEC)) == -1 ||
	    fd_socket_pair(SOCK_STREAM, attachments) == -1 ||
	    clients_add(scope, channel, attachments[0]) == NULL ||
	    (scope->scratch = nofork_alloc(&scope->heap, FRAME_MAX)) == NULL ||
	    (scope->report = nofork_alloc(&scope->heap, sizeof(struct report) + REPORT_TAIL_MAX)) ==
	        NULL)
		return -1;
	if (listen_to(scope, &loop->caller, WATCH_CALLER, caller) == -1 ||
	    listen_to(scope, &loop->signals, WATCH_SIGNALS, process_signal_fd()) == -1 ||
	    (cancel != -1 && listen_to(scope, &loop->cancel, WATCH_CANCEL, cancel) == -1))
		return -1;
	hello->count = HELLO_COUNT;
	hello->fds[HELLO_ATTACHMENTS] = attachments[1];
	if ((hello->fds[HELLO_PIDFD] = process_own_pidfd()) == -1 ||
	    (hello->fds[HELLO_LIFELINE] = open_lifeline(loop)) == -1)
		return -1;
	return hello->fds[HELLO_SHARED] = open_shared_state(scope);
}

/* ---- Events ---- */

/* A packet is a bare ring, a new line's sockets, or the index of a kept worker that is to end. */
static void
on_lifeline(struct scope *scope)
{
	struct passed_fds passed;
	size_t host;
	ssize_t size = message_receive(scope->lifeline, &host, sizeof(host), &passed, MSG_DONTWAIT);

	scope->is_ending |= size == 0 || (size == -1 && errno != EAGAIN);
	if (passed.count > 0)
		clients_add_line(scope, &passed);
	else if (size == sizeof(host))
		kept_abandon(scope, host);
}

static void
on_cancel(struct loop *loop)
{
	scheduler_stop(&loop->scope.scheduler, WEFT_CAUSE_CANCELLED);
	loop->scope.is_ending |= watch_for(&loop->cancel, 0) == -1;
}

static void
dispatch(struct loop *loop, struct watch *watch)
{
	switch (watch->role) {
	case WATCH_REQUESTS:
		intake_read(&loop->pool, watch->owner);
		break;
	case WATCH_REPLIES: /* every round ends by sending them */
		break;
	case WATCH_LIFELINE:
		on_lifeline(&loop->scope);
		break;
	case WATCH_CALLER:
		loop->scope.is_ending = true;
		break;
	case WATCH_SIGNALS:
		loop->scope.is_ending |= process_told_to_end(watch->fd);
		loop->has_had_signals = true;
		break;
	case WATCH_CANCEL:
		on_cancel(loop);
		break;
	default:
		if (watch->role < WATCH_RECORDS || slot_is_between_tasks(watch->owner) ||
		    !throttle_holds(&loop->throttle, &loop->scope, watch))
			slot_on_ready(watch->owner, watch);
	}
}

static void
take_events(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	struct epoll_event events[EVENTS_PER_ROUND];
	int count =
	    epoll_wait(scope->epoll, events, EVENTS_PER_ROUND, clock_timeout(loop->wake_at));

	scope->is_ending |= count == -1 && errno != EINTR;
	scope->now = clock_now();
	scope->epoch = clock_read(CLOCK_REALTIME) - scope->now;
	loop->has_had_signals = false;
	loop->wake_at = NEVER;
	for (int i = 0; i < count; i++)
		if (((struct watch *)events[i].data.ptr)->events != 0)
			dispatch(loop, events[i].data.ptr);
}

/* ---- Acting on them ---- */

static void
wake_by(struct loop *loop, int64_t time)
{
	loop->wake_at = MIN(loop->wake_at, time);
}

static void
set_paused(struct loop *loop, bool is_paused)
{
	struct slot *slot;

	(is_paused ? scheduler_pause : scheduler_resume)(&loop->scope.scheduler, loop->scope.now);
	TAILQ_FOREACH(slot, &loop->pool.slots.all, link)
		slot_pause(slot, is_paused);
}

static void
heed_caller(struct loop *loop)
{
	struct scheduler *scheduler = &loop->scope.scheduler;
	struct shared_state *shared = loop->scope.shared;
	weft_cause stop = (weft_cause)atomic_load(&shared->stop);

	if (stop != 0)
		scheduler_stop(scheduler, stop);
	if (atomic_load(&shared->hurry))
		scheduler_hurry(scheduler);
	if (atomic_load(&shared->paused) != scheduler->paused)
		set_paused(loop, !scheduler->paused);
	/* A spec may have been read after the signal fired, and before epoll could say so. */
	if (loop->cancel.events != 0 && scheduler->queued.count + scheduler->arriving.count > 0 &&
	    signal_fired(loop->cancel.fd))
		on_cancel(loop);
}

static void
follow_schedule(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	enum action action;
	bool has_acted = false;
	int starts = 0;

	do {
		bool is_due = backoff_allows(&scope->backoff, &scope->scheduler, scope->now);
		bool may_start = pool_make_room(&loop->pool) && is_due && starts < STARTS_PER_ROUND;
		struct scheduled *item;

		action = scheduler_next(&scope->scheduler, scope->now, may_start, &item);
		has_acted |= action != ACTION_NONE;
		if (action == ACTION_START) {
			pool_start(&loop->pool, (struct entry *)item);
			scope->now = clock_now();
			starts++;
		} else if (action == ACTION_DROP) {
			scope_drop(scope, (struct entry *)item, item->stop_cause, 0);
		} else if (action != ACTION_NONE) {
			slot_stop((struct entry *)item,
			    action == ACTION_KILL ? ORDER_KILL : ORDER_TERMINATE);
		}
	} while (action != ACTION_NONE);
	/* A task that has started or was dropped may have made room for an attachment. */
	if (starts == STARTS_PER_ROUND || (has_acted && clients_have_attachments_due(scope)))
		wake_by(loop, 0);
}

static bool
is_finished(const struct loop *loop)
{
	const struct scope *scope = &loop->scope;
	const struct client *handle = TAILQ_FIRST(&scope->clients);

	return scope->scheduler.running.count == 0 &&
	    (handle->requests.fd == -1 ||
	        (scope_has_started_all(scope) && buffer_size(&handle->reply.frames) == 0));
}

static void
act(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	struct slots *slots = &loop->pool.slots;

	wake_by(loop, throttle_excuse(&loop->throttle, scope, slots));
	clients_attach(&loop->pool);
	heed_caller(loop);
	follow_schedule(loop);
	kept_advance(scope);
	reuse_feed(scope, slots);
	wake_by(loop, reuse_rebalance(scope, slots));
	atomic_store(&scope->shared->stopped, (int)scope->scheduler.stop_cause);
	atomic_store(
	    &scope->shared->running, scope->scheduler.running.count - scope_kept_count(scope));
	clients_reply(scope);
	wake_by(loop, pool_shrink(&loop->pool));
	wake_by(loop, throttle_release(&loop->throttle, slots));
	wake_by(loop, backoff_wake_time(&scope->backoff, &scope->scheduler));
	wake_by(
	    loop, scope->scheduler.dropped.count > 0 ? 0 : scheduler_wake_time(&scope->scheduler));
	scope->is_ending |= is_finished(loop);
}

void
scope_main(struct image *image, const struct run_setup *setup, int channel, int caller)
{
	struct loop loop = { .scope = { .image = image, .settings = &image->settings } };
	struct passed_fds hello;

	if (complete_image(image, setup, channel, caller) == -1 || tools_begin_run(image) == -1 ||
	    set_up(&loop, channel, caller, &hello) == -1)
		hello_fail(channel);
	hello_send(channel, &hello);
	/* With a large heap this could take longer than the caller waits for the hello. */
	leaks_begin_run(&image->settings);
	/* This overlaps with the caller's sending.  A failure comes again with the first task. */
	if (image->settings.has_tasks)
		slot_new(&loop.scope, &loop.pool.slots, NULL);
	while (!loop.scope.is_ending) {
		take_events(&loop);
		if (loop.has_had_signals || loop.pool.has_strays)
			wake_by(&loop, pool_reap(&loop.pool));
		if (!loop.scope.is_ending)
			act(&loop);
	}
	clients_reply(&loop.scope);
	pool_end(&loop.pool, loop.signals.fd);
	coverage_end_run();
	_exit(0);
}
