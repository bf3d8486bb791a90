#include "template/program.h"

#include <stdlib.h>
#include <string.h>

#include "base/path.h"

#define FUNCTION_PREFIX "BASH_FUNC_"

bool
program_exists(const char *name)
{
	char found[PATH_MAX];

	return path_find_program(name, false, found);
}

const char *
program_function(const char *name)
{
	struct text variable = { 0 };
	const char *body;

	text_printf(&variable, FUNCTION_PREFIX "%s%%%%", name);
	body = getenv(variable.data);
	text_free(&variable);
	return body;
}

struct span
program_function_in(const char *variable)
{
	if (!has_prefix(variable, FUNCTION_PREFIX))
		return span_of("");
	variable += strlen(FUNCTION_PREFIX);
	return (struct span){ variable, strcspn(variable, "%=") };
}
