/*
 * Each slot has a directory, with the directory of its present task inside.  The directory is what
 * Landlock allows, so that one ruleset serves all of the slot's tasks.  Where the whole of /tmp is
 * allowed too, what keeps other tasks out is that they cannot list the directory, having no
 * capabilities, and cannot guess the directory's name.
 *
 * The keeper has to open the directory while that can still be listed, and another task could do
 * the same.  So in a confined run it is made inside a cover, which nobody could ever list.
 *
 * On a disk, making and removing a directory adds a fifth to an empty command.  So one that was not
 * used only gets a new name, unless another task could have been told the old one and opened it.
 */
#include "keeper/private_tmp.h"

#include <bsd/sys/time.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/error.h"
#include "base/path.h"
#include "base/remove.h"

#define PREFIX "TMPDIR="

/* Short, because a socket's path in there has to fit in 108 bytes. */
enum { RANDOM_DIGITS = 16 };

static int
write_random(char *digits)
{
	uint64_t number;

	if (getrandom(&number, sizeof(number), 0) == -1)
		return -1;
	snprintf(digits, RANDOM_DIGITS + 1, "%016" PRIx64, number);
	return 0;
}

int
private_tmp_name(char name[TMP_NAME_SIZE])
{
	return write_random(mempcpy(name, "weft-", strlen("weft-")));
}

static int
join(char path[PATH_MAX], const char *base, const char *name)
{
	return snprintf(path, PATH_MAX, "%s/%s", base, name) < PATH_MAX ? 0 : fail(ENAMETOOLONG);
}

void
private_tmp_remove(const struct image *image, const char *name)
{
	char path[PATH_MAX];

	if (*name != '\0' && join(path, image->tmp_base, name) == 0)
		remove_tree(AT_FDCWD, path);
}

static char *
task_directory(const struct parent *parent)
{
	return strrchr(parent->tmp_variable, '/') + 1;
}

static int
choose_path(char path[PATH_MAX], const struct image *image, const char *name)
{
	char cover[PATH_MAX], secret[RANDOM_DIGITS + 1];

	if (!image->settings.sandbox.is_on)
		return join(path, image->tmp_base, name);
	if (join(cover, image->tmp_base, name) == -1 ||
	    mkdirat(AT_FDCWD, cover, UNLISTABLE_MODE) == -1 || write_random(secret) == -1)
		return -1;
	return join(path, cover, secret);
}

static int
make_directory(struct grant *directory, int *fd, const struct image *image, const char *name)
{
	char path[PATH_MAX], real[PATH_MAX];

	if (choose_path(path, image, name) == -1 || mkdirat(AT_FDCWD, path, S_IRWXU) == -1 ||
	    (*fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) == -1 ||
	    fchmod(*fd, UNLISTABLE_MODE) == -1 || realpath(path, real) == NULL)
		return -1;
	return grant_init(directory, *fd,
	    &(struct grant_request){
	        .path = real, .access = WEFT_READ | WEFT_WRITE | WEFT_EXECUTE });
}

static int
allow_directory(struct parent *parent, const struct broker_message *message)
{
	struct image *image = parent->image;
	int *fds = parent->fds;

	image->is_ruleset_stale = true;
	if (grants_add(&image->grants, &message->grant) == -1)
		return -1;
	return broker_message_send(fds[KEEPER_BROKER], message, fds[KEEPER_TMP]);
}

static bool
is_exposed(const struct image *image, const struct grant *directory)
{
	GRANTS_FOREACH(grant, &image->grants)
		if (grant_is_above(grant, directory->path))
			return true;
	return false;
}

int
private_tmp_open(struct private_tmp *tmp, struct parent *parent, const char *name)
{
	struct broker_message message = { .type = TELL_TMP };
	struct grant *directory = &message.grant;
	struct grants copy = { 0 };

	if (make_directory(directory, &parent->fds[KEEPER_TMP], parent->image, name) == -1 ||
	    asprintf(&parent->tmp_variable, PREFIX "%s/%*s", directory->path, RANDOM_DIGITS, "") ==
	        -1 ||
	    write_random(task_directory(parent)) == -1 || grants_add(&copy, directory) == -1)
		return -1;
	tmp->directory = (struct grant *)copy.bytes;
	tmp->is_exposed = is_exposed(parent->image, directory);
	tmp->name = name;
	return parent->image->settings.sandbox.is_on ? allow_directory(parent, &message) : 0;
}

/* If a cleaner, or a task that may write to /tmp, has moved it, EAGAIN asks for a new keeper. */
static int
missing(void)
{
	return errno == ENOMEM ? -1 : fail(EAGAIN);
}

int
private_tmp_begin(struct private_tmp *tmp, const struct parent *parent, bool run_has_had_grants)
{
	int directory = parent->fds[KEEPER_TMP];
	struct stat status;

	if (tmp->directory == NULL)
		return 0;
	if (path_status(parent->fds[KEEPER_OUTSIDE], tmp->directory->path, &status) == -1)
		return missing();
	if (!grant_is_for(tmp->directory, &status))
		return fail(EAGAIN);
	tmp->is_exposed |= run_has_had_grants;
	if (tmp->is_made && tmp->is_exposed && remove_contents(directory) == -1)
		return -1;
	if ((!tmp->is_made || tmp->is_exposed) &&
	    mkdirat(directory, task_directory(parent), S_IRWXU) == -1)
		return -1;
	return fstatat(directory, task_directory(parent), &tmp->made, AT_SYMLINK_NOFOLLOW) == 0 ?
	    0 :
	    missing();
}

static bool
is_unused(const struct private_tmp *tmp, int directory, const char *name)
{
	int fd = openat(directory, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_OWN);
	const struct stat *made = &tmp->made;
	struct stat now;
	bool is_empty = fd != -1 && fstat(fd, &now) == 0 && remove_count(fd) == 0;

	fd_close(&fd);
	return is_empty && now.st_ino == made->st_ino && now.st_mode == made->st_mode &&
	    timespeccmp(&now.st_atim, &made->st_atim, ==) &&
	    timespeccmp(&now.st_mtim, &made->st_mtim, ==) &&
	    timespeccmp(&now.st_ctim, &made->st_ctim, ==) && lseek(directory, 0, SEEK_SET) == 0 &&
	    remove_count(directory) == 1;
}

/* The next name is chosen now, for a worker that is forked in advance. */
int
private_tmp_end(struct private_tmp *tmp, struct parent *parent)
{
	int directory = parent->fds[KEEPER_TMP];
	char last[RANDOM_DIGITS + 1];

	if (tmp->directory == NULL)
		return 0;
	memcpy(last, task_directory(parent), sizeof(last));
	if (write_random(task_directory(parent)) == -1)
		return -1;
	tmp->is_made = !tmp->is_exposed && is_unused(tmp, directory, last) &&
	    renameat(directory, last, directory, task_directory(parent)) == 0;
	return tmp->is_made ? 0 : remove_contents(directory);
}

void
private_tmp_close(const struct private_tmp *tmp, const struct parent *parent)
{
	if (tmp->directory == NULL)
		return;
	remove_contents(parent->fds[KEEPER_TMP]);
	unlinkat(AT_FDCWD, tmp->directory->path, AT_REMOVEDIR);
	private_tmp_remove(parent->image, tmp->name);
}
