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
#include "base/tree.h"
#include "proto/hello.h"
#include "sandbox/contain.h"
#include "scope/detach.h"
#include "scope/intake.h"
#include "scope/pool.h"
#include "scope/reuse.h"
#include "scope/throttle.h"
#include "worker/rlimits.h"

/* Starting hundreds of tasks takes a while, and news of the first must not wait for the last. */
enum { STARTS_PER_ROUND = 8, EVENTS_PER_ROUND = 64 };

struct loop {
	struct scope scope;
	struct intake intake;
	struct pool pool;
	struct throttle throttle;
	struct watch channel, lifeline, caller, signals, cancel, timer;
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

/* Even a file in memory is subject to the limit on file size. */
static size_t
ring_size(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 &&
	        limit.rlim_cur < sizeof(struct shared_state) ?
	    SMALL_RING :
	    WISH_RING;
}

static int
open_shared_state(struct scope *scope)
{
	size_t ring = ring_size();
	size_t size = ring == WISH_RING ?
	    sizeof(struct shared_state) :
	    offsetof(struct shared_state, wishes) + ring * sizeof(uint64_t);
	int fd = memfd_create("weft-shared", MFD_CLOEXEC);

	if (fd == -1 || ftruncate(fd, (off_t)size) == -1)
		return -1;
	scope->shared =
	    mmap(NULL, sizeof(*scope->shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (scope->shared == MAP_FAILED ||
	    madvise(scope->shared, sizeof(*scope->shared), MADV_DONTFORK) == -1)
		return -1;
	scope->shared->ring_size = ring;
	return fd;
}

/* Returns the caller's end.  A byte on it, or its closing, also continues a stopped scope. */
static int
open_lifeline(struct loop *loop)
{
	int ends[2];

	if (fd_socket_pair(SOCK_STREAM, ends) == -1 || fcntl(ends[0], F_SETOWN, getpid()) == -1 ||
	    process_signal_on_io(ends[0], SIGCONT) == -1 ||
	    listen_to(&loop->scope, &loop->lifeline, WATCH_LIFELINE, ends[0]) == -1)
		return -1;
	loop->scope.lifeline = ends[0];
	return ends[1];
}

static int
complete_image(struct image *image, const struct request *request, int channel, int caller)
{
	const struct settings *settings = &image->settings;

	image->settings = request->settings;
	image->kept = request->kept;
	image->signal_fd = request->signal_fd;
	image->ruleset = request->ruleset;
	image->cgroup = request->cgroup;
	image->grants = request->grants;
	/* A confined keeper wipes the environment, where the caller may have found this. */
	if (request->tmp_base != NULL && (image->tmp_base = strdup(request->tmp_base)) == NULL)
		return -1;
	if (tree_check() == -1 ||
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
	int cancel = scope->image->signal_fd;

	scheduler_init(&scope->scheduler, scope->settings);
	if (scope->settings->sandbox.is_on)
		scope_expect_limits(scope);
	if (pool_init(&loop->pool, scope) == -1 || intake_init(&loop->intake, scope) == -1 ||
	    reply_init(&scope->reply) == -1 ||
	    (scope->epoll = epoll_create1(EPOLL_CLOEXEC)) == -1 ||
	    (scope->scratch = nofork_alloc(&scope->heap, FRAME_MAX)) == NULL ||
	    (scope->report = nofork_alloc(&scope->heap, sizeof(*scope->report))) == NULL)
		return -1;
	if (listen_to(scope, &loop->channel, WATCH_CHANNEL, channel) == -1 ||
	    listen_to(scope, &loop->caller, WATCH_CALLER, caller) == -1 ||
	    listen_to(scope, &loop->signals, WATCH_SIGNALS, process_signal_fd()) == -1 ||
	    listen_to(scope, &loop->timer, WATCH_TIMER, scope->reply.timer) == -1 ||
	    (cancel != -1 && listen_to(scope, &loop->cancel, WATCH_CANCEL, cancel) == -1))
		return -1;
	hello->count = HELLO_COUNT;
	if ((hello->fds[HELLO_PIDFD] = process_own_pidfd()) == -1 ||
	    (hello->fds[HELLO_LIFELINE] = open_lifeline(loop)) == -1)
		return -1;
	return hello->fds[HELLO_SHARED] = open_shared_state(scope);
}

/* ---- Events ---- */

static void
on_channel(struct loop *loop)
{
	if (intake_read(&loop->intake, loop->channel.fd, pool_keepers(&loop->pool) > 0) == 0)
		return;
	watch_close(&loop->channel);
	/* Unless the caller has said that it is closing, it has died or called exec. */
	loop->scope.is_ending |= !atomic_load(&loop->scope.shared->closing);
}

static void
on_lifeline(struct scope *scope)
{
	char rings[64];
	ssize_t size = recv(scope->lifeline, rings, sizeof(rings), MSG_DONTWAIT);

	scope->is_ending |= size == 0 || (size == -1 && errno != EAGAIN && errno != EINTR);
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
	case WATCH_CHANNEL:
		on_channel(loop);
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
	case WATCH_TIMER:
		reply_on_timer(&loop->scope.reply);
		break;
	default:
		if (watch->role < WATCH_RECORDS ||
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
	scope->is_stalled = loop->has_had_signals = false;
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
grant(struct loop *loop, enum wish wish, size_t index)
{
	struct scheduler *scheduler = &loop->scope.scheduler;
	struct entry *entry = wish == WISH_ABANDON ?
	    intake_abandon(&loop->intake, index) :
	    (struct entry *)scheduler_find(scheduler, index);

	if (entry == NULL)
		return;
	if (wish != WISH_ABANDON) {
		entry->ticket.is_held = wish == WISH_HOLD;
		return;
	}
	scheduler_abandon(scheduler, &entry->ticket);
	if (entry->ticket.phase == PHASE_FOLLOWING)
		slot_recall(entry->slot);
}

static void
take_wishes(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	struct shared_state *shared = scope->shared;
	size_t next = atomic_load(&shared->wishes_taken), end = atomic_load(&shared->wishes_posted);

	if (next == end)
		return;
	for (; next != end; next++) {
		uint64_t entry = shared->wishes[next % shared->ring_size];

		grant(loop, (enum wish)(entry >> WISH_SHIFT),
		    (size_t)(entry & ((UINT64_C(1) << WISH_SHIFT) - 1)));
	}
	atomic_store(&shared->wishes_taken, end);
	scope->is_stalled = false;
	scope->is_ending |= reply_add(&scope->reply, FRAME_RECEIPT, 0, no_bytes) == -1;
}

static void
set_paused(struct loop *loop, bool is_paused)
{
	struct slot *slot;

	(is_paused ? scheduler_pause : scheduler_resume)(&loop->scope.scheduler, loop->scope.now);
	TAILQ_FOREACH(slot, &loop->pool.slots.all, link)
		slot_pause(slot, is_paused);
}

/* A reused worker would go on with the tasks that were written ahead of it. */
static void
set_limit(struct loop *loop, int limit)
{
	struct scope *scope = &loop->scope;
	struct slot *slot;

	scope->image->settings.limit = limit;
	scheduler_heed_limit(&scope->scheduler);
	if (scope->scheduler.running.count > (size_t)limit)
		TAILQ_FOREACH(slot, &loop->pool.slots.all, link)
			if (slot->state == SLOT_SERVING)
				slot_recall(slot);
}

static void
heed_caller(struct loop *loop)
{
	struct scheduler *scheduler = &loop->scope.scheduler;
	struct shared_state *shared = loop->scope.shared;
	weft_cause stop = (weft_cause)atomic_load(&shared->stop);
	int limit = atomic_load(&shared->limit);

	take_wishes(loop);
	if (limit != 0 && limit != loop->scope.settings->limit)
		set_limit(loop, limit);
	if (stop != 0)
		scheduler_stop(scheduler, stop);
	if (atomic_load(&shared->hurry))
		scheduler_hurry(scheduler);
	if (atomic_load(&shared->paused) != scheduler->paused)
		set_paused(loop, !scheduler->paused);
	/* A job may have been read after the signal fired, and before epoll could say so. */
	if (loop->cancel.events != 0 && scheduler->queued.count > 0 &&
	    signal_fired(loop->cancel.fd))
		on_cancel(loop);
}

static void
follow_schedule(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	enum action action;
	int starts = 0;

	do {
		bool is_due = backoff_allows(&scope->backoff, &scope->scheduler, scope->now);
		bool may_start = pool_make_room(&loop->pool) && is_due && starts < STARTS_PER_ROUND;
		struct ticket *ticket;

		action = scheduler_next(&scope->scheduler, scope->now, may_start, &ticket);
		if (action == ACTION_START) {
			pool_start(&loop->pool, (struct entry *)ticket);
			scope->now = clock_now();
			starts++;
		} else if (action == ACTION_DROP) {
			scope_drop(scope, (struct entry *)ticket, ticket->stop_cause, 0);
		} else if (action != ACTION_NONE) {
			slot_stop(((struct entry *)ticket)->slot,
			    action == ACTION_KILL ? ORDER_KILL : ORDER_TERMINATE);
		}
	} while (action != ACTION_NONE);
	if (starts == STARTS_PER_ROUND)
		wake_by(loop, 0);
}

static void
send_replies(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	size_t queued = scope->is_ending ? 0 : scope->scheduler.queued.count;

	reply_gather(&scope->reply, shared_gathered(scope->shared), queued, scope->now);
	scope->is_ending |= reply_send(&scope->reply, loop->channel.fd, scope->now) == -1;
	if (loop->channel.fd != -1)
		scope->is_ending |= watch_for(&loop->channel,
		                        (scope->is_stalled ? 0U : EPOLLIN) |
		                            (scope->reply.has_news ? EPOLLOUT : 0U)) == -1;
}

static void
act(struct loop *loop)
{
	struct scope *scope = &loop->scope;
	struct slots *slots = &loop->pool.slots;

	wake_by(loop, throttle_excuse(&loop->throttle, scope, slots));
	heed_caller(loop);
	follow_schedule(loop);
	reuse_feed(scope, slots);
	wake_by(loop, reuse_rebalance(scope, slots));
	atomic_store(&scope->shared->stopped, (int)scope->scheduler.stop_cause);
	atomic_store(&scope->shared->running, scope->scheduler.running.count);
	send_replies(loop);
	wake_by(loop, pool_shrink(&loop->pool));
	wake_by(loop, throttle_release(&loop->throttle, scope, slots));
	wake_by(loop, backoff_wake_time(&scope->backoff, &scope->scheduler));
	wake_by(loop, scheduler_wake_time(&scope->scheduler));
	scope->is_ending |= loop->channel.fd == -1 && scope->scheduler.running.count == 0;
}

void
scope_main(struct image *image, const struct request *request, int channel, int caller)
{
	struct loop loop = { .scope = { .image = image, .settings = &image->settings } };
	struct passed_fds hello;

	if (complete_image(image, request, channel, caller) == -1 ||
	    set_up(&loop, channel, caller, &hello) == -1)
		hello_fail(channel);
	hello_send(channel, &hello);
	while (!loop.scope.is_ending) {
		take_events(&loop);
		if (loop.has_had_signals || loop.pool.has_strays)
			wake_by(&loop, pool_reap(&loop.pool));
		if (!loop.scope.is_ending)
			act(&loop);
	}
	send_replies(&loop);
	pool_end(&loop.pool, loop.signals.fd);
	_exit(0);
}
