/*
 * The tasks that have been sent to the scope and have no outcome yet, with what has arrived of
 * their output.  It lives in the caller, so that they can be accounted for if the scope is lost.
 */
#ifndef CALLER_PENDING_H
#define CALLER_PENDING_H

#include <bsd/sys/queue.h>
#include <bsd/sys/tree.h>

#include "caller/assembly.h"
#include "proto/job.h"

struct pending_task {
	RB_ENTRY(pending_task) node;
	TAILQ_ENTRY(pending_task) link; /* among the spare, or among the sender's lent */
	size_t index;
	uint32_t mark; /* see proto/shared_state.h */
	void *tag;
	bool is_command;
	struct assembly assembly;

	/* For the sender, unless the input went with the job. */
	weft_bytes input;
	size_t input_sent;
	int input_file;
	bool has_had_file;
};

TAILQ_HEAD(pending_tasks, pending_task);
RB_HEAD(pending_tree, pending_task);

struct pending {
	struct pending_tree by_index;
	struct pending_tasks spare;
	size_t count;
};

void pending_init(struct pending *pending);
void pending_free(struct pending *pending);

/* Call it before the task is sent, so that nothing can fail between its start and its outcome. */
struct pending_task *pending_add(struct pending *pending, const struct job *job);
void pending_remove(struct pending *pending, struct pending_task *task);
struct pending_task *pending_find(const struct pending *pending, size_t index);
struct pending_task *pending_first(const struct pending *pending);

/* Removes the task, and turns it into an outcome that owns its bytes.  This needs no memory. */
void pending_settle(struct pending *pending, struct pending_task *task, struct summary summary,
    weft_outcome *outcome);

#endif
