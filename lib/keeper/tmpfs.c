/*
 * A task may do anything in its own /tmp, and Landlock extends that to all that is mounted beneath
 * it.  So each granted path is mounted there with flags that take back what was not granted.  The
 * directories that lead to it are empty stand-ins.  They are read-only, so that a task which tries
 * to save a file in one gets an error, as it would in the real one, instead of losing the file.
 *
 * The working directory is entered again only if it is granted.  Otherwise relative paths keep
 * leading to the real files under the tmpfs, where the rule for the tmpfs does not apply.
 */
#include "keeper/tmpfs.h"

#include <string.h>
#include <sys/mount.h>
#include <sys/param.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/kernel.h"

#define OPTIONS "mode=1777,size=1g,nr_inodes=100k"

/* The kernel's header for these cannot be included beside glibc's. */
enum { BIND_READ_ONLY = 1, BIND_NO_DEVICES = 4, BIND_NO_EXECUTION = 8 };
enum { CLONE_TREE = 1, WHOLE_TREE = 0x8000, FROM_DESCRIPTOR = 0x4, TO_DESCRIPTOR = 0x40 };

struct tmpfs {
	const char *path;
	const struct grants *grants;
	int real; /* the directory that it hides */
};

/* No mount flag forbids reading, or writing to a FIFO.  And the tmpfs would lack a link. */
static bool
would_change_a_grant(const struct tmpfs *tmpfs)
{
	GRANTS_FOREACH(grant, tmpfs->grants) {
		unsigned needed =
		    WEFT_READ | (S_ISDIR(grant->type) || S_ISREG(grant->type) ? 0U : WEFT_WRITE);

		if (grant->is_linked)
			return true;
		if (path_is_beneath(grant->path, tmpfs->path) &&
		    (needed & ~grants_access(tmpfs->grants, grant->path)))
			return true;
	}
	return false;
}

