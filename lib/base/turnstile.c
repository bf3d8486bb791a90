#include "base/turnstile.h"

#include "base/finally.h"

struct waiter {
	TAILQ_ENTRY(waiter) link;
	struct turnstile *turnstile;
	pthread_cond_t woken;
	bool is_let_in, has_entered;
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

static void
wait_in_line(void *context)
{
	struct waiter *waiter = context;

	while (!waiter->is_let_in)
		pthread_cond_wait(&waiter->woken, &waiter->turnstile->lock);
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

void
turnstile_enter(struct turnstile *turnstile)
{
	pthread_mutex_lock(&turnstile->lock);
	if (turnstile->inside < turnstile->most) {
		turnstile->inside++;
		pthread_mutex_unlock(&turnstile->lock);
		return;
	}

	struct waiter waiter = { .turnstile = turnstile, .woken = PTHREAD_COND_INITIALIZER };

	TAILQ_INSERT_TAIL(&turnstile->waiters, &waiter, link);
	try_finally(wait_in_line, stop_waiting, &waiter);
}

void
turnstile_leave(struct turnstile *turnstile)
{
	pthread_mutex_lock(&turnstile->lock);
	turnstile->inside--;
	let_in(turnstile);
	pthread_mutex_unlock(&turnstile->lock);
}
