/* The scope's hold on one keeper: its fork, the orders to it and the reports from it. */
#ifndef SCOPE_CONTROL_H
#define SCOPE_CONTROL_H

#include "keeper/private_tmp.h"
#include "scope/scope.h"
#include "scope/watch.h"

struct control {
	struct watch socket;
	pid_t keeper;                  /* or its broker, which stands for it */
	gate *gate;                    /* NULL unless the run reuses workers */
	char cgroup[CGROUP_NAME_SIZE]; /* which a keeper that is killed cannot remove */
	char tmp[TMP_NAME_SIZE];       /* nor this */
	uint64_t input_file_size;      /* for ORDER_INPUT */
	unsigned unsent;               /* a bit for each order that waits for room in the socket */
};

/*
 * The socket's watch must have been initialised.  On failure too, call control_free.  special is
 * NULL, or the one spec that the keeper is for; see keeper/mounts.h.
 */
int control_fork(
    struct control *control, struct scope *scope, int watchdog, const struct packed *special);
/* The keeper then kills what it has, and exits. */
void control_hang_up(struct control *control);
void control_free(struct control *control, const struct scope *scope);

/* Sends an order to start, with the task's own descriptors after the pipes that it holds. */
int control_start(struct control *control, struct order *order, struct passed_fds passed,
    const struct entry *entry);
/* Sends any other order, now or from control_flush.  -1 means that the keeper is out of reach. */
int control_order(struct control *control, enum order_type type);
int control_flush(struct control *control);

/* The size of the next report's tail; or -1, with EAGAIN if there is none yet. */
ssize_t control_receive(
    struct control *control, struct long_report *report, struct passed_fds *passed);

#endif
