/* The memory that a task's processes hold together, as far as /proc shows it.  All is in bytes. */
#ifndef KEEPER_MEMORY_H
#define KEEPER_MEMORY_H

#include "base/tree.h"

/* One process's memory, without what the kernel may take back: pages of files, and of MADV_FREE. */
struct memory_use {
	uint64_t sole;    /* anonymous, and in no other process */
	uint64_t share;   /* anonymous, each page divided among all who have it */
	uint64_t gained;  /* anonymous, beyond all that it can have inherited from the keeper */
	uint64_t shmem;   /* its share of shared mappings */
	uint64_t lazy;    /* given up with MADV_FREE */
	uint64_t unknown; /* the most that it can hold, if it may not be read in detail */
};

struct memory_sum {
	struct memory_use all;
	uint64_t most_shared; /* by any one process, of what it has gained */
	uint64_t inherited;
};

/* The two differ only if a process may not be read in detail. */
struct memory_range {
	uint64_t certain, possible;
	bool can_grow_unseen; /* pages given up with MADV_FREE come back without a fault */
};

/* A quick figure that is too high: it counts inherited and shared pages in full. */
uint64_t memory_at_most(const struct process *process);

/* These two read in detail, for which the kernel walks the page tables: some 10 ms for each GiB. */
uint64_t memory_of_keeper(void);
/* Lowers each figure to what the process holds now.  inherited is the keeper's, for a function. */
void memory_lower(struct memory_use *use, const struct process *process, uint64_t inherited);

void memory_add(struct memory_sum *sum, const struct memory_use *use);
/* Leaves out so many bytes of the shared mappings, which the sums do not tell apart. */
void memory_exempt(struct memory_sum *sum, uint64_t bytes);
/* files is the bytes that the task holds in memfds and in its own /tmp. */
struct memory_range memory_total(const struct memory_sum *sum, uint64_t files);

#endif
