/* The memory that a task's processes hold together, as far as /proc shows it.  All is in bytes. */
#ifndef KEEPER_MEMORY_H
#define KEEPER_MEMORY_H

#include "base/tree.h"

/* One process's, without what the kernel may take back: pages of files, and of MADV_FREE. */
struct holding {
	uint64_t sole;    /* anonymous, and in no other process */
	uint64_t share;   /* anonymous, each page divided among all who have it */
	uint64_t gained;  /* anonymous, beyond all that it can have inherited from the keeper */
	uint64_t shmem;   /* its share of shared mappings */
	uint64_t lazy;    /* given up with MADV_FREE */
	uint64_t unknown; /* of a process that cannot be read closely: the most that it can hold */
};

struct memory_sum {
	struct holding all;
	uint64_t most_shared; /* by any one process, of what it has gained */
	uint64_t inherited;
};

/* The two differ only if a process could not be read closely. */
struct memory_range {
	uint64_t certain, possible;
	bool can_grow_unseen; /* pages given up with MADV_FREE come back without a fault */
};

/* From a quick look, which walks no page tables.  Pages that are shared count again and again. */
uint64_t memory_at_most(const struct process *process);

/* These two look closely, which takes some 10 ms for each GiB. */
uint64_t memory_of_keeper(void);
/* Lowers each figure to what the process holds now.  inherited is the keeper's, for a function. */
void memory_lower(struct holding *holding, const struct process *process, uint64_t inherited);

void memory_add(struct memory_sum *sum, const struct holding *holding);
/* files is what the task holds in files that are memory. */
struct memory_range memory_total(const struct memory_sum *sum, uint64_t files);

#endif
