#include "template/program.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/text.h"

static bool
is_program(const char *path)
{
	struct stat status;

	return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool
program_exists(const char *name)
{
	const char *folders = getenv("PATH") != NULL ? getenv("PATH") : "/bin:/usr/bin";
	struct text path = { 0 };
	bool found = false;

	if (strchr(name, '/') != NULL)
		return is_program(name);
	while (!found && folders != NULL) {
		int length = (int)strcspn(folders, ":");

		text_resize(&path, 0);
		text_printf(&path, "%.*s%s%s", length, folders, length > 0 ? "/" : "", name);
		found = is_program(path.data);
		folders = folders[length] == ':' ? folders + length + 1 : NULL;
	}
	text_free(&path);
	return found;
}

const char *
program_function(const char *name)
{
	struct text variable = { 0 };
	const char *body;

	text_printf(&variable, "BASH_FUNC_%s%%%%", name);
	body = getenv(variable.data);
	text_free(&variable);
	return body;
}
