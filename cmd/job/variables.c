#include "job/variables.h"

#include <stdlib.h>
#include <string.h>

#include "template/shell.h"

/* The length of the name in NAME=VALUE, or of the first name in NAME,NAME... */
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

bool
variables_names(struct strings named, const char *name)
{
	return find_named(named, 0, name) != NULL;
}

bool
variables_sets(struct strings named, size_t index)
{
	return strchr(named.at[index], '=') != NULL &&
	    find_named(named, index + 1, named.at[index]) == NULL;
}

/* As in GNU parallel, --env may name a function too. */
bool
variables_is_asked_for(struct strings named, const struct template *template, const char *variable)
{
	struct span function = program_function_in(variable);
	const char *last = find_named(named, 0, variable);
	char *name = checked(strndup(function.data, function.size));
	bool is_wanted_function = function.size > 0 &&
	    (variables_names(named, name) || template_calls(template, function));

	free(name);
	return is_wanted_function || (last != NULL && strchr(last, '=') == NULL);
}

/* The sandbox keeps out all but the variables that ordinary tools need, as any may be a secret. */
bool
variables_is_passed_on(
    const struct confine_options *o, const struct template *template, const char *variable)
{
	static const char *const harmless[] = { "PATH", "LANG", "LANGUAGE", "TZ", "TERM" };

	if (variables_is_asked_for(o->variables, template, variable))
		return true;
	if (variables_names(o->variables, variable))
		return false;
	for (size_t i = 0; i < LENGTH(harmless); i++)
		if (same_name(harmless[i], variable))
			return true;
	return !o->sandbox || has_prefix(variable, "LC_");
}
