#include "run/spec.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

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

/* NULL has jobs inherit weft's. */
static const char **
make_environment(const struct options *o)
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

void
spec_maker_init(struct spec_maker *maker, const struct options *o, struct template *template)
{
	*maker = (struct spec_maker){ .template = template, .environment = make_environment(o) };
}

weft_spec
spec_for_job(const struct spec_maker *maker, struct job *job)
{
	return (weft_spec){ .tag = job,
		.argv = job_command(job, maker->template),
		.environment = maker->environment,
		.input = { job->input.data, job->input.size } };
}

void
spec_maker_free(struct spec_maker *maker)
{
	free(maker->environment);
}
