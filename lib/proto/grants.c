#include "proto/grants.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"

int
grant_init(struct grant *grant, int fd, const char *path, unsigned access)
{
	size_t length = strlen(path);
	struct stat status;

	if (length >= sizeof(grant->path))
		return fail(ENAMETOOLONG);
	if (fstat(fd, &status) == -1)
		return -1;
	grant->device = status.st_dev;
	grant->inode = status.st_ino;
	grant->type = status.st_mode & S_IFMT;
	grant->access = access;
	memset(mempcpy(grant->path, path, length), 0,
	    roundup(length + 1, alignof(struct grant)) - length);
	return 0;
}

size_t
grant_size(const struct grant *grant)
{
	return offsetof(struct grant, path) +
	    roundup(strlen(grant->path) + 1, alignof(struct grant));
}

bool
grant_is_above(const struct grant *grant, const char *path)
{
	return S_ISDIR(grant->type) && path_is_within(path, grant->path) &&
	    strcmp(path, grant->path) != 0;
}

unsigned
grants_access(const struct grants *grants, const char *path)
{
	unsigned access = 0;

	GRANTS_FOREACH(grant, grants)
		if (strcmp(grant->path, path) == 0 || grant_is_above(grant, path))
			access |= grant->access;
	return access & (WEFT_READ | WEFT_WRITE | WEFT_EXECUTE);
}

int
grants_add(struct grants *grants, const struct grant *grant)
{
	size_t size = grant_size(grant);
	char *bytes = realloc(grants->bytes, grants->size + size);

	if (bytes == NULL)
		return -1;
	memcpy(bytes + grants->size, grant, size);
	*grants = (struct grants){ bytes, grants->size + size };
	return 0;
}

const struct grant *
grants_next(const struct grants *grants, const struct grant *previous)
{
	size_t offset = previous == NULL ?
	    0 :
	    (size_t)((const char *)previous - grants->bytes) + grant_size(previous);

	return offset < grants->size ? (const struct grant *)(grants->bytes + offset) : NULL;
}

void
grants_free(struct grants *grants)
{
	free(grants->bytes);
	*grants = (struct grants){ 0 };
}
