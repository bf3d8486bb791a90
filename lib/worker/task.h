/* A function's view of itself. */
#ifndef WORKER_TASK_H
#define WORKER_TASK_H

#include "base/cancel.h"
#include "worker/worker.h"

struct weft_task {
	const struct packed *packed;
	weft_bytes input;
	pid_t worker;
	int records, value_file, direct; /* the last two may be -1 */
	int output_error;                /* the errno with which the last task lost output, or 0 */
	const struct parent *parent;
	struct weft_signal signal; /* its fd is -1 if the task holds none */

	/* The value so far is these three parts, in this order; see value.c. */
	uint64_t piped, filed;
	size_t held;
	char pending[SMALL_VALUE_MAX];
};

void task_init(weft_task *task, const struct worker *worker);
void task_begin(weft_task *task, const struct packed *packed, weft_bytes input);
/* Ends the worker of a task whose result or output has a hole, and must not pass for whole. */
_Noreturn void task_give_up(const weft_task *task, int error);

#endif
