/* The processes beneath a subreaper, found through /proc. */
#ifndef BASE_TREE_H
#define BASE_TREE_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/procfs.h"

/* An orphan can be handed over without any SIGCHLD, so a sweep checks again this often. */
enum { SWEEP_PATIENCE_MS = 50 };

/* These fail with ENOSYS unless /proc shows this PID namespace, and lists children. */
int tree_check(void);
/* The list of this process's children.  It is opened early, so that a sweep cannot fail. */
int tree_open(void);

/*
 * Kills each child, and its group too if that is a daemon's or the given one.  It skips those for
 * which is_exempt, if not NULL, says so.  Returns whether there is one to wait for: those that this
 * user may not signal do not count.  Their orphans become children, so reap and call it again.
 */
bool tree_kill_children(int tree, pid_t group, bool (*is_exempt)(pid_t, void *), void *context);

bool tree_has_child_in_session(int tree);

/* Whether it is a child that has ended.  With 0, whether there is any. */
bool tree_awaits_reaping(pid_t pid);

/* A process or a thread, during a visit.  Its directory in /proc also serves as a pidfd. */
struct process {
	int directory;
	pid_t pid;
	char state;
	uint64_t stat[STAT_RESIDENT + 1];
	pid_t forker;      /* the thread whose child it is */
	pid_t top_session; /* of the subreaper's child from which it descends */
};

/* Any callback may be NULL. */
struct visitor {
	void (*on_process)(void *context, const struct process *process);
	void (*on_thread)(void *context, const struct process *process, pid_t thread);
	/* For a child that could not be read, or with 0 for one that has changed parents. */
	void (*on_missed)(void *context, pid_t pid);
	void *context;
};

/* Visits every descendant, however deep, and parents first. */
void tree_walk(int tree, const struct visitor *visitor);

/* Opens and reads /proc/PID.  Close the directory afterwards. */
int process_open(struct process *process, pid_t pid);

#endif
