/*
 * Credits bound how far a merge's sources run ahead of its consumer.  A source needs one for each
 * pull, and it returns to the pool when the consumer has the element.  A source may hold only its
 * share, so that an idle one cannot take them all.  With fewer credits than sources, every share is
 * one and the sources wait in line.
 *
 * A grant costs a system call and a wake-up.  That is far more than cutting a record from bytes
 * already read, so such a source takes credits in batches, when half of its share has come back.
 */
#ifndef STREAM_CREDIT_H
#define STREAM_CREDIT_H

#include <bsd/sys/queue.h>
#include <stdbool.h>
#include <stddef.h>

struct credit_holder {
	TAILQ_ENTRY(credit_holder) among_members, in_line;
	size_t held, share;
	bool is_idle; /* it has no use for credits at present */
	bool is_in_line, takes_batches;
};

TAILQ_HEAD(credit_holders, credit_holder);

struct credit_pool {
	size_t total, given, member_count;
	struct credit_holders members, line;
};

void credit_init(struct credit_pool *pool, size_t total);
void credit_join(struct credit_pool *pool, struct credit_holder *holder);
/* The credits that it holds must still be returned. */
void credit_leave(struct credit_pool *pool, struct credit_holder *holder);
/* Works out the shares again, after sources have joined or left. */
void credit_divide(struct credit_pool *pool);

/* Takes the next in line, and says how much it may have; or NULL. */
struct credit_holder *credit_next(struct credit_pool *pool, size_t *amount);
void credit_give(struct credit_pool *pool, struct credit_holder *holder, size_t amount);
/* If it then wants credit, even after an amount of 0, it goes to the back of the line. */
void credit_return(struct credit_pool *pool, struct credit_holder *holder, size_t amount);

#endif
