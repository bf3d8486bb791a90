/* Opening a path without following links.  Both give an O_PATH descriptor, or ELOOP for a link. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <stdbool.h>
#include <sys/stat.h>

int path_open_exactly(const char *path);

/*
 * Name by name, for where openat2 is forbidden: in the sandbox, and under systemd's DynamicUser.
 * Safe after vfork.
 */
int path_walk(int directory, const char *path, bool may_end_in_link);

/* Whether any of its steps is a symbolic link, or that cannot be told. */
bool path_has_link(const char *path);

/* lstat for an absolute path, which starts from the given root unless that is -1. */
int path_status(int root, const char *path, struct stat *status);

/* Whether it is the directory or lies beneath it, by their names alone. */
bool path_is_within(const char *path, const char *directory);

#endif
