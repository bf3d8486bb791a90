/* A fresh temporary directory for each of a slot's tasks. */
#ifndef KEEPER_PRIVATE_TMP_H
#define KEEPER_PRIVATE_TMP_H

#include "worker/image.h"

enum { TMP_NAME_SIZE = 24 };

struct private_tmp {
	struct grant *directory; /* NULL if the run has none */
	struct stat made;        /* the directory, as the task got it */
	bool is_made;            /* the next task's is there already */
	bool is_exposed;  /* a task of another slot may have been allowed what is around it */
	const char *name; /* the scope's, for the directory or its cover */
};

/* In the scope: names a slot's directory.  It, or the broker, removes what a keeper has left. */
int private_tmp_name(char name[TMP_NAME_SIZE]);
void private_tmp_remove(const struct image *image, const char *name);

/* In a new keeper, before the sandbox: makes the directory, and allows it to the slot's tasks. */
int private_tmp_open(struct private_tmp *tmp, struct parent *parent, const char *name);
/* Around each task.  After a failure the keeper must take no more. */
int private_tmp_begin(
    struct private_tmp *tmp, const struct parent *parent, bool run_has_had_grants);
int private_tmp_end(struct private_tmp *tmp, struct parent *parent);
void private_tmp_close(const struct private_tmp *tmp, const struct parent *parent);

#endif
