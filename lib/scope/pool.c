#include "scope/pool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/tree.h"
#include "keeper/keeper.h"
#include "sandbox/contain.h"
#include "scope/attempt.h"
#include "scope/notify.h"
#include "scope/slot.h"
#include "scope/task_input.h"

static struct slot *
slot_new(struct scope *scope)
{
	static void (*const handlers[PORT_COUNT])(struct scope *, struct port *) = {
		[PORT_CONTROL] = slot_on_report,
		[PORT_REFEREE] = referee_on_call,
		[PORT_JOBS] = feed_on_jobs,
		[PORT_RECORDS] = capture_on_ready,
		[PORT_STDIN] = feed_on_stdin,
		[PORT_STDOUT] = capture_on_ready,
		[PORT_STDERR] = capture_on_ready,
	};
	struct slot *slot = nofork_alloc(&scope->heap, sizeof(*slot));

	if (slot == NULL)
		return NULL;
	*slot = (struct slot){ .watchdog = -1 };
	TAILQ_INIT(&slot->entries);
	for (int i = 0; i < PORT_COUNT; i++)
		slot->ports[i] = (struct port){ .fd = -1, .on_ready = handlers[i], .slot = slot };
	TAILQ_INSERT_TAIL(&scope->slots, slot, link);
	return slot;
}

static void
slot_free(struct scope *scope, struct slot *slot)
{
	int error = errno;

	for (int i = 0; i < PORT_COUNT; i++)
		port_close(scope->epoll, &slot->ports[i]);
	fd_close(&slot->watchdog);
	if (slot->gate != NULL)
		munmap(slot->gate, sizeof(*slot->gate));
	TAILQ_REMOVE(&scope->slots, slot, link);
	nofork_free(&scope->heap, slot, sizeof(*slot));
	errno = error;
}

static int
open_gate(struct slot *slot)
{
	void *page = mmap(
	    NULL, sizeof(*slot->gate), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (page == MAP_FAILED)
		return -1;
	slot->gate = page;
	return 0;
}

static int
fork_keeper(struct scope *scope, struct slot *slot)
{
	gate *slot_gate = slot->gate; /* the slot itself is not inherited */
	int ends[2], error = 0, watchdog = slot->watchdog;
	pid_t keeper = -1;

	if (fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
		return -1;
	slot->ports[PORT_CONTROL].fd = ends[0];
	if (port_watch(scope->epoll, &slot->ports[PORT_CONTROL], EPOLLIN) == 0 &&
	    (keeper = settings_of(scope)->is_contained ? contain_fork(&error) : fork()) == 0) {
		close(ends[0]);
		close(scope->epoll); /* it may need a free number to find the rest */
		keeper_main(scope->image, ends[1], scope->lifeline.fd, watchdog, slot_gate, error);
	}
	fd_close(&ends[1]);
	if (keeper == -1)
		return -1;
	slot->keeper = keeper;
	if (slot_gate != NULL)
		madvise(slot_gate, sizeof(*slot_gate), MADV_DONTFORK);
	return 0;
}

struct slot *
keepers_add(struct scope *scope)
{
	struct slot *slot = slot_new(scope);

	if (slot == NULL)
		return NULL;
	if ((settings_of(scope)->reuse > 1 && open_gate(slot) == -1) ||
	    (!settings_of(scope)->sandbox.is_on &&
	        (slot->watchdog = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK)) ==
	            -1) ||
	    fork_keeper(scope, slot) == -1) {
		slot_free(scope, slot);
		return NULL;
	}
	placement_advance(&scope->image->placement);
	scope->keepers++;
	return slot;
}

static bool
is_retired(const struct slot *slot)
{
	return slot->ports[PORT_CONTROL].fd == -1;
}

/* The slot used last goes first, since its pages are the likeliest to be in a cache. */
void
keepers_set_idle(struct scope *scope, struct slot *slot, bool is_idle)
{
	if (slot->is_idle)
		TAILQ_REMOVE(&scope->idle, slot, idle_link);
	if ((slot->is_idle = is_idle && !is_retired(slot)))
		TAILQ_INSERT_HEAD(&scope->idle, slot, idle_link);
}

void
keepers_retire(struct scope *scope, struct slot *slot)
{
	if (is_retired(slot))
		return;
	/* A keeper that was forked a moment ago may still hold a copy. */
	shutdown(slot->ports[PORT_CONTROL].fd, SHUT_RDWR);
	port_close(scope->epoll, &slot->ports[PORT_CONTROL]);
	port_close(scope->epoll, &slot->ports[PORT_REFEREE]);
	feed_close(scope, slot);
	keepers_set_idle(scope, slot, false);
	scope->retired++;
}

void
keepers_make_room(struct scope *scope)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &scope->slots, link)
		if (running_in(slot) == NULL)
			keepers_retire(scope, slot);
}

bool
keepers_are_making_room(const struct scope *scope)
{
	return scope->retired > 0 &&
	    (scope->scheduler.ceiling == 1 ||
	        scope->scheduler.ceiling < (size_t)settings_of(scope)->limit);
}

static struct slot *
slot_of(const struct scope *scope, pid_t keeper)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &scope->slots, link)
		if (slot->keeper == keeper)
			break;
	return slot;
}

static bool
is_keeper(pid_t pid, void *scope)
{
	return slot_of(scope, pid) != NULL;
}

static void
bury(struct scope *scope, struct slot *slot, int status)
{
	while (!is_retired(slot) && slot_hear(scope, slot))
		continue;
	keepers_retire(scope, slot);
	slot->keeper = 0;
	scope->keepers--;
	scope->retired--;
	scope->intake.is_stalled = false;
	if (status != 0 || running_in(slot) != NULL)
		scope->has_strays = true;
	if (running_in(slot) == NULL)
		slot_free(scope, slot);
}

static void
collect(struct scope *scope)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
		struct slot *slot = slot_of(scope, pid);

		if (slot != NULL && WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else if (slot != NULL)
			bury(scope, slot, status);
	}
	/* Without wait nothing can be vouched for.  The keepers sweep when the scope is gone. */
	if (pid == -1 && errno != ECHILD && errno != EINTR)
		_exit(1);
}

/* A killed keeper's processes pass to the scope, which cannot tell whose they were. */
static void
sweep(struct scope *scope)
{
	struct slot *slot, *next;

	if ((scope->has_strays = tree_kill_children(scope->tree, 0, is_keeper, scope)))
		return;
	TAILQ_FOREACH_SAFE(slot, &scope->slots, link, next) {
		if (slot->keeper != 0)
			continue;
		slot_conclude(scope, slot, NULL);
		slot_free(scope, slot);
	}
}

int64_t
keepers_reap(struct scope *scope)
{
	if (scope->children_changed || scope->has_strays)
		collect(scope);
	scope->children_changed = false;
	if (scope->has_strays)
		sweep(scope);
	return scope->has_strays ? scope->now + SWEEP_PATIENCE_MS * MILLISECOND : NEVER;
}

void
keepers_end_all(struct scope *scope)
{
	struct pollfd signals = { .fd = scope->signals.fd, .events = POLLIN };
	struct slot *slot;

	TAILQ_FOREACH(slot, &scope->slots, link)
		keepers_retire(scope, slot);
	while (scope->keepers > 0 || scope->has_strays) {
		poll(&signals, 1, SWEEP_PATIENCE_MS);
		process_told_to_end(signals.fd);
		scope->children_changed = true;
		keepers_reap(scope);
	}
}
