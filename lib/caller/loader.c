/*
 * The shared library finds the loader in a directory beside itself, wherever the two have been put.
 * A copy that is linked into something else looks where they were to be installed.  It does not
 * look beside its own file, which may be in a directory that others can write to.
 */
#include "caller/loader.h"

#include <string.h>

#include "base/error.h"
#include "base/module.h"

/* Returns the length of the directory in range->path, 0 if this is not the shared library, or -1.
 */
static int
find_shared_library(struct code_range *range)
{
	const uintptr_t own = (uintptr_t)loader_find;
	FILE *maps = procfs_open_maps();
	const char *name;
	int result;

	while ((result = module_next_range(maps, range)) == 1 && range->end <= own)
		continue;
	procfs_close_maps(maps);
	if (result != 1)
		return result;
	name = strrchr(range->path, '/');
	return name != NULL && strncmp(name, "/libweft.so", strlen("/libweft.so")) == 0 ?
	    (int)(name - range->path) :
	    0;
}

int
loader_find(char path[PATH_MAX])
{
	struct code_range range = { 0 };
	int length = find_shared_library(&range);

	if (length == -1)
		return -1;
	if (length == 0) {
		range.path = LIBDIR;
		length = (int)strlen(LIBDIR);
	}
	return snprintf(path, PATH_MAX, "%.*s/" LOADER, length, range.path) < PATH_MAX ?
	    0 :
	    fail(ENAMETOOLONG);
}
