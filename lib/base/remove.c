/*
 * A tree can be deeper than any stack, path or table of descriptors.  So this never goes more than
 * one level down: the directories that it finds there are moved up to the top, for the next pass.
 */
#include "base/remove.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdalign.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

struct removal {
	int top;
	uintmax_t moves;
	long entries;
	bool has_progress, has_failure, has_moved; /* in this pass */
};

typedef int entry_action(struct removal *removal, int directory, const char *name);

static int
for_each_entry(struct removal *removal, int directory, entry_action *action)
{
	alignas(struct dirent64) char entries[2048];
	ssize_t size;

	while ((size = getdents64(directory, entries, sizeof(entries))) > 0) {
		const struct dirent64 *entry;

		for (ssize_t at = 0; at < size; at += entry->d_reclen) {
			entry = (const struct dirent64 *)(entries + at);
			if (strcmp(entry->d_name, ".") == 0 || strcmp(entry->d_name, "..") == 0)
				continue;
			if (action(removal, directory, entry->d_name) == 0)
				removal->has_progress = true;
			else
				removal->has_failure = true;
		}
	}
	return (int)size;
}

/* ENOTEMPTY is for a directory with something in it, and never for a mount point. */
static int
remove_leaf(int directory, const char *name)
{
	if (unlinkat(directory, name, AT_REMOVEDIR) == 0)
		return 0;
	return errno == ENOTDIR ? unlinkat(directory, name, 0) : -1;
}

/* Opens a directory for reading, having taken every right to it. */
static int
force_open(int directory, const char *name)
{
	int place = openat(directory, name, O_PATH | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC), fd;
	char link[FD_LINK_SIZE];
	struct stat status;

	if (place == -1)
		return -1;
	if (fstat(place, &status) == -1 || (status.st_mode & S_IRWXU) != S_IRWXU)
		chmod(fd_link(link, place), S_IRWXU);
	fd = openat(place, ".", O_RDONLY | O_DIRECTORY | O_OWN);
	fd_close(&place);
	return fd;
}

/* Moving a directory takes the right to write to it. */
static int
remove_or_move_up(struct removal *removal, int directory, const char *name)
{
	char fresh[24];

	if (remove_leaf(directory, name) == 0)
		return 0;
	if (errno != ENOTEMPTY)
		return -1;
	fd_close(&(int){ force_open(directory, name) });
	do {
		snprintf(fresh, sizeof(fresh), "%ju", removal->moves++);
		if (renameat(directory, name, removal->top, fresh) == 0) {
			removal->has_moved = true;
			return 0;
		}
	} while (errno == ENOTEMPTY || errno == EEXIST || errno == ENOTDIR);
	return -1;
}

static int
remove_top_entry(struct removal *removal, int top, const char *name)
{
	int directory;

	if (remove_leaf(top, name) == 0)
		return 0;
	if (errno != ENOTEMPTY || (directory = force_open(top, name)) == -1)
		return -1;
	for_each_entry(removal, directory, remove_or_move_up);
	fd_close(&directory);
	return unlinkat(top, name, AT_REMOVEDIR);
}

int
remove_contents(int directory)
{
	struct removal removal = { .top = directory };

	do {
		removal.has_moved = removal.has_progress = removal.has_failure = false;
		if (lseek(directory, 0, SEEK_SET) == -1 ||
		    for_each_entry(&removal, directory, remove_top_entry) == -1)
			return -1;
	} while (removal.has_moved || (removal.has_failure && removal.has_progress));
	return removal.has_failure ? fail(ENOTEMPTY) : 0;
}

static int
count_entry(struct removal *removal, int directory, const char *name)
{
	(void)directory;
	(void)name;
	removal->entries++;
	return 0;
}

long
remove_count(int directory)
{
	struct removal removal = { 0 };

	return for_each_entry(&removal, directory, count_entry) == -1 ? -1 : removal.entries;
}

int
remove_tree(int at, const char *path)
{
	int directory;

	if (remove_leaf(at, path) == 0 || errno == ENOENT)
		return 0;
	if (errno != ENOTEMPTY || (directory = force_open(at, path)) == -1)
		return -1;
	remove_contents(directory);
	fd_close(&directory);
	return unlinkat(at, path, AT_REMOVEDIR);
}
