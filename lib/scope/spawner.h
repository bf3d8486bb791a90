/* The spawner process: it does nothing but fork a scope for each channel that it is sent. */
#ifndef SCOPE_SPAWNER_H
#define SCOPE_SPAWNER_H

#include "proto/order.h"

struct spawner_start {
	int requests;
	int caller; /* a pidfd */
	/* A socket to a parent that waits until the spawner no longer dies with it; or -1. */
	int parent;
	struct mailbox *mailbox; /* of that parent, if it is a worker */
};

/* Takes over a fresh fork with every signal blocked. */
_Noreturn void spawner_main(struct spawner_start start);
/*
 * The same for the fork of a worker that came straight from a spawner.  It goes back to where that
 * spawner began, or the stack would grow with each generation until it overflowed.
 */
_Noreturn void spawner_take_over(struct spawner_start start);

#endif
