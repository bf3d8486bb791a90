/*
 * The scope is a subreaper too, so the processes of a keeper that was killed become its children.
 * It cannot tell whose they were: every child that is not a keeper is killed, and no orphaned slot
 * gives an outcome until all of those are dead.
 */
#include "scope/pool.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/process.h"
#include "base/tree.h"
#include "keeper/mounts.h"
#include "scope/reuse.h"
#include "scope/slot_events.h"

#define LONGEST_IDLE (5 * SECOND)

int
pool_init(struct pool *pool, struct scope *scope)
{
	*pool = (struct pool){ .scope = scope };
	TAILQ_INIT(&pool->slots.all);
	TAILQ_INIT(&pool->slots.free);
	return prctl(PR_SET_CHILD_SUBREAPER, 1) == -1 ? -1 : (pool->tree = tree_open());
}

size_t
pool_keepers(const struct pool *pool)
{
	size_t count = 0;

	for (int state = 0; state < SLOT_ORPHANED; state++)
		count += pool->slots.count[state];
	return count;
}

bool
pool_make_room(struct pool *pool)
{
	struct scope *scope = pool->scope;
	size_t ceiling = scope->scheduler.ceiling;
	struct slot *slot;

	if (scope->needs_room)
		TAILQ_FOREACH(slot, &pool->slots.all, link)
			if (slot_task(slot) == NULL)
				slot_retire(slot);
	scope->needs_room = false;
	return pool->slots.count[SLOT_RETIRED] == 0 ||
	    (ceiling > 1 && ceiling == (size_t)scope->settings->limit);
}

void
pool_start(struct pool *pool, struct entry *entry)
{
	struct scope *scope = pool->scope;
	size_t kept = scope_kept_count(scope);
	bool is_alone = scope->settings->never_waits ||
	    (pool_keepers(pool) == kept && scope->scheduler.ceiling <= kept + 1);
	bool is_reused = reuse_suits(scope->settings, entry->packed);
	const struct packed *special =
	    mounts_need_own_keeper(scope->image, entry->packed) ? entry->packed : NULL;
	struct slot *slot = special == NULL ? TAILQ_FIRST(&pool->slots.free) : NULL;
	bool was_free = slot != NULL;

	if (was_free && slot->state == SLOT_WAITING && !is_reused) {
		slot_retire(slot);
		slot = NULL;
	}
	if (slot == NULL)
		slot = slot_new(scope, &pool->slots, special);
	if (slot != NULL && slot_start(slot, entry, is_reused, is_alone) == 0)
		return;
	if (was_free && (errno == EPIPE || errno == ECONNRESET)) /* someone has killed its keeper */
		scheduler_requeue(&scope->scheduler, &entry->scheduled);
	else
		scope_fail_to_start(scope, entry, errno, is_alone);
}

/* A reused worker would go on with the tasks that were written ahead of it. */
static void
recall_followers(struct pool *pool)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &pool->slots.all, link)
		if (slot->state == SLOT_SERVING && slot->input.count > 1)
			slot_recall(slot);
}

void
pool_set_limit(struct pool *pool, int limit)
{
	struct scope *scope = pool->scope;

	scope->image->settings.limit = limit;
	scheduler_heed_limit(&scope->scheduler);
	if (scheduler_is_over_limit(&scope->scheduler))
		recall_followers(pool);
}

void
pool_drop_queued(struct pool *pool)
{
	scheduler_drop_queued(&pool->scope->scheduler);
	recall_followers(pool);
}

int64_t
pool_shrink(struct pool *pool)
{
	struct slot *oldest;

	while (
	    scope_has_started_all(pool->scope) && (oldest = TAILQ_FIRST(&pool->slots.free)) != NULL)
		slot_retire(oldest);
	while ((oldest = TAILQ_LAST(&pool->slots.free, free_slots)) !=
	    TAILQ_FIRST(&pool->slots.free)) {
		if (pool->scope->now < oldest->free_since + LONGEST_IDLE)
			return oldest->free_since + LONGEST_IDLE;
		slot_retire(oldest);
	}
	return NEVER;
}

static struct slot *
slot_of(const struct pool *pool, pid_t keeper)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &pool->slots.all, link)
		if (slot->control.keeper == keeper && slot->state != SLOT_ORPHANED)
			break;
	return slot;
}

static bool
is_spared(pid_t pid, void *context)
{
	const struct pool *pool = context;

	return slot_of(pool, pid) != NULL || pid == pool->scope->spawner;
}

static void
on_keeper_exit(struct pool *pool, struct slot *slot, int status)
{
	slot_on_keeper_exit(slot);
	pool->has_strays |= status != 0 || slot_task(slot) != NULL;
	if (slot_task(slot) == NULL)
		slot_free(slot);
}

static void
reap_children(struct pool *pool)
{
	int status;
	pid_t pid;

	while ((pid = waitpid(-1, &status, WNOHANG | WUNTRACED | __WALL)) > 0) {
		struct slot *slot = slot_of(pool, pid);

		if (slot != NULL && WIFSTOPPED(status))
			kill(pid, SIGCONT);
		else if (slot != NULL)
			on_keeper_exit(pool, slot, status);
	}
	/* Without wait nothing can be vouched for.  The keepers sweep when the scope is gone. */
	if (pid == -1 && errno != ECHILD && errno != EINTR)
		_exit(1);
}

int64_t
pool_reap(struct pool *pool)
{
	struct slot *slot, *next;

	reap_children(pool);
	if (!pool->has_strays)
		return NEVER;
	if ((pool->has_strays = tree_kill_children(pool->tree, 0, is_spared, pool)))
		return pool->scope->now + SWEEP_PATIENCE_MS * MILLISECOND;
	TAILQ_FOREACH_SAFE(slot, &pool->slots.all, link, next)
		if (slot->state == SLOT_ORPHANED)
			slot_free(slot);
	return NEVER;
}

void
pool_end(struct pool *pool, int signals)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &pool->slots.all, link)
		slot_retire(slot);
	while (pool_keepers(pool) > 0 || pool->has_strays) {
		poll(&(struct pollfd){ .fd = signals, .events = POLLIN }, 1, SWEEP_PATIENCE_MS);
		process_told_to_end(signals);
		pool_reap(pool);
	}
}
