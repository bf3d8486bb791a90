/* A run: its settings and its tasks, as the caller has described them. */
#ifndef CALLER_RUN_H
#define CALLER_RUN_H

#include "base/fd.h"
#include "caller/task_list.h"
#include "sandbox/policy.h"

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
	bool is_confined;
	weft_sandbox sandbox;
	char *cgroup; /* an absolute path, or NULL */
	size_t cgroup_size;
	weft_watcher *watcher;
	void *context;
	weft_answerer *answerer;
	void *answerer_context;
	struct task_list *list; /* NULL if there are no tasks */
};

/* How to take along each kind of thing that settings refer to.  Each returns its new place. */
struct carrier {
	void *(*block)(void *context, const void *block, size_t size);
	weft_signal *(*signal)(void *context, weft_signal *signal);
	weft_spawner *(*spawner)(void *context, const weft_run *run);
};

/* Completes a shallow copy of a run, without its tasks.  A new pointer in a run is added here. */
void run_carry(weft_run *run, const struct carrier *carrier, void *context);

bool run_admits_functions(const weft_run *run);

/* -1 with the reason if the run cannot start. */
int run_check(const weft_run *run);

/* A new run with the same settings and no tasks.  run may be NULL, for the defaults. */
weft_run *run_copy_settings(const weft_run *run);

static inline size_t
run_count(const weft_run *run)
{
	return run->list != NULL ? run->list->count : 0;
}

#endif
