/* The processes beneath a subreaper, found through /proc. */
#ifndef WORKER_TREE_H
#define WORKER_TREE_H

#include <stdbool.h>
#include <sys/types.h>

/* An orphan can be handed over without any SIGCHLD, so a sweep looks again this often. */
enum { SWEEP_PATIENCE_MS = 50 };

/* ENOSYS unless /proc shows this PID namespace and lists children. */
int tree_check(void);

/* The list of this process's children.  It is opened early, so that a sweep cannot fail. */
int tree_open(void);

/*
 * Kills each child that is not spared (spare may be NULL), along with its group if that is a
 * daemon's or the given one.  Returns whether there is one to wait for: those that this user may
 * not signal do not count.  Their orphans become children in turn, so reap and call it again.
 */
bool tree_kill_children(int tree, pid_t group, bool (*spare)(pid_t, void *), void *context);

bool tree_has_child_in_session(int tree);

/* Signals the descendants outside the given group, in this session alone or in all. */
void tree_signal_others(int tree, pid_t group, int signal, bool daemons_too);

#endif
