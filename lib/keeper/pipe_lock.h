/* The keeper's answer when the scope is stuck on one of its task's pipes (scope/pipes.h). */
#ifndef KEEPER_PIPE_LOCK_H
#define KEEPER_PIPE_LOCK_H

#include <stdbool.h>
#include <stdint.h>

/* When the timer first and last rang, in the present spell.  All zeros at first. */
struct stall {
	int64_t since, until;
};

/*
 * For when the timer is readable.  Returns whether a thread was found in a call that locks
 * pipes.
 */
bool pipe_lock_break(struct stall *stall, int timer, int tree);

#endif
