/* Asks a function that has timed out or broken a limit where it is, before it is stopped. */
#ifndef KEEPER_STUCK_H
#define KEEPER_STUCK_H

#include "worker/parent.h"

/*
 * Returns with the answer, or when the run's wait or longest_wait is up.  worker must not have been
 * reaped.
 */
void stuck_ask(const struct parent *parent, pid_t worker, int64_t longest_wait);
/* Lets it go on, once it has been sent the signal that stops it. */
void stuck_release(const struct parent *parent);

#endif
