/* The fork by which a process that has set itself up leaves a spawner in its place. */
#ifndef CALLER_SUCCESSOR_H
#define CALLER_SUCCESSOR_H

#include <sys/types.h>

/*
 * As fork.  The child gets every signal blocked, and in *socket the parent of a spawner_start.  The
 * parent returns once that spawner can outlive it, and is then to exit with *socket still open.
 * EBUSY means that threads are running.
 */
pid_t successor_fork(int *socket);

#endif
