/* Printable reasons why a task could not start, where errno is not enough.  Safe after vfork. */
#ifndef WORKER_EXPLAIN_H
#define WORKER_EXPLAIN_H

#include <stddef.h>

/* execvp gives one errno for a missing program and a missing interpreter.  This may write "". */
void explain_exec(const char *program, int error, char *why, size_t size);
/* For a path that could not be granted.  It returns -1 and leaves errno alone. */
int explain_grant(const char *path, char *why, size_t size);

#endif