/* Makes an empty file or directory in the tmpfs, and the directories that lead to it. */
static int
make_mount_point(const struct tmpfs *tmpfs, const char *whole, bool is_directory)
{
	size_t length = strlen(tmpfs->path);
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

/* Mounts an open file at a path, with all that is beneath it.  It closes from, which may be -1. */
static int
bind_at(int from, const char *path, unsigned restrictions)
{
	const uint64_t change[4] = { restrictions }; /* struct mount_attr, of Linux 5.12 */
	const unsigned whole = WHOLE_TREE | AT_EMPTY_PATH;
	int to = from != -1 ? path_open_exactly(path) : -1, tree = -1, result = -1;

	if (to != -1 &&
	    (tree = (int)syscall(SYS_open_tree, from, "", whole | CLONE_TREE | O_CLOEXEC)) != -1 &&
	    syscall(SYS_mount_setattr, tree, "", whole, change, sizeof(change)) == 0)
		result =
		    (int)syscall(SYS_move_mount, tree, "", to, "", FROM_DESCRIPTOR | TO_DESCRIPTOR);
	fd_close_all((int[]){ from, to, tree }, 3);
	return result;
}

/* As a mount point, the first step of the path cannot be renamed or removed either. */
static int
make_read_only(const struct tmpfs *tmpfs, const char *whole)
{
	size_t length = strlen(tmpfs->path) + 1;
	struct statvfs system;
	char path[PATH_MAX];

	*(char *)mempcpy(path, whole, length + strcspn(whole + length, "/")) = '\0';
	if (statvfs(path, &system) == -1)
		return -1;
	return system.f_flag & ST_RDONLY ? 0 :
	                                   bind_at(path_open_exactly(path), path, BIND_READ_ONLY);
}

static int
make_mount_points(const struct tmpfs *tmpfs, const char *directory)
{
	int result =
	    path_is_beneath(directory, tmpfs->path) ? make_mount_point(tmpfs, directory, true) : 0;

	GRANTS_FOREACH(grant, tmpfs->grants)
		if (result == 0 && path_is_beneath(grant->path, tmpfs->path))
			result = make_mount_point(tmpfs, grant->path, S_ISDIR(grant->type));
	/* If its grant ends up not mounted, it must not pass for an empty file or directory. */
	GRANTS_FOREACH(grant, tmpfs->grants)
		if (result == 0 && path_is_beneath(grant->path, tmpfs->path))
			result = chmod(grant->path, 0);
	GRANTS_FOREACH(grant, tmpfs->grants)
		if (result == 0 && path_is_beneath(grant->path, tmpfs->path))
			result = make_read_only(tmpfs, grant->path);
	return result == 0 && path_is_beneath(directory, tmpfs->path) ?
	    make_read_only(tmpfs, directory) :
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
is_mounted_already(const struct tmpfs *tmpfs, const struct grant *grant, unsigned access)
{
	GRANTS_FOREACH(above, tmpfs->grants)
		if (grant_is_above(above, grant->path) &&
		    grants_access(tmpfs->grants, above->path) == access)
			return true;
	return false;
}

/* Like a ruleset, it leaves out a file that has left its path. */
static int
mount_grant(const struct tmpfs *tmpfs, const struct grant *grant)
{
	unsigned access = grants_access(tmpfs->grants, grant->path);
	struct stat status;
	int fd;

	if (is_mounted_already(tmpfs, grant, access))
		return 0;
	if ((fd = path_walk(tmpfs->real, grant->path + strlen(tmpfs->path) + 1, false)) == -1)
		return errno == ENOENT || errno == ENOTDIR || errno == ELOOP ? 0 : -1;
	if (fstat(fd, &status) == 0 && !grant_is_for(grant, &status))
		return close(fd);
	return bind_at(fd, grant->path, restrictions_for(access));
}

/* The shortest paths first, so that no mount hides another. */
static int
mount_grants(const struct tmpfs *tmpfs)
{
	for (size_t length = 0, next; length < PATH_MAX; length = next) {
		next = PATH_MAX;
		GRANTS_FOREACH(grant, tmpfs->grants) {
			if (!path_is_beneath(grant->path, tmpfs->path) ||
			    strlen(grant->path) < length)
				continue;
			if (strlen(grant->path) > length)
				next = MIN(next, strlen(grant->path));
			else if (mount_grant(tmpfs, grant) == -1)
				return -1;
		}
	}
	return 0;
}

/* Otherwise renaming from a relative path to an absolute one would cross mounts, and fail. */
static int
reenter(const char *directory)
{
	struct stat here, there;

	if (path_status(-1, ".", &here) == -1 || path_status(-1, directory, &there) == -1)
		return 0;
	return here.st_dev == there.st_dev && here.st_ino == there.st_ino ? chdir(directory) : 0;
}

static int
mount_all(struct tmpfs *tmpfs)
{
	char directory[PATH_MAX];

	if (getcwd(directory, sizeof(directory)) == NULL)
		*directory = '\0';
	if (mount("weft", tmpfs->path, "tmpfs", MS_NOSUID | MS_NODEV | MS_NOATIME, OPTIONS) == -1 ||
	    make_mount_points(tmpfs, directory) == -1 || mount_grants(tmpfs) == -1)
		return -1;
	return path_is_beneath(directory, tmpfs->path) ? reenter(directory) : 0;
}

int
tmpfs_mount_over(const char *path, const struct grants *grants)
{
	struct tmpfs tmpfs = { path, grants, -1 };
	int result;

	if (grants_access(grants, path) != 0 || would_change_a_grant(&tmpfs))
		return 0;
	/*
	 * This keeps new mounts from the caller.  In a chroot, "/" may be no mount, and it fails.
	 */
	if (mount(NULL, "/", NULL, MS_REC | MS_SLAVE, NULL) == -1)
		return errno == EINVAL ? 0 : -1;
	if ((tmpfs.real = path_open_exactly(path)) == -1)
		return errno == ENOENT || errno == ELOOP ? 0 : -1;
	result = mount_all(&tmpfs);
	fd_close(&tmpfs.real);
	return result == -1 ? -1 : 1;
}
