#include "sandbox/replaced.h"

#include "base/fd.h"

/* There a task could itself rename any other file to this name, and so gain access to it. */
static bool
is_in_writable_directory(const struct grants *grants, const struct grant *file)
{
	GRANTS_FOREACH(grant, grants)
		if ((grant->access & WEFT_WRITE) && grant_is_above(grant, file->path))
			return true;
	return false;
}

uint64_t
replaced_fingerprint(const struct grants *grants, int root)
{
	const uint64_t large_odd_number = UINT64_C(0x9e3779b97f4a7c15);
	struct stat status;
	uint64_t fingerprint = 0;

	GRANTS_FOREACH(grant, grants) {
		if (!grant->is_named)
			continue;
		if (path_status(root, grant->path, &status) == -1)
			status.st_ino = status.st_dev = 0;
		fingerprint = ((fingerprint + status.st_dev) * large_odd_number + status.st_ino) *
		    large_odd_number;
	}
	return fingerprint;
}

bool
replaced_follow(struct grants *grants)
{
	bool has_followed = false;
	struct stat status;

	GRANTS_FOREACH(grant, grants) {
		int fd =
		    grant->is_named && S_ISREG(grant->type) ? path_open_exactly(grant->path) : -1;

		if (fd != -1 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode) &&
		    !grant_is_for(grant, &status) && !is_in_writable_directory(grants, grant)) {
			((struct grant *)grant)->device = status.st_dev;
			((struct grant *)grant)->inode = status.st_ino;
			has_followed = true;
		}
		fd_close(&fd);
	}
	return has_followed;
}

bool
replaced_has_write_only_grant(const char *packed)
{
	for (struct grant_request request; grants_unpack(&packed, &request);)
		if ((request.access & (WEFT_READ | WEFT_WRITE)) == WEFT_WRITE)
			return true;
	return false;
}
