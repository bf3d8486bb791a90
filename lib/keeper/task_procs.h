/* The task in a keeper's care: its worker, and everything that descends from it. */
#ifndef KEEPER_TASK_PROCS_H
#define KEEPER_TASK_PROCS_H

#include "proto/order.h"

struct task_procs {
	int tree, signals;
	const struct mailbox *mailbox; /* names the spawner that may outlive the task; or NULL */
	pid_t worker;                  /* 0 between tasks */
	bool has_grace, is_command;
	bool reaped; /* the worker has been reaped */
	bool had_sigterm, daemons_had_sigterm, is_being_killed;
	uint64_t most_faults; /* of any one process that has been reaped */
	int poll_ms;          /* how long to sleep if no signal comes; 0 for no bound */
	struct report report;
};

void task_procs_begin(struct task_procs *procs, pid_t worker, bool is_command);
void task_procs_obey(struct task_procs *procs, enum order_type order, bool has_returned);
void task_procs_kill(struct task_procs *procs);

/* Reaps what has ended, and returns what the scope should now be told, if anything. */
const struct report *task_procs_tend(struct task_procs *procs);

/* Whether it must be tended now, because no SIGCHLD is to be expected. */
bool task_procs_is_due(const struct task_procs *procs);
/* How long the keeper may sleep, as a timeout for poll. */
int task_procs_patience(const struct task_procs *procs);

/* Kills and reaps all of it.  False if there are processes that this user may not signal. */
bool task_procs_sweep(struct task_procs *procs);

#endif
