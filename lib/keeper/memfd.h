/* The anonymous files that a task holds open, which are memory whether or not it maps them. */
#ifndef KEEPER_MEMFD_H
#define KEEPER_MEMFD_H

#include "base/buffer.h"
#include "base/tree.h"
#include "worker/launch.h"
#include "worker/parent.h"

/* The anonymous files that belong to the caller or the library, and do not count for the task. */
struct given_files {
	ino_t inodes[PASSED_FDS_MAX];
	size_t count;
	uint64_t input_size; /* if its input is a file; otherwise 0 */
	const struct parent *parent;
};

void memfd_note_given(struct given_files *given, const struct launch *launch);
/* The most that the task has mapped of its input, its value, and the values that it inherited. */
uint64_t memfd_transport_bytes(const struct given_files *given);

/* Adds those of one process to a list. */
void memfd_collect(struct buffer *list, const struct process *process);

/* The bytes in them, each file counted once.  It frees the list. */
uint64_t memfd_total(struct buffer *list, const struct given_files *given);

#endif
