/* Opening a path without following links, comparing paths, and finding programs as exec does. */
#ifndef BASE_PATH_H
#define BASE_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <sys/stat.h>

enum { PROGRAM_HEAD_SIZE = 256 }; /* as much of a #! line as the kernel reads */

enum { SCRATCH_COUNT = 2 };

/* /tmp and /dev/shm, of which a task that is both confined and contained has its own. */
extern const char *const scratch_paths[SCRATCH_COUNT];

/* Returns an O_PATH descriptor, or fails with ELOOP if any step of the path is a symbolic link. */
int path_open_exactly(const char *path);

/*
 * Does the same one step at a time, for where openat2 is forbidden: in the sandbox, and under
 * systemd's DynamicUser.  Safe after vfork.
 */
int path_walk(int directory, const char *path, bool may_end_in_link);

/*
 * Whether the name starts in one of the scratch_paths and has a symbolic link among its steps, or
 * cannot be checked.  Such a link would be missing from a task's own copy of that directory.
 */
bool path_has_scratch_link(const char *name);

/* lstat for an absolute path, which starts from the given root unless that is -1. */
int path_status(int root, const char *path, struct stat *status);

/* These compare only names.  A directory is within itself, but not beneath itself. */
bool path_is_within(const char *path, const char *directory);
bool path_is_beneath(const char *path, const char *directory);

/*
 * Finds the executable file that execvp would run for a name, and returns whether there is one.
 * With absolute_only, it passes over the entries of PATH that depend on the working directory.
 * Safe after vfork.
 */
bool path_find_program(const char *name, bool absolute_only, char found[PATH_MAX]);

/* Cuts the interpreter's path out of the start of a script.  Returns NULL without a #! line. */
char *path_of_interpreter(char *head);

#endif
