/* Forking a scope or spawner from a host about which nothing is known, and seeing it out. */
#ifndef CALLER_CHILD_H
#define CALLER_CHILD_H

#include "base/message.h"

/* Runs in the child, with every signal blocked, and does not return.  caller is a pidfd. */
typedef void child_main(int channel, int caller, const void *context);

/* Returns a socket of the given type to the child, once it has sent count descriptors; or -1. */
int child_fork(
    int type, child_main *body, const void *context, struct passed_fds *hello, size_t count);

/*
 * These wait for a child that is starting, and meanwhile continue the process behind the pidfd
 * nudge, unless that is -1.  The second takes its first message, or gives EPIPE if it died first.
 */
int child_await_message(int channel, int nudge);
int child_await_hello(int channel, int nudge, struct passed_fds *hello, size_t count);

/* A fork that leaves every signal blocked in the child, so that no handler of the host's runs. */
pid_t child_fork_blocked(void);
/* Kills and reaps it. */
void child_discard(pid_t pid);

/* Waits until fd is readable, continuing the process behind the pidfd in case it is stopped. */
void child_outwait(int fd, int pidfd);
/* Waits until the process is gone, and reaps it unless someone else has. */
void child_reap(int pidfd);

#endif
