/* The anonymous files that a task holds open, which are memory whether or not it maps them. */
#ifndef KEEPER_MEMFD_H
#define KEEPER_MEMFD_H

#include "base/buffer.h"
#include "base/tree.h"
#include "worker/image.h"

/* The files that came with a task.  They are the caller's, and cost the task nothing. */
struct given_files {
	ino_t inodes[PASSED_FDS_MAX];
	size_t count;
};

void memfd_note_given(struct given_files *given, const struct launch *launch);

/* Adds those of one process to a list. */
void memfd_collect(struct buffer *list, const struct process *process);

/* The bytes in them, each file counted once.  It frees the list. */
uint64_t memfd_total(struct buffer *list, const struct given_files *given);

#endif
