/*
 * Landlock allows a file and not its name, but editors and updaters replace a file by renaming
 * another over it.  So before each task, a keeper checks that the paths that the caller named still
 * lead to the same files.  If not it ends, and the next keeper starts with the new files.
 */
#ifndef SANDBOX_REPLACED_H
#define SANDBOX_REPLACED_H

#include "proto/grants.h"

/* A hash of the files that those paths lead to now.  root is as for path_status. */
uint64_t replaced_fingerprint(const struct grants *grants, int root);

/* Points the grants of regular files at their replacements.  Returns whether there were any. */
bool replaced_follow(struct grants *grants);

/*
 * A task with such a grant could rename a file that it may not read onto a path that the next task
 * may read.  Once a run has had one, replacements must not be followed.
 */
bool replaced_has_write_only_grant(const char *packed);

#endif
