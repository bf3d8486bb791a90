/* A list of the task's processes and what each has used, from one walk through /proc. */
#ifndef KEEPER_CENSUS_H
#define KEEPER_CENSUS_H

#include <time.h>

#include "keeper/memfd.h"
#include "keeper/memory.h"
#include "keeper/mounts.h"

struct member {
	pid_t pid, forker;
	pid_t reader; /* a thread that shows its memory, as the first does not once it has ended */
	clockid_t clock;
	uint64_t started, threads, faults;
	int64_t cpu, reaped_cpu;
	uint64_t memory_at_most;
	struct holding holding; /* only during census_measure_memory */
};

/* The members are read one after another, so the sums are not of any one moment. */
struct census {
	struct buffer members;
	uint64_t threads, faults, memory_at_most;
	uint64_t files; /* the bytes in their anonymous files */
	int64_t cpu;    /* never too high, since a parent is read before it can reap its children */
	pid_t hidden;   /* the first that is alive and could not be read, or 0 */
	bool is_current; /* none is known to have run, ended or moved since */
};

/* given is NULL to leave out memory. */
void census_take(struct census *census, int tree, const struct given_files *given);

/* Adds the CPU time that they have used since to *spent.  If none has run, nothing has changed. */
bool census_has_changed(struct census *census, int64_t *spent);

/* Reads the members again, and returns how many threads they had at one moment. */
uint64_t census_confirm_threads(const struct census *census);

/* A close look, and a second if it finds more than the limit. */
struct memory_range census_measure_memory(struct census *census, const struct given_files *given,
    const struct mounts *mounts, uint64_t inherited, uint64_t limit);

static inline size_t
census_count(const struct census *census)
{
	return buffer_size(&census->members) / sizeof(struct member);
}

#endif
