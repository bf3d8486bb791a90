#include "caller/run.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "base/cancel.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/error.h"
#include "caller/spawner.h"
#include "sandbox/probe.h"

weft_run *
weft_new(void)
{
	weft_run *run = malloc(sizeof(*run));

	if (run == NULL)
		return NULL;
	*run = (weft_run){
		.settings = {
			.timeout = NEVER,
			.linger = NEVER,
			.quota[WEFT_OUTPUT_BYTES] = WEFT_DEFAULT_OUTPUT_BYTES,
			.reuse = 1,
		},
		.deadline = NEVER,
	};
	return run;
}

void
weft_free(weft_run *run)
{
	int error = errno;

	if (run == NULL)
		return;
	fd_list_free(&run->kept);
	weft_signal_free(run->signal);
	weft_spawner_free(run->spawner);
	free(run->sandbox.grants);
	free(run->cgroup);
	task_list_release(run->list);
	free(run);
	errno = error;
}

void
run_carry(weft_run *run, const struct carrier *carrier, void *context)
{
	run->kept.fds = carrier->block(context, run->kept.fds, run->kept.count * sizeof(int));
	run->sandbox.grants =
	    carrier->block(context, run->sandbox.grants, run->sandbox.grants_size);
	run->cgroup = carrier->block(context, run->cgroup, run->cgroup_size);
	run->signal = carrier->signal(context, run->signal);
	run->spawner = carrier->spawner(context, run);
	run->list = NULL;
}

static void *
copy_block(void *copy, const void *block, size_t size)
{
	void *memory = size > 0 ? malloc(size) : NULL;

	if (size > 0 && memory == NULL)
		((weft_run *)copy)->error = ENOMEM;
	return memory != NULL ? memcpy(memory, block, size) : NULL;
}

static weft_signal *
share_signal(void *unused, weft_signal *signal)
{
	(void)unused;
	return signal_hold(signal);
}

static weft_spawner *
share_spawner(void *unused, const weft_run *run)
{
	(void)unused;
	return spawner_hold(run->spawner);
}

weft_run *
run_copy_settings(const weft_run *run)
{
	weft_run *copy = weft_new();

	if (copy == NULL || run == NULL)
		return copy;
	*copy = *run;
	run_carry(copy, &(struct carrier){ copy_block, share_signal, share_spawner }, copy);
	if (copy->error == 0)
		return copy;
	weft_free(copy);
	return fail_null(ENOMEM);
}

bool
run_admits_functions(const weft_run *run)
{
	return !run->is_confined || run->spawner != NULL ||
	    permits(run->sandbox.permissions, WEFT_CALLER_MEMORY);
}

static int
check_sandbox(const weft_run *run)
{
	if (run->settings.reuse > 1 && !permits(run->sandbox.permissions, WEFT_SHARED_WORKERS))
		return fail(EINVAL);
	if (run->list != NULL && run->list->has_functions && !run_admits_functions(run))
		return fail(EPERM);
	return probe_sandbox(&(const char *){ NULL });
}

static int
check_tasks(const struct task_list *list, const weft_spawner *spawner)
{
	if (spawner != NULL && list->has_args)
		return fail(EINVAL);
	if (list->has_functions && !lineage_includes(spawner_lineage(spawner), list->lineage))
		return fail(ELIBACC);
	return spawner != NULL && list->lineage == NULL ?
	    task_list_check_code(list, &spawner->code) :
	    0;
}

int
run_check(const weft_run *run)
{
	if (run == NULL)
		return fail(EINVAL);
	if (run->error != 0)
		return fail(run->error);
	if (run->list != NULL && run->list->withheld)
		return fail(EDEADLK);
	if (run->has_limit && run->buffer != 0 && run->buffer < run->limit)
		return fail(EINVAL);
	if (run->watcher == NULL &&
	    (run->settings.routes[0] == WEFT_ROUTE_LIVE ||
	        run->settings.routes[1] == WEFT_ROUTE_LIVE))
		return fail(EINVAL);
	if (run->list != NULL && check_tasks(run->list, run->spawner) == -1)
		return -1;
	/* Otherwise one of the library's own could take the number, and be handed to the tasks. */
	for (size_t i = 0; i < run->kept.count; i++)
		if (fcntl(run->kept.fds[i], F_GETFD) == -1)
			return -1;
	return run->is_confined ? check_sandbox(run) : 0;
}

const char *
weft_missing(const weft_run *run)
{
	int error = errno;
	const char *missing = probe_basics();

	if (missing == NULL && run != NULL && run->is_confined)
		probe_sandbox(&missing);
	if (missing == NULL && run != NULL && run->settings.is_contained)
		probe_containment(&missing);
	if (missing == NULL && run != NULL && run->cgroup != NULL)
		fd_close(&(int){ cgroup_open(run->cgroup, &missing) });
	errno = error;
	return missing;
}
