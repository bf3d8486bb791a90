/* The anonymous files that a task holds open, which are memory whether or not it maps them. */
#ifndef KEEPER_MEMFD_H
#define KEEPER_MEMFD_H

#include "base/buffer.h"
#include "base/tree.h"
#include "worker/launch.h"

/* The anonymous files that belong to the caller or the library, and do not count for the task. */
struct given_files {
	ino_t inodes[PASSED_FDS_MAX];
	uint64_t input_size; /* if its input is a file; otherwise 0 */
	int value_file;      /* the keeper's descriptor, or -1 */
	size_t count;
};

void memfd_note_given(
    struct given_files *given, const struct launch *launch, uint64_t input_size, int value_file);
/* The most that the task can have mapped of the files for its input and its value. */
uint64_t memfd_transport_bytes(const struct given_files *given);

/* Adds those of one process to a list. */
void memfd_collect(struct buffer *list, const struct process *process);

/* The bytes in them, each file counted once.  It frees the list. */
uint64_t memfd_total(struct buffer *list, const struct given_files *given);

#endif
