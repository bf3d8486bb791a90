/* Waiting for another process to change a word of shared memory. */
#ifndef BASE_FUTEX_H
#define BASE_FUTEX_H

#include <stdatomic.h>
#include <stdbool.h>

/* Sleeps unless the word has changed.  It may return early. */
void futex_wait(atomic_uint *word, unsigned seen);
void futex_wake(atomic_uint *word);

/*
 * Spinning saves two wake-ups if the other process is running and about to answer, and wastes a CPU
 * if not.  So each spin that fails doubles the number of waits that go without.
 */
struct spinner {
	bool has_two_cpus;
	unsigned skips, penalty;
};

void spinner_init(struct spinner *spinner);
/* Returns whether one of the bits is set.  It takes some tens of microseconds at most. */
bool spinner_await(struct spinner *spinner, const atomic_uint *word, unsigned bits);

#endif
