#include "proto/grants.h"

#include <stdalign.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/error.h"

enum { ACCESS_BITS = WEFT_READ | WEFT_WRITE | WEFT_EXECUTE, IS_NAMED = 8, IS_LINKED = 16 };

int
grants_pack(weft_sandbox *sandbox, const struct grant_request *request)
{
	size_t size = strlen(request->path) + 1;
	char *all = realloc(sandbox->grants, sandbox->grants_size + 1 + size);

	if (all == NULL)
		return -1;
	all[sandbox->grants_size++] = (char)(request->access | (request->is_named ? IS_NAMED : 0U) |
	    (request->is_linked ? IS_LINKED : 0U));
	memcpy(all + sandbox->grants_size, request->path, size);
	sandbox->grants = all;
	sandbox->grants_size += size;
	return 0;
}

bool
grants_unpack(const char **packed, struct grant_request *request)
{
	const char *at = *packed;

	if (at == NULL || *at == '\0')
		return false;
	*request =
	    (struct grant_request){ at + 1, *at & ACCESS_BITS, *at & IS_NAMED, *at & IS_LINKED };
	*packed += strlen(at) + 1;
	return true;
}

int
grant_init(struct grant *grant, int fd, const struct grant_request *request)
{
	size_t length = strlen(request->path);
	struct stat status;

	if (fd == -1 || fstat(fd, &status) == -1)
		return -1;
	if (length >= sizeof(grant->path))
		return fail(ENAMETOOLONG);
	grant->device = status.st_dev;
	grant->inode = status.st_ino;
	grant->type = status.st_mode & S_IFMT;
	grant->access = (uint8_t)request->access;
	grant->is_named = request->is_named;
	grant->is_linked = request->is_linked;
	grant->is_own_mount = false;
	memset(mempcpy(grant->path, request->path, length), 0,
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
	return S_ISDIR(grant->type) && path_is_beneath(path, grant->path);
}

unsigned
grants_access(const struct grants *grants, const char *path)
{
	unsigned access = 0;

	GRANTS_FOREACH(grant, grants)
		if (strcmp(grant->path, path) == 0 || grant_is_above(grant, path))
			access |= grant->access;
	return access;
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
