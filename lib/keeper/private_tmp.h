/* A fresh temporary directory for each of a slot's tasks. */
#ifndef KEEPER_PRIVATE_TMP_H
#define KEEPER_PRIVATE_TMP_H

#include "worker/parent.h"

enum { TMP_NAME_SIZE = 24 };

struct private_tmp {
	struct grant *slot; /* the slot's directory; NULL if the run has no private ones */
	struct stat made;   /* the task's directory, as the task got it */
	bool is_reusable;   /* the last task's is unused, and has been renamed for the next */
	bool is_exposed;    /* a task of another slot may have a grant above it */
	const char *name;   /* of the outermost level */
};

/* The scope names the outermost level, so that it or the broker can remove what a keeper leaves. */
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
