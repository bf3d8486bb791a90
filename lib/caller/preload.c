#include "caller/preload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/module_file.h"

#define NAME "LD_PRELOAD"

/* clang's runtime is in none of the system's directories, so the module's RUNPATH names its own. */
static int
locate(char path[PATH_MAX], const struct module_file *file, const char *runtime)
{
	char *directories =
	    module_file_find_dynamic(file, DT_RUNPATH, (const char *const[]){ "", NULL });
	bool is_found = false;

	if (directories == NULL && !module_file_is_out_of_reach(errno))
		return -1;
	for (char *rest = directories, *directory;
	     !is_found && (directory = strsep(&rest, ":")) != NULL;)
		is_found = snprintf(path, PATH_MAX, "%s/%s", directory, runtime) < PATH_MAX &&
		    access(path, R_OK) == 0;
	if (!is_found)
		snprintf(path, PATH_MAX, "%s", runtime);
	free(directories);
	return 0;
}

/* gcc links a module with AddressSanitizer's runtime ahead of any other. */
static int
find_runtime(char path[PATH_MAX], const char *module)
{
	static const char *const runtimes[] = { "libasan.", "liblsan.", "libtsan.", "libubsan.",
		"libclang_rt.", NULL };
	struct module_file file;
	char *runtime = NULL;
	int result = -1;

	if (module_file_open(&file, module, NULL) == 0 &&
	    (runtime = module_file_find_dynamic(&file, DT_NEEDED, runtimes)) != NULL)
		result = locate(path, &file, runtime);
	free(runtime);
	module_file_close(&file);
	return result;
}

int
preload_for(struct preload *preload, const char *module)
{
	const char *original = getenv(NAME);
	char runtime[PATH_MAX], *variable;
	size_t count = 0, kept = 0;

	*preload = (struct preload){ 0 };
	/* dlopen would search for it, and a file of that name in this directory is a stranger. */
	if (strchr(module, '/') == NULL)
		return 0;
	if (find_runtime(runtime, module) == -1)
		return errno == ENOMEM || errno == EMFILE || errno == ENFILE ? -1 : 0;
	preload->original = original != NULL ? original : "";
	if (asprintf(&variable, NAME "=%s:%s", runtime, preload->original) == -1)
		return -1;
	preload->variable = variable;
	while (environ != NULL && environ[count] != NULL)
		count++;
	if ((preload->environment = calloc(count + 2, sizeof(char *))) == NULL)
		return -1;
	for (size_t i = 0; i < count; i++)
		if (strncmp(environ[i], NAME "=", strlen(NAME "=")) != 0)
			preload->environment[kept++] = environ[i];
	preload->environment[kept] = variable;
	return 0;
}

void
preload_free(struct preload *preload)
{
	free(preload->environment);
	free(preload->variable);
}
