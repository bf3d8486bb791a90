/*
 * A keeper forks one slot's workers, one at a time.  It is their subreaper, so whatever a task
 * leaves behind becomes its child, and "no children" means that the task is entirely gone.
 */
#ifndef KEEPER_KEEPER_H
#define KEEPER_KEEPER_H

#include <sys/stat.h>

#include "base/buffer.h"
#include "keeper/standby.h"
#include "proto/order.h"
#include "worker/image.h"
#include "worker/rlimits.h"

/* Two pipes, both ends of each; see worker.c. */
enum { SWITCH_ENDS = 4 };

/* A worker still needs the first four after it has placed the task's descriptors. */
enum keeper_fd {
	KEEPER_CONTROL,
	KEEPER_JOBS,
	KEEPER_RULESET,
	KEEPER_RECORDS,
	KEEPER_LIFELINE,
	KEEPER_WATCHDOG,
	KEEPER_SIGNALS,
	KEEPER_TREE,
	KEEPER_SWITCH,
	KEEPER_FD_COUNT = KEEPER_SWITCH + SWITCH_ENDS
};

struct keeper {
	struct image *image;
	gate *gate; /* NULL unless the run reuses workers */
	pid_t pid;
	int fds[KEEPER_FD_COUNT];
	int error; /* what kept it from setting up; it then refuses every task */
	struct mailbox *mailbox;
	struct stat records_pipe;
	int standard[3]; /* its task's pipes, kept so that their closing does not wake the scope */
	struct standby standby;
	struct footprint footprint;
	struct buffer commands; /* wiped after each, so that no later function finds them */
};

/* An order to start, with the descriptors for the task. */
struct launch {
	enum order_type type;
	bool has_new_pipes; /* for jobs or records */
	size_t count;
	weft_descriptor moves[PASSED_FDS_MAX];
};

/* error is an errno if its set-up has gone wrong already. */
_Noreturn void keeper_main(
    struct image *image, int control, int lifeline, int watchdog, gate *slot_gate, int error);

/* If the report cannot be sent, the control socket is shut, which ends the keeper. */
void keeper_report(int control, const struct report *report);
void keeper_send(int control, const void *report, size_t size); /* one with bytes behind it */

#endif
