/*
 * A slot that is both confined and contained has its own /proc, /tmp and /dev/shm.  They are
 * mounted once, before the keeper gives up the right to mount.  So a task whose own grants or
 * directory lie in the real /tmp needs a new keeper to itself.  Nothing is ever cleaned up: a
 * keeper whose task has changed /tmp or /dev/shm ends, and the next one mounts new ones.
 */
#ifndef KEEPER_MOUNTS_H
#define KEEPER_MOUNTS_H

#include "proto/packed.h"
#include "worker/parent.h"

/* /tmp or /dev/shm, as it was when new. */
struct scratch {
	const char *path; /* NULL if the real one has been left in place */
	struct stat status;
	uint64_t free_files;
};

struct mounts {
	struct scratch scratch[SCRATCH_COUNT];
	bool is_for_one_task;
};

/* In the scope: whether the task needs a keeper to itself. */
bool mounts_need_own_keeper(const struct image *image, const struct packed *packed);

/* In a new keeper, before the sandbox.  spec is NULL unless the keeper is for that spec alone. */
int mounts_make(struct mounts *mounts, struct parent *parent, const struct packed *packed);

/* The memory that the task's files take. */
uint64_t mounts_bytes(const struct mounts *mounts);

/* After a task: whether the keeper must take no other. */
bool mounts_are_used_up(const struct mounts *mounts);

#endif
