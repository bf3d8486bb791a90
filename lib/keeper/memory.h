/* The memory that a task's processes hold together, as far as /proc shows it. */
#ifndef KEEPER_MEMORY_H
#define KEEPER_MEMORY_H

#include "base/tree.h"

/* From a quick look, which walks no page tables.  Pages that are shared count again and again. */
uint64_t memory_at_most(const struct process *process);

/* Siblings are visited in a row, so this saves reading their parent for each. */
struct last_parent {
	pid_t pid;
	uint64_t at_most;
};

/* How much of that it may have in common with its parent. */
uint64_t memory_inherited(const struct process *process, struct last_parent *last);

/* From a close one, which takes some 10 ms for each GiB.  files is what memfd.h has found. */
uint64_t memory_held(int tree, bool is_command, uint64_t files);

#endif
