#ifndef CALLER_RUN_H
#define CALLER_RUN_H

#include "base/fd.h"
#include "proto/frame.h"
#include "proto/job.h"

/* A run's tasks.  Live scopes share it with the run, which takes a copy before it changes it. */
struct task_list {
	atomic_size_t references;
	struct buffer jobs;
	size_t count;
	bool has_args, has_functions;
	bool withheld; /* this process is one of these tasks, and is not shown the others */
};

struct weft_run {
	int error;                /* of the first call that failed */
	struct settings settings; /* but for limit and deadline_at, which follow from those below */
	bool has_limit;
	int limit;        /* as it was given, so possibly below 1 */
	int buffer;       /* 0 if not set */
	int64_t deadline; /* a span */
	struct fd_list kept;
	weft_signal *signal;
	weft_spawner *spawner;
	weft_sandbox *sandbox;
	weft_watcher *watcher;
	void *context;
	struct task_list *list; /* NULL if there are no tasks */
};

/* Makes the run remember a failure, and returns -1 with errno set.  run may be NULL. */
int run_fail(weft_run *run, int error);

/* -1 with the reason if the run cannot start. */
int run_check(const weft_run *run);

/* A new run with the same settings and no tasks.  run may be NULL, for the defaults. */
weft_run *run_copy_settings(const weft_run *run);

static inline size_t
run_count(const weft_run *run)
{
	return run->list != NULL ? run->list->count : 0;
}

/* These accept NULL. */
struct task_list *task_list_hold(struct task_list *list);
void task_list_release(struct task_list *list);
/* In a new scope: a long list would make every fork slow, and show each task the others' input. */
void task_list_withhold(struct task_list *list);

#endif
