/* A sample lists a task's processes and what each has used, from one walk through /proc. */
#ifndef KEEPER_SAMPLE_H
#define KEEPER_SAMPLE_H

#include <time.h>

#include "keeper/memfd.h"
#include "keeper/memory.h"
#include "keeper/mounts.h"

struct member {
	pid_t pid, forker; /* as in struct process */
	pid_t reader;      /* a living thread, through which its memory can be read */
	clockid_t clock;
	uint64_t started, threads, faults;
	int64_t cpu, reaped_cpu;
	uint64_t memory_at_most;
	struct memory_use use; /* only during sample_measure_memory */
};

/* The members are read one after another, so the sums do not describe any one moment. */
struct sample {
	struct buffer members;
	uint64_t threads, faults, memory_at_most;
	uint64_t files; /* the bytes in their anonymous files */
	int64_t cpu;    /* never too high, since a parent is read before it can reap its children */
	pid_t hidden;   /* the first that is alive and could not be read, or 0 */
	bool is_current; /* none is known to have run, ended or moved since */
};

/* given is NULL to leave out memory. */
void sample_take(struct sample *sample, int tree, const struct given_files *given);

/* Whether any member has run since, without which nothing can have changed.  Adds to *spent. */
bool sample_has_changed(struct sample *sample, int64_t *spent);

/* Reads the members again, and returns how many threads they had at one moment. */
uint64_t sample_confirm_threads(const struct sample *sample);

/* Reads the members' memory in detail, and does so again if it finds more than the limit. */
struct memory_range sample_measure_memory(struct sample *sample, const struct given_files *given,
    const struct mounts *mounts, uint64_t inherited, uint64_t limit);

static inline size_t
sample_count(const struct sample *sample)
{
	return buffer_size(&sample->members) / sizeof(struct member);
}

#endif
