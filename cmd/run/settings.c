#include "run/settings.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/quote.h"
#include "run/inherited_fds.h"

static void
allow_paths(weft_sandbox *sandbox, struct strings paths, unsigned access)
{
	for (size_t i = 0; i < paths.count; i++)
		if (weft_allow_path(sandbox, paths.at[i], access) == -1)
			err(EXIT_TROUBLE, "cannot allow %s", quoted(paths.at[i]));
}

static void
confine(weft_run *run, const struct options *o)
{
	weft_sandbox *sandbox = checked(weft_sandbox_new());

	allow_paths(sandbox, o->confine.readable, WEFT_READ | WEFT_EXECUTE);
	allow_paths(sandbox, o->confine.writable, WEFT_READ | WEFT_WRITE);
	if (weft_allow_system(sandbox) == -1 || weft_allow(sandbox, WEFT_PROCESSES) == -1 ||
	    (o->confine.allow_net && weft_allow(sandbox, WEFT_NETWORK) == -1) ||
	    weft_confine(run, sandbox) == -1)
		err(EXIT_TROUBLE, "cannot set up the sandbox");
	weft_sandbox_free(sandbox);
}

static void
set_limits(weft_run *run, const struct options *o)
{
	weft_limit(run, o->control.slots);
	weft_grace(run, o->control.grace_ms);
	if (o->control.timeout_ms != UNSET)
		weft_timeout(run, o->control.timeout_ms);
	if (o->control.deadline_ms != UNSET)
		weft_deadline(run, o->control.deadline_ms);
	if (o->control.linger_ms != UNSET)
		weft_linger(run, o->control.linger_ms);
	if (o->confine.cpu_ms != UNSET)
		weft_quota(run, WEFT_CPU_SECONDS, (uint64_t)howmany(o->confine.cpu_ms, 1000));
	if (o->confine.memory > 0)
		weft_quota(run, WEFT_MEMORY_BYTES, o->confine.memory);
}

/* Two pipes lose the order of what is written to them in turn. */
static weft_route
route_of_stderr(const struct options *o)
{
	return o->output.grouping != GROUP_BY_JOB && outputs_are_one_file() ? WEFT_ROUTE_STDOUT :
	                                                                      WEFT_ROUTE_LIVE;
}

/* The run remembers a setter that failed, and then does not open. */
weft_scope *
settings_open_scope(const struct options *o, int buffer, weft_watcher *watcher, void *context)
{
	weft_run *run = checked(weft_new());
	weft_scope *scope;

	set_limits(run, o);
	weft_buffer(run, buffer);
	weft_route_output(run, WEFT_ROUTE_LIVE, route_of_stderr(o));
	weft_watch(run, watcher, context);
	if (o->confine.sandbox)
		confine(run, o);
	else
		inherited_fds_keep(run, o);
	if (o->confine.contain)
		weft_contain(run);
	if ((scope = weft_open(run)) == NULL && errno == ENOTSUP && weft_missing(run) != NULL)
		errx(EXIT_TROUBLE, "cannot confine jobs on this system: %s", weft_missing(run));
	if (scope == NULL)
		err(EXIT_TROUBLE, "cannot start the run");
	weft_free(run);
	return scope;
}

/* Of NAME=VALUE, or of the first in NAME,NAME... */
static size_t
name_length(const char *variable)
{
	return strcspn(variable, strchr(variable, '=') != NULL ? "=" : ",");
}

static bool
same_name(const char *a, const char *b)
{
	size_t length = name_length(a);

	return length == name_length(b) && memcmp(a, b, length) == 0;
}

/* The last --env from a position on that names the same variable, or NULL. */
static const char *
find_named(struct strings named, size_t from, const char *variable)
{
	for (size_t i = named.count; i-- > from;)
		if (same_name(named.at[i], variable))
			return named.at[i];
	return NULL;
}

/* The sandbox keeps out all but the variables that ordinary tools need, as any may be a secret. */
static bool
is_passed_on(const struct options *o, const char *variable)
{
	static const char *const harmless[] = { "PATH", "LANG", "LANGUAGE", "TZ", "TERM" };
	const char *named = find_named(o->confine.variables, 0, variable);

	if (named != NULL)
		return strchr(named, '=') == NULL;
	for (size_t i = 0; i < LENGTH(harmless); i++)
		if (same_name(harmless[i], variable))
			return true;
	return !o->confine.sandbox || strncmp(variable, "LC_", 3) == 0;
}

const char **
settings_environment(const struct options *o)
{
	const char **environment;
	size_t count = 0;

	if (!o->confine.sandbox && o->confine.variables.count == 0)
		return NULL;
	while (environ[count] != NULL)
		count++;
	environment = allocate((count + o->confine.variables.count + 1) * sizeof(*environment));
	count = 0;
	for (char **variable = environ; *variable != NULL; variable++)
		if (is_passed_on(o, *variable))
			environment[count++] = *variable;
	for (size_t i = 0; i < o->confine.variables.count; i++)
		if (strchr(o->confine.variables.at[i], '=') != NULL &&
		    find_named(o->confine.variables, i + 1, o->confine.variables.at[i]) == NULL)
			environment[count++] = o->confine.variables.at[i];
	return environment;
}
