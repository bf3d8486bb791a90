/* Containment: a keeper is PID 1 of a namespace, and the kernel empties that when it dies. */
#ifndef SANDBOX_CONTAIN_H
#define SANDBOX_CONTAIN_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * Works like fork, but runs no fork handler.  In the child, *error is 0 or the reason why its
 * namespaces could not be set up.  libc has a wrong thread ID for the child until it forks again.
 * A new user namespace comes with capabilities, which are dropped unless the sandbox will do it.
 */
pid_t contain_fork(bool keeps_capabilities, int *error);

/* Tries such a fork.  Fails with ENOTSUP if it is refused, or with another errno in a shortage. */
int contain_check(void);

#endif
