#include "caller/run.h"

#include <fcntl.h>
#include <stdlib.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "caller/spawner.h"
#include "sandbox/policy.h"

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
	weft_sandbox_free(run->sandbox);
	task_list_release(run->list);
	free(run);
	errno = error;
}

weft_run *
run_copy_settings(const weft_run *run)
{
	weft_run *copy = weft_new();

	if (copy == NULL || run == NULL)
		return copy;
	*copy = *run;
	copy->kept = (struct fd_list){ 0 };
	copy->list = NULL;
	signal_hold(copy->signal);
	spawner_hold(copy->spawner);
	if (run->sandbox != NULL && (copy->sandbox = sandbox_copy(run->sandbox)) == NULL) {
		weft_free(copy);
		return NULL;
	}
	for (size_t i = 0; i < run->kept.count; i++) {
		if (fd_list_add(&copy->kept, run->kept.fds[i]) == -1) {
			weft_free(copy);
			return NULL;
		}
	}
	return copy;
}

int
run_fail(weft_run *run, int error)
{
	if (run != NULL && run->error == 0)
		run->error = error;
	return fail(error);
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
	if (run->spawner != NULL && run->list != NULL && run->list->has_args)
		return fail(EINVAL);
	/* Otherwise one of the library's own could take the number, and be handed to the tasks. */
	for (size_t i = 0; i < run->kept.count; i++)
		if (fcntl(run->kept.fds[i], F_GETFD) == -1)
			return -1;
	return run->sandbox != NULL ? sandbox_check(run) : 0;
}

int
weft_limit(weft_run *run, int max)
{
	if (run == NULL)
		return fail(EINVAL);
	run->has_limit = true;
	run->limit = max;
	return 0;
}

int
weft_buffer(weft_run *run, int max)
{
	if (run == NULL || max < 1)
		return run_fail(run, EINVAL);
	run->buffer = max;
	return 0;
}

int
weft_on_failure(weft_run *run, weft_policy policy)
{
	if (run == NULL || (policy != WEFT_KEEP_GOING && policy != WEFT_CANCEL_SIBLINGS))
		return run_fail(run, EINVAL);
	run->settings.policy = policy;
	return 0;
}

int
weft_deadline(weft_run *run, int64_t ms)
{
	if (run == NULL)
		return fail(EINVAL);
	run->deadline = clock_span(ms);
	return 0;
}

int
weft_timeout(weft_run *run, int64_t ms)
{
	if (run == NULL || ms <= 0)
		return run_fail(run, EINVAL);
	run->settings.timeout = clock_span(ms);
	return 0;
}

int
weft_grace(weft_run *run, int64_t ms)
{
	if (run == NULL || ms < 0)
		return run_fail(run, EINVAL);
	run->settings.grace = clock_span(ms);
	return 0;
}

int
weft_linger(weft_run *run, int64_t ms)
{
	if (run == NULL || ms < 0)
		return run_fail(run, EINVAL);
	run->settings.linger = clock_span(ms);
	return 0;
}

int
weft_cancel_with(weft_run *run, weft_signal *signal)
{
	if (run == NULL || signal == NULL)
		return run_fail(run, EINVAL);
	signal_hold(signal);
	weft_signal_free(run->signal);
	run->signal = signal;
	return 0;
}

int
weft_spawn_from(weft_run *run, weft_spawner *spawner)
{
	if (run == NULL || spawner == NULL)
		return run_fail(run, EINVAL);
	spawner_hold(spawner);
	weft_spawner_free(run->spawner);
	run->spawner = spawner;
	return 0;
}

int
weft_keep_fd(weft_run *run, int fd)
{
	if (run == NULL)
		return fail(EINVAL);
	if (fcntl(fd, F_GETFD) == -1 || fd_list_add(&run->kept, fd) == -1)
		return run_fail(run, errno);
	return 0;
}

int
weft_quota(weft_run *run, weft_resource resource, uint64_t max)
{
	if (run == NULL || (unsigned)resource >= RESOURCE_COUNT || max == 0)
		return run_fail(run, EINVAL);
	run->settings.quota[resource] = max;
	return 0;
}

int
weft_route_output(weft_run *run, weft_route out, weft_route err)
{
	if (run == NULL || (unsigned)out > WEFT_ROUTE_LIVE || (unsigned)err > WEFT_ROUTE_STDOUT)
		return run_fail(run, EINVAL);
	run->settings.routes[0] = out;
	run->settings.routes[1] = err;
	return 0;
}

int
weft_watch(weft_run *run, weft_watcher *watcher, void *context)
{
	if (run == NULL || watcher == NULL)
		return run_fail(run, EINVAL);
	run->watcher = watcher;
	run->context = context;
	return 0;
}

int
weft_reuse(weft_run *run, size_t tasks_per_worker)
{
	if (run == NULL || tasks_per_worker == 0)
		return run_fail(run, EINVAL);
	run->settings.reuse = tasks_per_worker;
	return 0;
}
