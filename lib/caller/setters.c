/*
 * The calls that describe a run.  One that fails is remembered, and the run then refuses to
 * start.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "caller/run.h"
#include "caller/spawner.h"
#include "proto/limits.h"

static int
run_fail(weft_run *run, int error)
{
	if (run != NULL && run->error == 0)
		run->error = error;
	return fail(error);
}

int
weft_add_spec(weft_run *run, const weft_spec *spec)
{
	if (run == NULL)
		return fail(EINVAL);
	return task_list_add(&run->list, spec) == 0 ? 0 : run_fail(run, errno);
}

int
weft_add(weft_run *run, weft_fn *fn, void *arg)
{
	return weft_add_spec(run, &(weft_spec){ .fn = fn, .arg = arg });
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
weft_trace_timeouts(weft_run *run, int64_t ms)
{
	if (run == NULL || ms < 0)
		return run_fail(run, EINVAL);
	run->settings.trace_wait = clock_span(ms);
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
	if (run == NULL || (unsigned)resource > WEFT_CPU_MS || max == 0)
		return run_fail(run, EINVAL);
	if (resource == WEFT_CPU_MS)
		run->settings.quota[WEFT_CPU_SECONDS] = cpu_limit(0, max);
	else
		run->settings.quota[resource] =
		    resource == WEFT_CPU_SECONDS ? cpu_limit(max, 0) : max;
	return 0;
}

int
weft_cgroup(weft_run *run, const char *path)
{
	char *absolute;

	if (run == NULL || path == NULL)
		return run_fail(run, EINVAL);
	if ((absolute = realpath(path, NULL)) == NULL)
		return run_fail(run, errno);
	free(run->cgroup);
	run->cgroup = absolute;
	run->cgroup_size = strlen(absolute) + 1;
	return 0;
}

int
weft_terminal(weft_run *run, int fd)
{
	int error;

	/* The master side has a name too, but to open that makes another terminal. */
	if (run == NULL || ioctl(fd, TIOCGPTN, &(unsigned){ 0 }) == 0)
		return run_fail(run, EINVAL);
	error = ttyname_r(fd, run->settings.terminal, sizeof(run->settings.terminal));
	return error == 0 ? 0 : run_fail(run, error);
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
weft_on_ask(weft_run *run, weft_answerer *answerer, void *context)
{
	if (run == NULL || answerer == NULL)
		return run_fail(run, EINVAL);
	run->answerer = answerer;
	run->answerer_context = context;
	return 0;
}

int
weft_watch_starts(weft_run *run)
{
	if (run == NULL)
		return fail(EINVAL);
	run->settings.reports_starts = true;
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

int
weft_confine(weft_run *run, const weft_sandbox *sandbox)
{
	if (run == NULL || sandbox == NULL)
		return run_fail(run, EINVAL);
	if (sandbox->error != 0)
		return run_fail(run, sandbox->error);
	free(run->sandbox.grants);
	run->is_confined = true;
	return policy_complete(&run->sandbox, sandbox) == 0 ? 0 : run_fail(run, errno);
}

int
weft_explain(weft_run *run)
{
	if (run == NULL)
		return fail(EINVAL);
	run->settings.sandbox.explains = true;
	return 0;
}

int
weft_private_tmp(weft_run *run)
{
	if (run == NULL)
		return fail(EINVAL);
	run->settings.has_private_tmp = true;
	return 0;
}

int
weft_contain(weft_run *run)
{
	if (run == NULL)
		return fail(EINVAL);
	run->settings.is_contained = true;
	return 0;
}

/* sigaddset refuses the numbers that are out of range, and those that glibc keeps for itself. */
int
weft_ignore_signal(weft_run *run, int signal)
{
	if (run == NULL || signal == SIGKILL || signal == SIGSTOP ||
	    sigaddset(&(sigset_t){ 0 }, signal) == -1)
		return run_fail(run, EINVAL);
	run->settings.ignored_signals[signal / CHAR_BIT] |=
	    (unsigned char)(1U << signal % CHAR_BIT);
	run->settings.ignores_signals = true;
	return 0;
}
