/* The memory that a task's processes hold together, as far as /proc shows it. */
#ifndef KEEPER_MEMORY_H
#define KEEPER_MEMORY_H

#include "base/tree.h"

/* From a quick look, which walks no page tables.  Pages that are shared count again and again. */
uint64_t memory_at_most(const struct process *process);

/* From a close one, which takes some 10 ms for each GiB.  files is what memfd.h has found. */
uint64_t memory_held(int tree, bool is_command, uint64_t files);

#endif
