/* A function's view of itself, and the records that carry its result to the scope. */
#ifndef WORKER_TASK_H
#define WORKER_TASK_H

#include <sys/stat.h>

#include "base/cancel.h"
#include "base/job.h"
#include "worker/keeper.h"

struct weft_task {
	const struct job *job;
	pid_t worker;
	int records;
	struct stat pipe; /* what records should be, should the task close it and open a file */
	int *send_error;
	uint64_t quota, written;
	struct weft_signal signal; /* its fd is -1 if the task holds none */
	size_t held;
	char pending[1024]; /* a small value leaves with the return, in one write */
};

int task_init(
    weft_task *task, const struct keeper *keeper, int records, const struct launch *launch);
void task_begin(weft_task *task, const struct job *job);
void task_return(weft_task *task, enum record_type type, int result, int64_t wall);

#endif
