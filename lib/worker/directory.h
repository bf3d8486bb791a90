/* Gives a task its working directory, and an environment whose PWD names that. */
#ifndef WORKER_DIRECTORY_H
#define WORKER_DIRECTORY_H

#include <stdbool.h>
#include <stddef.h>

/* The bytes that directory_enter needs for a copy of this environment. */
size_t directory_room(char *const *environment);

/*
 * Points environ into that memory, which must be aligned for pointers.  is_there means that the
 * keeper has entered the directory already.  Safe after vfork.
 */
int directory_enter(const char *directory, bool is_there, void *memory);
/* Adds a variable, without copying it.  There is room for two besides PWD. */
void directory_put_variable(char *variable, void *room);

#endif
