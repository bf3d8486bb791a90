/*
 * A task may do anything in the cover, and Landlock extends that to all that is mounted beneath it.
 * So each granted path is mounted there under restrictions that take the excess back.  The
 * directories that lead to it are made up, and are read-only, so that a task that means to save
 * something in one of those fails, as it would without the cover.
 *
 * The working directory is not entered anew unless it is granted.  Relative paths then go on
 * leading to the real files, beneath the cover, where the cover's rule does not apply.
 */
#include "keeper/cover.h"

#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/bind.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/path.h"

#define OPTIONS "mode=1777,size=1g,nr_inodes=100k"

struct cover {
	const char *path;
	const struct grants *grants;
	int real; /* the directory beneath it */
};

static bool
is_beneath(const struct cover *cover, const char *path)
{
	return path_is_within(path, cover->path) && strcmp(path, cover->path) != 0;
}

/* No mount can forbid reading, or writing to a FIFO.  And a link would be missing from the cover.
 */
static bool
would_change_a_grant(const struct cover *cover)
{
	GRANTS_FOREACH(grant, cover->grants) {
		unsigned needed =
		    WEFT_READ | (S_ISDIR(grant->type) || S_ISREG(grant->type) ? 0U : WEFT_WRITE);

		if (grant->is_linked)
			return true;
		if (is_beneath(cover, grant->path) &&
		    (needed & ~grants_access(cover->grants, grant->path)))
			return true;
	}
	return false;
}

/* Makes up a file or a directory, and those that lead to it. */
static int
make_up(const struct cover *cover, const char *whole, bool is_directory)
{
	size_t length = strlen(cover->path);
	char path[PATH_MAX];

	while (whole[length] != '\0') {
		length += 1 + strcspn(whole + length + 1, "/");
		*(char *)mempcpy(path, whole, length) = '\0';
		if ((whole[length] != '\0' || is_directory ?
		            mkdirat(AT_FDCWD, path, 0755) :
		            mknodat(AT_FDCWD, path, S_IFREG, 0)) == -1 &&
		    errno != EEXIST)
			return -1;
	}
	return 0;
}

/* It closes from, which may be -1. */
static int
bind_at(int from, const char *path, unsigned restrictions)
{
	int to = from != -1 ? path_open_exactly(path) : -1;
	int result = to != -1 ? bind_mount(from, to, restrictions) : -1;

	fd_close(&from);
	fd_close(&to);
	return result;
}

/* As a mount point, the first step of the path cannot be renamed or removed either. */
static int
make_read_only(const struct cover *cover, const char *whole)
{
	size_t length = strlen(cover->path) + 1;
	struct statvfs system;
	char path[PATH_MAX];

	*(char *)mempcpy(path, whole, length + strcspn(whole + length, "/")) = '\0';
	if (statvfs(path, &system) == -1)
		return -1;
	return system.f_flag & ST_RDONLY ? 0 :
	                                   bind_at(path_open_exactly(path), path, BIND_READ_ONLY);
}

static int
make_ways(const struct cover *cover, const char *directory)
{
	int result = is_beneath(cover, directory) ? make_up(cover, directory, true) : 0;

	GRANTS_FOREACH(grant, cover->grants)
		if (result == 0 && is_beneath(cover, grant->path))
			result = make_up(cover, grant->path, S_ISDIR(grant->type));
	/* One that is not mounted after all must not pass for empty. */
	GRANTS_FOREACH(grant, cover->grants)
		if (result == 0 && is_beneath(cover, grant->path))
			result = chmod(grant->path, 0);
	GRANTS_FOREACH(grant, cover->grants)
		if (result == 0 && is_beneath(cover, grant->path))
			result = make_read_only(cover, grant->path);
	return result == 0 && is_beneath(cover, directory) ? make_read_only(cover, directory) :
	                                                     result;
}

static unsigned
restrictions_for(unsigned access)
{
	return (access & WEFT_WRITE ? 0U : BIND_READ_ONLY | BIND_NO_DEVICES) |
	    (access & WEFT_EXECUTE ? 0U : BIND_NO_EXECUTION);
}

/* Whether the mount of a directory above it gives as much. */
static bool
shows_already(const struct cover *cover, const struct grant *grant, unsigned access)
{
	GRANTS_FOREACH(above, cover->grants)
		if (grant_is_above(above, grant->path) &&
		    grants_access(cover->grants, above->path) == access)
			return true;
	return false;
}

/* Like a ruleset, it leaves out a file that has left its path. */
static int
show(const struct cover *cover, const struct grant *grant)
{
	unsigned access = grants_access(cover->grants, grant->path);
	struct stat status;
	int fd;

	if (shows_already(cover, grant, access))
		return 0;
	if ((fd = path_walk(cover->real, grant->path + strlen(cover->path) + 1, false)) == -1)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (fstat(fd, &status) == 0 && !grant_is_for(grant, &status))
		return close(fd);
	return bind_at(fd, grant->path, restrictions_for(access));
}

/* The shortest paths first, so that no mount hides another. */
static int
show_all(const struct cover *cover)
{
	for (size_t length = 0, next; length < PATH_MAX; length = next) {
		next = PATH_MAX;
		GRANTS_FOREACH(grant, cover->grants) {
			if (!is_beneath(cover, grant->path) || strlen(grant->path) < length)
				continue;
			if (strlen(grant->path) > length)
				next = MIN(next, strlen(grant->path));
			else if (show(cover, grant) == -1)
				return -1;
		}
	}
	return 0;
}

/* A file cannot be renamed from one mount to another, as from a relative path to an absolute. */
static int
enter_anew(const char *directory)
{
	struct stat here, there;

	if (path_status(-1, ".", &here) == -1 || path_status(-1, directory, &there) == -1)
		return 0;
	return here.st_dev == there.st_dev && here.st_ino == there.st_ino ? chdir(directory) : 0;
}

static int
put_on(struct cover *cover)
{
	char directory[PATH_MAX];

	if (getcwd(directory, sizeof(directory)) == NULL)
		*directory = '\0';
	if (mount("weft", cover->path, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOATIME, OPTIONS) == -1 ||
	    make_ways(cover, directory) == -1 || show_all(cover) == -1)
		return -1;
	return is_beneath(cover, directory) ? enter_anew(directory) : 0;
}

int
cover_directory(const char *path, const struct grants *grants)
{
	struct cover cover = { path, grants, -1 };
	int result;

	if (grants_access(grants, path) != 0 || would_change_a_grant(&cover))
		return 0;
	/* Or the new mounts would spread to the caller's.  In a chroot, the root may be no mount.
	 */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == -1)
		return errno == EINVAL ? 0 : -1;
	if ((cover.real = path_open_exactly(path)) == -1)
		return errno == ENOENT || errno == ELOOP ? 0 : -1;
	result = put_on(&cover);
	fd_close(&cover.real);
	return result == -1 ? -1 : 1;
}
