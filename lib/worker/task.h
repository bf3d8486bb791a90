/* A function's view of itself, and the records that carry its result to the scope. */
#ifndef WORKER_TASK_H
#define WORKER_TASK_H

#include "base/cancel.h"
#include "proto/job.h"
#include "worker/image.h"

struct weft_task {
	const struct job *job;
	pid_t worker;
	int records;
	int output_error; /* the errno with which the last task lost output, or 0 */
	const struct parent *parent;
	uint64_t quota, written;
	struct weft_signal signal; /* its fd is -1 if the task holds none */
	size_t held;
	char pending[SMALL_VALUE_MAX]; /* a small value leaves with the return */
};

void task_init(
    weft_task *task, const struct parent *parent, int records, const struct launch *launch);
void task_begin(weft_task *task, const struct job *job);
void task_return(weft_task *task, enum record_type type, int result, int64_t wall);
/* The same through the mailbox, for a worker of one task. */
void task_post_return(weft_task *task, int result);
/* Ends the worker of a task whose result or output has a hole, and must not pass for whole. */
_Noreturn void task_give_up(const weft_task *task, int error);

#endif
