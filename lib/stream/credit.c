#include "stream/credit.h"

#include <sys/param.h>

void
credit_init(struct credit_pool *pool, size_t total)
{
	*pool = (struct credit_pool){ .total = total };
	TAILQ_INIT(&pool->members);
	TAILQ_INIT(&pool->line);
}

static bool
wants_credit(const struct credit_holder *holder)
{
	return !holder->is_idle && holder->held < holder->share &&
	    (!holder->takes_batches || holder->held <= holder->share / 2);
}

static void
line_up(struct credit_pool *pool, struct credit_holder *holder)
{
	if (holder->is_in_line || !wants_credit(holder))
		return;
	holder->is_in_line = true;
	TAILQ_INSERT_TAIL(&pool->line, holder, in_line);
}

void
credit_join(struct credit_pool *pool, struct credit_holder *holder)
{
	TAILQ_INSERT_TAIL(&pool->members, holder, among_members);
	pool->member_count++;
}

void
credit_leave(struct credit_pool *pool, struct credit_holder *holder)
{
	TAILQ_REMOVE(&pool->members, holder, among_members);
	pool->member_count--;
	holder->share = 0;
}

void
credit_divide(struct credit_pool *pool)
{
	size_t rank = 0, count = pool->member_count;
	struct credit_holder *member;

	TAILQ_FOREACH(member, &pool->members, among_members) {
		member->share = pool->total / count + (rank++ < pool->total % count);
		member->share = MAX(member->share, 1);
		line_up(pool, member);
	}
}

struct credit_holder *
credit_next(struct credit_pool *pool, size_t *amount)
{
	struct credit_holder *next;

	while (pool->given < pool->total && (next = TAILQ_FIRST(&pool->line)) != NULL) {
		TAILQ_REMOVE(&pool->line, next, in_line);
		next->is_in_line = false;
		if (wants_credit(next)) {
			*amount = MIN(next->share - next->held, pool->total - pool->given);
			return next;
		}
	}
	return NULL;
}

void
credit_give(struct credit_pool *pool, struct credit_holder *holder, size_t amount)
{
	pool->given += amount;
	holder->held += amount;
	line_up(pool, holder);
}

void
credit_return(struct credit_pool *pool, struct credit_holder *holder, size_t amount)
{
	pool->given -= amount;
	holder->held -= amount;
	line_up(pool, holder);
}
