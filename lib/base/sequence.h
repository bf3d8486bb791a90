/* A sequence of its own for each task, from rand and random and from the drand48 family. */
#ifndef BASE_SEQUENCE_H
#define BASE_SEQUENCE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A run has a seed for each generator, so that seeding one makes it repeatable by itself. */
enum { SEED_RANDOM, SEED_RAND48, SEED_COUNT };

/* The words that random works on, in a ring. */
struct random_table {
	uint32_t *words;
	size_t count, next;
};

/* Takes a run's seeds from this process's generators, which moves them on. */
void sequence_draw(uint64_t seeds[SEED_COUNT]);

/* The first comes before the fork of a scope or spawner, and the second after it, in the child. */
struct random_table sequence_locate(void);
void sequence_inherit(struct random_table located);

/* In a worker, before each task. */
void sequence_begin(const uint64_t seeds[SEED_COUNT], uint64_t index);
/* Whether the task has switched to another table.  That may be gone now, so none can follow it. */
bool sequence_has_left_table(void);

#endif
