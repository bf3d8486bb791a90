/* All of the scope's slots: finding one for a task, and clearing up when a keeper has exited. */
#ifndef SCOPE_POOL_H
#define SCOPE_POOL_H

#include "scope/slot.h"

struct pool {
	struct scope *scope;
	struct slots slots;
	int tree;
	bool has_strays; /* a keeper may have left processes behind */
};

int pool_init(struct pool *pool, struct scope *scope);
size_t pool_keepers(const struct pool *pool); /* that are not reaped yet */

/*
 * Frees what slots without a task hold, if the scope needs room.  False until that has been
 * done.
 */
bool pool_make_room(struct pool *pool);
void pool_start(struct pool *pool, struct entry *entry);
void pool_set_limit(struct pool *pool, int limit);
void pool_drop_queued(struct pool *pool);

/*
 * Retires the keepers that will get no task, and all but one of those that have long had none.
 * Returns when to call it again.
 */
int64_t pool_shrink(struct pool *pool);

/* The only place where slots are freed.  Returns when to call it again unprompted, or NEVER. */
int64_t pool_reap(struct pool *pool);
/* Returns when no process of the run is left.  signals is the scope's signalfd. */
void pool_end(struct pool *pool, int signals);

#endif
