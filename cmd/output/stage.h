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
	char *directory; /* that it lies in, with a slash at the end */
	char name[32];
	int parent, fd, lock;
	size_t users;
	struct workspace *spares; /* empty directories, since making one is dear */
	size_t spare_count;
};

/* It is not to be copied. */
struct stages {
	TAILQ_HEAD(stage_queue, stage) all; /* the last used comes first */
	size_t count, most;   /* of those, and as many as take half of the descriptors */
	struct hash_map made; /* the directories that were made for them */
};

void stages_init(struct stages *stages);
/* That of a directory, which is made if need be, and in which no link is followed; or NULL. */
struct stage *stages_take(struct stages *stages, struct span directory);
void stages_release(struct stages *stages, struct stage *stage);
void stages_free(struct stages *stages);

/* Removes from a directory the stages of runs that were killed. */
void stage_sweep(struct span directory);

#endif
