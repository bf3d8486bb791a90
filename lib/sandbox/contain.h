/* Containment: a keeper is PID 1 of a namespace, and the kernel empties that when it dies. */
#ifndef SANDBOX_CONTAIN_H
#define SANDBOX_CONTAIN_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * As fork, but no fork handler runs.  The child gets in *error what kept it from furnishing its
 * namespaces, or 0.  Until it forks again, libc has a wrong thread id for it.  It keeps the
 * capabilities of a new user namespace only if it is asked to, for the sandbox to take them.
 */
pid_t contain_fork(bool keeps_capabilities, int *error);

/* Tries it out.  -1 with ENOTSUP if it is refused, or with another errno in a shortage. */
int contain_check(void);

#endif
