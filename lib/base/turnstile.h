/* Lets a bounded number of threads in at a time, in the order in which they came. */
#ifndef BASE_TURNSTILE_H
#define BASE_TURNSTILE_H

#include <bsd/sys/queue.h>
#include <pthread.h>
#include <stdbool.h>
#include <stddef.h>

struct turnstile {
	pthread_mutex_t lock;
	size_t inside, most;
	TAILQ_HEAD(, waiter) waiters;
};

void turnstile_init(struct turnstile *turnstile, size_t most);
void turnstile_resize(struct turnstile *turnstile, size_t most);
/* A thread that is cancelled while it waits has not entered, nor has one that gets EINTR. */
int turnstile_enter(struct turnstile *turnstile, bool is_interruptible);
void turnstile_leave(struct turnstile *turnstile);

#endif
