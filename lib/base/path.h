/* Opening a path without following links.  Both give an O_PATH descriptor, or ELOOP for a link. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <stdbool.h>

int path_open_exactly(const char *path);

/*
 * Name by name, for where openat2 is forbidden: in the sandbox, and under systemd's DynamicUser.
 * Safe after vfork.
 */
int path_walk(int folder, const char *path, bool may_end_in_link);

#endif
