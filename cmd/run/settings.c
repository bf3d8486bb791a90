#include "run/settings.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"
#include "common/quote.h"
#include "job/variables.h"
#include "run/spec.h"

/* A TMPDIR from --env is respected.  If no directory can be made, jobs that need none still run. */
static bool
wants_private_tmp(const struct options *o)
{
	return !variables_names(o->confine.variables, "TMPDIR") &&
	    access(spool_directory(), W_OK | X_OK) == 0;
}

/* The job has these files open anyway.  This lets it name them, as /dev/stdin and its like do. */
static void
allow_streams(weft_sandbox *sandbox)
{
	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++) {
		int mode = fcntl(fd, F_GETFL) & O_ACCMODE;
		char *path = name_of_file(fd);

		if (path != NULL)
			weft_allow_path(sandbox, path,
			    (mode != O_WRONLY ? WEFT_READ : 0U) |
			        (mode != O_RDONLY ? WEFT_WRITE : 0U));
		free(path);
	}
}

static void
confine(weft_run *run, const struct options *o)
{
	weft_sandbox *sandbox = checked(weft_sandbox_new());

	allowed_add_fixed(sandbox, o);
	if (o->command.once)
		allow_streams(sandbox);
	if (weft_allow_system(sandbox) == -1 || weft_allow(sandbox, WEFT_PROCESSES) == -1 ||
	    (o->confine.allow_net && weft_allow(sandbox, WEFT_NETWORK) == -1) ||
	    weft_confine(run, sandbox) == -1)
		err(EXIT_TROUBLE, "cannot set up the sandbox");
	weft_sandbox_free(sandbox);
	if (wants_private_tmp(o))
		weft_private_tmp(run);
	if (o->confine.explain)
		weft_explain(run);
}

/* Could a job take weft's items by reading fd?  A regular file that weft opens itself is safe. */
static bool
takes_items_from(int fd, const char *path)
{
	bool is_stdin = strcmp(path, "-") == 0;
	struct stat held, list;

	if ((fcntl(fd, F_GETFL) & O_ACCMODE) == O_WRONLY || fstat(fd, &held) == -1 ||
	    (is_stdin ? fstat(STDIN_FILENO, &list) : stat(path, &list)) == -1)
		return false;
	return is_same_inode(&held, &list) && !S_ISCHR(list.st_mode) &&
	    (is_stdin || !S_ISREG(list.st_mode));
}

/*
 * Jobs get the descriptors that weft was started with, as under xargs.  These are easy to tell:
 * all that weft opens is close-on-exec, and nothing that came through an exec is.
 */
static void
keep_inherited_fds(weft_run *run, const struct options *o)
{
	struct fd_list open = { 0 };

	fd_list_open(&open);
	for (size_t i = 0; i < open.count; i++) {
		int fd = open.fds[i];
		bool keeps = fd > STDERR_FILENO && fcntl(fd, F_GETFD) == 0;

		for (size_t j = 0; keeps && j < o->input.list_count; j++)
			keeps = o->input.origins[j].path == NULL ||
			    !takes_items_from(fd, o->input.origins[j].path);
		if (keeps)
			weft_keep_fd(run, fd);
	}
	fd_list_free(&open);
}

static void
set_limits(weft_run *run, const struct options *o)
{
	weft_limit(run, o->control.most_slots);
	weft_grace(run, o->control.grace_ms);
	if (o->control.timeout_ms != UNSET)
		weft_timeout(run, o->control.timeout_ms);
	if (o->control.deadline_ms != UNSET)
		weft_deadline(run, o->control.deadline_ms);
	if (o->control.linger_ms != UNSET)
		weft_linger(run, o->control.linger_ms);
}

/* The run asks nothing else of the system yet, so whatever is missing concerns the cgroup. */
static void
use_cgroup(weft_run *run, const char *path)
{
	const char *why = weft_cgroup(run, path) == -1 ? strerror(errno) : weft_missing(run);

	if (why == NULL)
		return;
	weft_free(run);
	errx(EXIT_TROUBLE, "--cgroup %s: %s", quoted(path), why);
}

static void
set_quotas(weft_run *run, const struct options *o)
{
	if (o->confine.cpu_ms != UNSET)
		weft_quota(run, WEFT_CPU_MS, (uint64_t)o->confine.cpu_ms);
	if (o->confine.memory > 0)
		weft_quota(run, WEFT_RESIDENT_BYTES, o->confine.memory);
	if (o->confine.address_space > 0)
		weft_quota(run, WEFT_MEMORY_BYTES, o->confine.address_space);
	if (o->confine.pids > 0)
		weft_quota(run, WEFT_PIDS, (uint64_t)o->confine.pids);
	if (o->confine.cgroup != NULL)
		use_cgroup(run, o->confine.cgroup);
}

/* If weft's two streams lead to one file, a job gets one pipe, which keeps its writes in order. */
static weft_route
route_of_stderr(const struct options *o)
{
	return o->output.grouping != GROUP_BY_JOB && o->output.results == NULL &&
	        o->output.output == NULL && is_same_file(STDOUT_FILENO, STDERR_FILENO) ?
	    WEFT_ROUTE_STDOUT :
	    WEFT_ROUTE_LIVE;
}

/* The setters need no checks, since a run remembers one that failed and then does not open. */
weft_run *
settings_new_run(const struct options *o)
{
	weft_run *run = checked(weft_new());

	set_limits(run, o);
	set_quotas(run, o);
	if (o->confine.sandbox)
		confine(run, o);
	else
		keep_inherited_fds(run, o);
	if (o->confine.contain)
		weft_contain(run);
	return run;
}

weft_scope *
settings_open(weft_run *run)
{
	weft_scope *scope;

	if ((scope = weft_open(run)) == NULL && errno == ENOTSUP && weft_missing(run) != NULL)
		errx(EXIT_TROUBLE, "cannot confine jobs on this system: %s", weft_missing(run));
	if (scope == NULL && errno == ENOSYS && weft_missing(run) != NULL)
		errx(EXIT_TROUBLE, "cannot run jobs on this system: %s", weft_missing(run));
	if (scope == NULL)
		err(EXIT_TROUBLE, "cannot start the run");
	weft_free(run);
	return scope;
}

weft_scope *
settings_open_scope(const struct options *o, int buffer, weft_watcher *watcher, void *context)
{
	weft_run *run = settings_new_run(o);

	weft_buffer(run, buffer);
	weft_route_output(run, WEFT_ROUTE_LIVE, route_of_stderr(o));
	weft_watch(run, watcher, context);
	if (o->output.prints_commands || o->output.traces)
		weft_watch_starts(run);
	return settings_open(run);
}
