#include "run/settings.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/quote.h"
#include "run/inherited_fds.h"
#include "run/spec.h"

/* A TMPDIR from --env stands.  Where none can be made, jobs that need none still run. */
static bool
wants_private_tmp(const struct options *o)
{
	const char *parent = getenv("TMPDIR");

	return !spec_names_variable(o, "TMPDIR") &&
	    access(parent != NULL && *parent != '\0' ? parent : "/tmp", W_OK | X_OK) == 0;
}

static void
confine(weft_run *run, const struct options *o)
{
	weft_sandbox *sandbox = checked(weft_sandbox_new());

	grants_allow_fixed(sandbox, o);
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

/* Nothing else is asked of the system yet, so whatever is missing is the cgroup's. */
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

/* Two pipes lose the order of what is written to them in turn. */
static weft_route
route_of_stderr(const struct options *o)
{
	return o->output.grouping != GROUP_BY_JOB && o->output.results == NULL &&
	        o->output.output == NULL && outputs_are_one_file() ?
	    WEFT_ROUTE_STDOUT :
	    WEFT_ROUTE_LIVE;
}

/* The run remembers a setter that failed, and then does not open. */
weft_scope *
settings_open_scope(const struct options *o, int buffer, weft_watcher *watcher, void *context)
{
	weft_run *run = checked(weft_new());
	weft_scope *scope;

	set_limits(run, o);
	set_quotas(run, o);
	weft_buffer(run, buffer);
	weft_route_output(run, WEFT_ROUTE_LIVE, route_of_stderr(o));
	weft_watch(run, watcher, context);
	if (o->output.prints_commands || o->output.traces)
		weft_watch_starts(run);
	if (o->confine.sandbox)
		confine(run, o);
	else
		inherited_fds_keep(run, o);
	if (o->confine.contain)
		weft_contain(run);
	if ((scope = weft_open(run)) == NULL && errno == ENOTSUP && weft_missing(run) != NULL)
		errx(EXIT_TROUBLE, "cannot confine jobs on this system: %s", weft_missing(run));
	if (scope == NULL && errno == ENOSYS && weft_missing(run) != NULL)
		errx(EXIT_TROUBLE, "cannot run jobs on this system: %s", weft_missing(run));
	if (scope == NULL)
		err(EXIT_TROUBLE, "cannot start the run");
	weft_free(run);
	return scope;
}
