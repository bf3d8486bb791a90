/*
 * Each directory of outputs has a stage of its own, so that a file is renamed within one file
 * system, and has the group and default ACL that it would have had in its place.
 *
 * A run holds a lock on a file in each of its stages.  One whose lock can be taken was left by a
 * kill, and any run may remove it.  Shards on other hosts thus keep theirs.
 */
#include "output/stage.h"

#include <bsd/stdlib.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/remove.h"
#include "common/file.h"
#include "job/path.h"

#define PREFIX ".weft-output-"

enum { NAME_DIGITS = 8, MOST_ATTEMPTS = 10, DESCRIPTORS = 4 /* of a stage with one spare */ };

/* Returns a descriptor that holds the lock, or -1.  It is EWOULDBLOCK if another run has it. */
static int
take_lock(int stage, bool needs_locks)
{
	int fd = openat(stage, "lock", O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, 0600);

	if (fd != -1 && flock(fd, LOCK_EX | LOCK_NB) == -1 && (needs_locks || errno == EWOULDBLOCK))
		return close_keeping_errno(fd, -1);
	return fd;
}

/* NFS renames an open file instead of removing it, so the directory can go only after the close. */
static void
remove_stage(int parent, const char *name, int lock)
{
	bool is_gone = remove_tree(parent, name) == 0;

	close(lock);
	if (!is_gone)
		unlinkat(parent, name, AT_REMOVEDIR);
}

static int
has_name_of_stage(const struct dirent *entry)
{
	const char *name = entry->d_name;

	return has_prefix(name, PREFIX) && strlen(name) == strlen(PREFIX) + NAME_DIGITS &&
	    strspn(name + strlen(PREFIX), "0123456789abcdef") == NAME_DIGITS;
}

void
stage_sweep(struct span directory)
{
	char *path = checked(strndup(directory.data, directory.size));
	int parent = path_open_parent(AT_FDCWD, path, O_NOFOLLOW, false);
	struct dirent **entries = NULL;
	int count = parent != -1 ? scandirat(parent, ".", &entries, has_name_of_stage, NULL) : 0;

	for (int i = 0; i < count; i++) {
		int fd = open_directory(parent, entries[i]->d_name), lock;

		if (fd != -1 && (lock = take_lock(fd, true)) != -1)
			remove_stage(parent, entries[i]->d_name, lock);
		fd_close(&fd);
		free(entries[i]);
	}
	fd_close(&parent);
	free(entries);
	free(path);
}

/* Shortens a path that ends in a slash to its parent.  Returns false at the top. */
static bool
go_up(char *directory)
{
	char *slash = memrchr(directory, '/', strlen(directory) - 1);

	if (slash != NULL)
		slash[1] = '\0';
	return slash != NULL;
}

static void
note_missing(struct stages *stages, const char *directory)
{
	char *path = checked(strdup(directory));

	do {
		if (access(path, F_OK) == 0 || errno != ENOENT)
			break;
		*hash_map_at(&stages->made, span_hash(span_of(path))) = true;
	} while (go_up(path));
	free(path);
}

static bool
try_open(struct stage *stage)
{
	struct stat status;

	snprintf(stage->name, sizeof(stage->name), PREFIX "%0*x", NAME_DIGITS, arc4random());
	if ((stage->parent = path_open_parent(AT_FDCWD, stage->directory, O_NOFOLLOW, true)) ==
	        -1 ||
	    mkdirat(stage->parent, stage->name, S_IRWXU) == -1)
		return false;
	if ((stage->fd = open_directory(stage->parent, stage->name)) == -1 ||
	    (stage->lock = take_lock(stage->fd, false)) == -1) {
		int error = errno;

		unlinkat(stage->parent, stage->name, AT_REMOVEDIR);
		errno = error;
		return false;
	}
	if (fstat(stage->lock, &status) == 0 && status.st_nlink > 0)
		return true;
	close(stage->lock);
	errno = ENOENT;
	return false;
}

/* Until it is locked, another run may remove a stage or its directory, so this tries again. */
static bool
open_stage(struct stage *stage)
{
	for (int attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
		if (try_open(stage))
			return true;
		fd_close(&stage->fd);
		fd_close(&stage->parent);
		if (errno != ENOENT && errno != EEXIST && errno != EWOULDBLOCK)
			break;
	}
	return false;
}

/* The directories that were made for the stage go too, unless a job has left a file in them. */
static void
free_stage(struct stages *stages, struct stage *stage)
{
	int error = errno;

	while (stage->spare_count > 0)
		close(stage->spares[--stage->spare_count].fd);
	free(stage->spares);
	if (stage->fd != -1) {
		fd_close(
		    &stage->fd); /* removing it takes a descriptor, and there may be no other */
		remove_stage(stage->parent, stage->name, stage->lock);
	}
	fd_close(&stage->parent);
	while (hash_map_get(&stages->made, span_hash(span_of(stage->directory))) &&
	    rmdir(stage->directory) == 0 && go_up(stage->directory))
		continue;
	TAILQ_REMOVE(&stages->all, stage, link);
	stages->count--;
	free(stage->directory);
	free(stage);
	errno = error;
}

static struct stage *
add_stage(struct stages *stages, struct span directory)
{
	struct stage *stage = allocate(sizeof(*stage));

	stage->directory = checked(strndup(directory.data, directory.size));
	stage->parent = stage->fd = -1;
	TAILQ_INSERT_TAIL(&stages->all, stage, link);
	stages->count++;
	fd_raise_limit(
	    &(struct rlimit){ 0 }); /* the scope is already forked, so jobs keep theirs */
	stages->most = (size_t)sysconf(_SC_OPEN_MAX) / 2 / DESCRIPTORS;
	note_missing(stages, stage->directory);
	if (open_stage(stage))
		return stage;
	free_stage(stages, stage);
	return NULL;
}

/* Of the stages without users only the latest is kept, as the next job is likely to want it. */
struct stage *
stages_take(struct stages *stages, struct span directory)
{
	struct stage *last_used = TAILQ_FIRST(&stages->all), *stage;

	TAILQ_FOREACH(stage, &stages->all, link)
		if (strncmp(stage->directory, directory.data, directory.size) == 0 &&
		    stage->directory[directory.size] == '\0')
			break;
	if (stage == NULL && (stage = add_stage(stages, directory)) == NULL)
		return NULL;
	stage->users++;
	TAILQ_REMOVE(&stages->all, stage, link);
	TAILQ_INSERT_HEAD(&stages->all, stage, link);
	if (last_used != NULL && last_used->users == 0)
		free_stage(stages, last_used);
	return stage;
}

void
stages_release(struct stages *stages, struct stage *stage)
{
	if (--stage->users == 0 && stage != TAILQ_FIRST(&stages->all))
		free_stage(stages, stage);
}

void
stages_free(struct stages *stages)
{
	struct stage *stage, *next;

	TAILQ_FOREACH_SAFE(stage, &stages->all, link, next)
		free_stage(stages, stage);
}
