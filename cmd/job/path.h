/*
 * An option's path with placeholders.  Its fixed part is the directory that it names ahead of
 * them, and no item may lead out of that: not by "..", and not through a symbolic link.  A path
 * that begins with an item has no fixed part.
 */
#ifndef CMD_JOB_PATH_H
#define CMD_JOB_PATH_H

#include "template/placeholder.h"

size_t path_fixed_size(const char *word, struct syntax syntax); /* with the last slash; or 0 */
/* Adds a path without its "." and extra slashes.  Returns false if it has "..". */
bool path_put_plain(struct text *path, const char *rest);
/* Opens, with O_PATH, the directory that a path lies in.  flags may be O_NOFOLLOW. */
int path_open_parent(int from, const char *path, int flags, bool makes);
const char *path_error(int error); /* describes an errno of path_open_parent */

#endif
