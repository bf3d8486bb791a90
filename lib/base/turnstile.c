#include "base/turnstile.h"

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "base/hooks.h"

struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct turnstile *turnstile;
	pthread_cond_t woken;
	bool is_interruptible, is_let_in, has_entered;
};

void
turnstile_init(struct turnstile *turnstile, size_t most)
{
	*turnstile = (struct turnstile){ .lock = PTHREAD_MUTEX_INITIALIZER, .most = most };
	TAILQ_INIT(&turnstile->waiters);
}

/* A place is handed over and never left free, so that a newcomer cannot jump the queue. */
static void
let_in(struct turnstile *turnstile)
{
	struct waiter *first;

	while (turnstile->inside < turnstile->most &&
	    (first = TAILQ_FIRST(&turnstile->waiters)) != NULL) {
		TAILQ_REMOVE(&turnstile->waiters, first, link);
		turnstile->inside++;
		first->is_let_in = true;
		pthread_cond_signal(&first->woken);
	}
}

void
turnstile_resize(struct turnstile *turnstile, size_t most)
{
	pthread_mutex_lock(&turnstile->lock);
	turnstile->most = most;
	let_in(turnstile);
	pthread_mutex_unlock(&turnstile->lock);
}

/* The runtime is asked without the lock, since it may take locks of its own. */
static bool
is_interrupted(struct turnstile *turnstile)
{
	int cancellable;
	bool result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	pthread_mutex_unlock(&turnstile->lock);
	result = hooks_want_interruption();
	pthread_mutex_lock(&turnstile->lock);
	pthread_setcancelstate(cancellable, NULL);
	return result;
}

static void
wait_in_line(void *context)
{
	struct waiter *waiter = context;
	pthread_mutex_t *lock = &waiter->turnstile->lock;

	while (!waiter->is_let_in) {
		int64_t until = waiter->is_interruptible ? hooks_wake_time(NEVER) : NEVER;

		if (until == NEVER)
			pthread_cond_wait(&waiter->woken, lock);
		else if (pthread_cond_clockwait(&waiter->woken, lock, CLOCK_MONOTONIC,
		             &(struct timespec){
		                 (time_t)(until / SECOND), (long)(until % SECOND) }) != 0 &&
		    is_interrupted(waiter->turnstile))
			return;
	}
	waiter->has_entered = true;
}

static void
stop_waiting(void *context)
{
	struct waiter *waiter = context;
	struct turnstile *turnstile = waiter->turnstile;

	if (!waiter->is_let_in) {
		TAILQ_REMOVE(&turnstile->waiters, waiter, link);
	} else if (!waiter->has_entered) {
		turnstile->inside--;
		let_in(turnstile);
	}
	pthread_mutex_unlock(&turnstile->lock);
}

int
turnstile_enter(struct turnstile *turnstile, bool is_interruptible)
{
	pthread_mutex_lock(&turnstile->lock);
	if (turnstile->inside < turnstile->most) {
		turnstile->inside++;
		pthread_mutex_unlock(&turnstile->lock);
		return 0;
	}

	struct waiter waiter = { .turnstile = turnstile,
		.woken = PTHREAD_COND_INITIALIZER,
		.is_interruptible = is_interruptible };

	TAILQ_INSERT_TAIL(&turnstile->waiters, &waiter, link);
	try_finally(wait_in_line, stop_waiting, &waiter);
	return waiter.has_entered ? 0 : fail(EINTR);
}

void
turnstile_leave(struct turnstile *turnstile)
{
	pthread_mutex_lock(&turnstile->lock);
	turnstile->inside--;
	let_in(turnstile);
	pthread_mutex_unlock(&turnstile->lock);
}
