/*
 * The tasks that have been sent to the scope and have no outcome yet, with what has arrived of
 * their output.  It lives in the caller, so that they can be accounted for if the scope is lost.
 */
#ifndef CALLER_PENDING_H
#define CALLER_PENDING_H

#include <bsd/sys/queue.h>

#include "proto/frame.h"
#include "proto/job.h"

struct store {
	char *data;
	size_t size, capacity;
};

struct pending_task {
	TAILQ_ENTRY(pending_task) link;
	struct pending_task *next_in_bucket;
	size_t index;
	void *tag;
	bool is_command;
	bool is_spoilt; /* some of its output could not be stored */
	struct store stores[STORED_COUNT];
	weft_trace *trace;
};

TAILQ_HEAD(pending_tasks, pending_task);

struct pending {
	struct pending_tasks open, spare;
	struct pending_task **buckets;
	size_t count, bucket_count;
};

void pending_init(struct pending *pending);
void pending_free(struct pending *pending);

/* After this has worked, the next pending_add cannot fail. */
int pending_reserve(struct pending *pending);
void pending_add(struct pending *pending, const struct job *job);
struct pending_task *pending_find(const struct pending *pending, size_t index);

void pending_store(struct pending_task *task, enum frame_type type, weft_bytes piece);

/* Turns the task into an outcome, which owns its bytes.  This needs no memory. */
void pending_settle(struct pending *pending, struct pending_task *task,
    const struct summary *summary, weft_outcome *outcome);

#endif
