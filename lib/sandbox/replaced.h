/*
 * Landlock allows a file and not its name, but editors and updaters replace a file by renaming
 * another over it.  So a keeper checks before each task whether the paths that the caller named
 * still lead where they did.  If not it makes way for a new one, which starts with the new files.
 */
#ifndef SANDBOX_REPLACED_H
#define SANDBOX_REPLACED_H

#include "proto/grants.h"

/* A number that changes when one of those paths does.  root is as for path_status. */
uint64_t replaced_fingerprint(const struct grants *grants, int root);

/* Moves the grants of regular files to the ones that have replaced them.  Were there any? */
bool replaced_follow(struct grants *grants);

/* Whether a task with these grants could rename a file that it may not read, for the next to read.
 */
bool replaced_has_write_only_grant(const char *packed);

#endif
