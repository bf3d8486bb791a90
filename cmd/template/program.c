#include "template/program.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define FUNCTION_PREFIX "BASH_FUNC_"

static bool
is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool
program_exists(const char *name)
{
	const char *directories = getenv("PATH") != NULL ? getenv("PATH") : "/bin:/usr/bin";
	struct text path = { 0 };
	bool found = false;

	if (strchr(name, '/') != NULL)
		return is_program(name);
	while (!found && directories != NULL) {
		int length = (int)strcspn(directories, ":");

		text_resize(&path, 0);
		text_printf(&path, "%.*s%s%s", length, directories, length > 0 ? "/" : "", name);
		found = is_program(path.data);
		directories = directories[length] == ':' ? directories + length + 1 : NULL;
	}
	text_free(&path);
	return found;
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
