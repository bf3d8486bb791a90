/* The spawner process: it does nothing but fork a scope for each channel that it is sent. */
#ifndef SCOPE_SPAWNER_H
#define SCOPE_SPAWNER_H

struct spawner_fds {
	int requests;
	int caller; /* a pidfd */
	int ready;  /* to be closed once the spawner no longer dies with its parent; or -1 */
};

/* Takes over a fresh fork with every signal blocked. */
_Noreturn void spawner_main(struct spawner_fds fds);
/*
 * The same for the fork of a worker that came straight from a spawner.  It goes back to where that
 * spawner began, or the stack would grow with each generation until it overflowed.
 */
_Noreturn void spawner_take_over(struct spawner_fds fds);

#endif
