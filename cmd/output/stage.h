/* A hidden directory beside the files of --output, in which they are written. */
#ifndef CMD_STAGE_H
#define CMD_STAGE_H

#include <bsd/sys/queue.h>

#include "common/hash.h"

/* A file or directory in a stage. */
struct workspace {
	char name[24];
	int fd;
};

struct stage {
	TAILQ_ENTRY(stage) link;
	char *directory; /* the one that it lies in, ending in a slash */
	char name[32];
	int parent, fd, lock;
	size_t users;
	struct workspace *spares; /* empty directories to reuse, since making one is slow */
	size_t spare_count;
};

/* All the stages of a run.  It starts as all zeros, after which its queue needs TAILQ_INIT. */
struct stages {
	TAILQ_HEAD(stage_queue, stage) all; /* the last used comes first */
	size_t count, most;   /* most is as many as would take half of the descriptors */
	struct hash_map made; /* the directories that were made for them */
};

/* Returns the stage in a directory, or NULL.  It makes the directory, and follows no link. */
struct stage *stages_take(struct stages *stages, struct span directory);
void stages_release(struct stages *stages, struct stage *stage);
void stages_free(struct stages *stages);

/* Removes from a directory the stages of runs that were killed. */
void stage_sweep(struct span directory);

#endif
