#include "template/file_name.h"

#include <string.h>

static struct span
without_end_slashes(struct span path)
{
	while (path.size > 1 && path.data[path.size - 1] == '/')
		path.size--;
	return path;
}

static struct span
last_component(struct span path)
{
	const char *slash = memrchr(path.data, '/', path.size);

	if (slash == NULL || path.size == 1)
		return path;
	return (struct span){ slash + 1, path.size - (size_t)(slash + 1 - path.data) };
}

/* Leading dots belong to the name, or out/{.} would turn into out/ for .cache. */
static struct span
without_extension(struct span path)
{
	struct span name = last_component(path);
	const char *dot = memrchr(name.data, '.', name.size);

	if (dot != NULL && dot > name.data + strspn(name.data, "."))
		path.size = (size_t)(dot - path.data);
	return path;
}

struct span
name_base(struct span path)
{
	return last_component(without_end_slashes(path));
}

struct span
name_directory(struct span path)
{
	path = without_end_slashes(path);
	if (memchr(path.data, '/', path.size) == NULL)
		return span_of(".");
	if (path.size > 1)
		path.size -= last_component(path).size;
	return without_end_slashes(path);
}

struct span
name_before_base(struct span path)
{
	size_t size = (size_t)(name_base(path).data - path.data);

	return (struct span){ path.data, size - (size > 0) };
}

struct span
name_without_extensions(struct span path, size_t count)
{
	struct span rest = path;

	for (size_t size; count > 0; count--) {
		size = rest.size;
		if ((rest = without_extension(rest)).size == size)
			return path;
	}
	return rest;
}
