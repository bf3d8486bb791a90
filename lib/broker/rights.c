/*
 * A task can rename and unlink files while the broker checks one, but only within its writable
 * grants: it cannot move a file in or out.  So it is enough to find the open file inside them at
 * any one moment.
 *
 * The exception is a file with hard links both inside and outside, which must not be changed.  The
 * kernel tells only how many names a file has, and a task can remove the name inside while it keeps
 * the file open.  So a file must have just one name, unless the task made the others.
 */
#include "broker/rights.h"

#include <fcntl.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/fd.h"
#include "proto/broker_message.h"

enum { MOST_LINKED = 1 << 17 };

struct identity {
	dev_t device;
	ino_t inode;
};

int
rights_examine(const struct rights *rights, struct file *file, int fd)
{
	char number[16];
	ssize_t length;

	if ((file->fd = fd) == -1)
		return -1;
	snprintf(number, sizeof(number), "%d", fd);
	if (fstat(fd, &file->status) == -1 ||
	    (length = readlinkat(rights->own_fds, number, file->path, sizeof(file->path) - 1)) ==
	        -1) {
		fd_close(&file->fd);
		return -1;
	}
	file->path[length] = '\0';
	return 0;
}

void
rights_forget_task(struct rights *rights)
{
	grants_free(&rights->own);
	tdestroy(rights->linked, free);
	rights->linked = NULL;
	rights->linked_count = 0;
	rights->last.path[0] = '\0';
}

static bool
is_on_own_mount(const struct grant *grant, const struct file *file)
{
	return grant->is_own_mount && grant->device == file->status.st_dev;
}

static bool
is_beneath(const struct grant *grant, const struct file *file)
{
	struct stat status;

	if (grant->is_own_mount)
		return is_on_own_mount(grant, file);
	return grant_is_above(grant, file->path) &&
	    fstatat(AT_FDCWD, grant->path, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
	    grant_is_for(grant, &status);
}

typedef bool grant_test(const struct grant *grant, const struct file *file);

static bool
is_itself(const struct grant *grant, const struct file *file)
{
	return grant_is_for(grant, &file->status);
}

/* The path of a removed file cannot be checked, and may be from another mount namespace. */
static bool
was_beneath(const struct grant *grant, const struct file *file)
{
	return grant->device == file->status.st_dev && is_beneath(grant, file);
}

static bool
has_grant(const struct rights *rights, unsigned access, grant_test *test, const struct file *file)
{
	const struct grants *lists[] = { &rights->own, rights->run };

	for (size_t i = 0; i < 2; i++)
		GRANTS_FOREACH(grant, lists[i])
			if ((grant->access & access) && test(grant, file))
				return true;
	return false;
}

unsigned
rights_access(const struct rights *rights, const struct file *file)
{
	unsigned access = 0;

	for (unsigned bit = WEFT_READ; bit <= WEFT_EXECUTE; bit <<= 1)
		if (has_grant(rights, bit, is_itself, file) ||
		    has_grant(rights, bit, is_beneath, file))
			access |= bit;
	if ((access & WEFT_EXECUTE) && !S_ISDIR(file->status.st_mode))
		access |= WEFT_READ;
	return access;
}

static int
compare_identities(const void *left, const void *right)
{
	const struct identity *a = left, *b = right;

	if (a->inode != b->inode)
		return a->inode < b->inode ? -1 : 1;
	return (a->device > b->device) - (a->device < b->device);
}

static bool
is_linked_inside(const struct rights *rights, const struct stat *status)
{
	const struct identity identity = { status->st_dev, status->st_ino };

	return tfind(&identity, &rights->linked, compare_identities) != NULL;
}

static bool
is_same(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

static bool
has_one_name(const struct stat *status)
{
	return S_ISDIR(status->st_mode) || status->st_nlink == 1;
}

/* In /proc, the kernel marks a name that has been removed, and never takes the mark off again. */
static bool
keeps_its_name(const struct file *file)
{
	static const char mark[] = " (deleted)";
	char link[FD_LINK_SIZE], path[PATH_MAX];
	ssize_t length = readlink(fd_link(link, file->fd), path, sizeof(path));
	size_t size = strlen(mark);

	return length != -1 &&
	    ((size_t)length < size || memcmp(path + (size_t)length - size, mark, size) != 0);
}

/*
 * An unlink lowers the count of names before it removes the name, and holds the directory's lock
 * throughout.  Renaming a file to itself does nothing but wait for that lock.  Finding the file
 * there afterwards is still not enough, since that may be by a new link which is in turn being
 * removed.  So the name by which it was opened must not have been removed either.
 */
static bool
is_only_at_its_path(const struct file *file)
{
	const char *name = strrchr(file->path, '/') + 1;
	char path[PATH_MAX];
	struct stat found;
	bool is_there;
	int directory;

	snprintf(path, sizeof(path), "%.*s", (int)(name - file->path), file->path);
	if (!has_one_name(&file->status) || (directory = path_open_exactly(path)) == -1)
		return false;
	renameat2(directory, name, directory, name, RENAME_NOREPLACE);
	is_there = fstatat(directory, name, &found, AT_SYMLINK_NOFOLLOW) == 0 &&
	    is_same(&found, &file->status) && has_one_name(&found);
	fd_close(&directory);
	return is_there && (S_ISDIR(found.st_mode) || keeps_its_name(file));
}

/* The right to write to /dev/null does not include changing its node. */
static bool
is_changeable(mode_t mode)
{
	if (S_ISDIR(mode))
		return (mode & (S_ISVTX | ACCESSPERMS)) != UNLISTABLE_MODE;
	return S_ISREG(mode) || S_ISLNK(mode) || S_ISFIFO(mode);
}

bool
rights_may_change(struct rights *rights, const struct file *file)
{
	const struct stat *status = &file->status;
	struct file *last = &rights->last;

	if (!is_changeable(status->st_mode) || file->path[0] != '/')
		return false;
	if (is_same(status, &last->status) && has_one_name(status) &&
	    strcmp(file->path, last->path) == 0)
		return true;
	if (has_grant(rights, WEFT_WRITE, is_itself, file) ||
	    has_grant(rights, WEFT_WRITE, is_on_own_mount, file))
		return true;
	if (status->st_nlink == 0)
		return has_grant(rights, WEFT_WRITE, was_beneath, file);
	if (is_linked_inside(rights, status))
		return has_grant(rights, WEFT_WRITE, is_beneath, file);
	if (!has_grant(rights, WEFT_WRITE, is_beneath, file) || !is_only_at_its_path(file))
		return false;
	last->status = *status;
	memcpy(last->path, file->path, strlen(file->path) + 1);
	return true;
}

void
rights_note_link(struct rights *rights, const struct file *file)
{
	struct identity *identity;

	if (rights->linked_count == MOST_LINKED || is_linked_inside(rights, &file->status) ||
	    !rights_may_change(rights, file) || (identity = malloc(sizeof(*identity))) == NULL)
		return;
	*identity = (struct identity){ file->status.st_dev, file->status.st_ino };
	if (tsearch(identity, &rights->linked, compare_identities) != NULL)
		rights->linked_count++;
	else
		free(identity);
}
