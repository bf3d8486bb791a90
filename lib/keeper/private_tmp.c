/*
 * A task's private directory is TMPDIR/weft-RANDOM/RANDOM.  The outer directory is the slot's, and
 * lasts as long as its keeper.  That is the one that Landlock allows, so that one ruleset serves
 * all of the slot's tasks.  If the run also grants the whole of /tmp, tasks of other slots are kept
 * out because they can neither list the slot's directory nor guess the name inside it.
 *
 * The keeper must open the slot's directory before making it unlistable, and another task could do
 * so too.  So a confined run adds a level above it, which is unlistable from the start.
 *
 * On a disk, making and removing a directory adds a fifth to an empty command.  So one that its
 * task did not use is only renamed for the next, unless a task of another slot may have it open.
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
task_name(const struct parent *parent)
{
	return strrchr(parent->tmp_variable, '/') + 1;
}

static int
choose_path(char path[PATH_MAX], const struct image *image, const char *name)
{
	char outer[PATH_MAX], secret[RANDOM_DIGITS + 1];

	if (!image->settings.sandbox.is_on)
		return join(path, image->tmp_base, name);
	if (join(outer, image->tmp_base, name) == -1 ||
	    mkdirat(AT_FDCWD, outer, UNLISTABLE_MODE) == -1 || write_random(secret) == -1)
		return -1;
	return join(path, outer, secret);
}

static int
make_slot_directory(struct grant *slot, int *fd, const struct image *image, const char *name)
{
	char path[PATH_MAX], real[PATH_MAX];

	if (choose_path(path, image, name) == -1 || mkdirat(AT_FDCWD, path, S_IRWXU) == -1 ||
	    (*fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC)) == -1 ||
	    fchmod(*fd, UNLISTABLE_MODE) == -1 || realpath(path, real) == NULL)
		return -1;
	return grant_init(slot, *fd,
	    &(struct grant_request){
	        .path = real, .access = WEFT_READ | WEFT_WRITE | WEFT_EXECUTE });
}

static bool
is_exposed(const struct image *image, const struct grant *slot)
{
	GRANTS_FOREACH(grant, &image->grants)
		if (grant_is_above(grant, slot->path))
			return true;
	return false;
}

int
private_tmp_open(struct private_tmp *tmp, struct parent *parent, const char *name)
{
	struct broker_message message = { .type = TELL_TMP };
	struct grant *slot = &message.grant;
	struct grants copy = { 0 };

	if (make_slot_directory(slot, &parent->fds[KEEPER_TMP], parent->image, name) == -1 ||
	    asprintf(&parent->tmp_variable, PREFIX "%s/%*s", slot->path, RANDOM_DIGITS, "") == -1 ||
	    write_random(task_name(parent)) == -1 || grants_add(&copy, slot) == -1)
		return -1;
	tmp->slot = (struct grant *)copy.bytes;
	tmp->is_exposed = is_exposed(parent->image, slot);
	tmp->name = name;
	if (!parent->image->settings.sandbox.is_on)
		return 0;
	parent->image->is_ruleset_stale = true;
	if (grants_add(&parent->image->grants, slot) == -1)
		return -1;
	return broker_message_send(parent->fds[KEEPER_BROKER], &message, parent->fds[KEEPER_TMP]);
}

/* A cleaner, or a task that may write to /tmp, has moved it.  EAGAIN asks for a new keeper. */
static int
fail_as_moved(void)
{
	return errno == ENOMEM ? -1 : fail(EAGAIN);
}

int
private_tmp_begin(struct private_tmp *tmp, const struct parent *parent, bool run_has_had_grants)
{
	int slot = parent->fds[KEEPER_TMP];
	struct stat status;

	if (tmp->slot == NULL)
		return 0;
	if (path_status(parent->fds[KEEPER_OUTSIDE], tmp->slot->path, &status) == -1)
		return fail_as_moved();
	if (!grant_is_for(tmp->slot, &status))
		return fail(EAGAIN);
	tmp->is_exposed |= run_has_had_grants;
	if (tmp->is_reusable && tmp->is_exposed && remove_contents(slot) == -1)
		return -1;
	if ((!tmp->is_reusable || tmp->is_exposed) &&
	    mkdirat(slot, task_name(parent), S_IRWXU) == -1)
		return -1;
	return fstatat(slot, task_name(parent), &tmp->made, AT_SYMLINK_NOFOLLOW) == 0 ?
	    0 :
	    fail_as_moved();
}

static bool
is_unused(const struct private_tmp *tmp, int slot, const char *name)
{
	int fd = openat(slot, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_NOATIME | O_OWN);
	const struct stat *made = &tmp->made;
	struct stat now;
	bool is_empty = fd != -1 && fstat(fd, &now) == 0 && remove_count(fd) == 0;

	fd_close(&fd);
	return is_empty && now.st_ino == made->st_ino && now.st_mode == made->st_mode &&
	    timespeccmp(&now.st_atim, &made->st_atim, ==) &&
	    timespeccmp(&now.st_mtim, &made->st_mtim, ==) &&
	    timespeccmp(&now.st_ctim, &made->st_ctim, ==) && lseek(slot, 0, SEEK_SET) == 0 &&
	    remove_count(slot) == 1;
}

/* The next name is chosen now, for a worker that is forked in advance. */
int
private_tmp_end(struct private_tmp *tmp, struct parent *parent)
{
	int slot = parent->fds[KEEPER_TMP];
	char last[RANDOM_DIGITS + 1];

	if (tmp->slot == NULL)
		return 0;
	memcpy(last, task_name(parent), sizeof(last));
	if (write_random(task_name(parent)) == -1)
		return -1;
	tmp->is_reusable = !tmp->is_exposed && is_unused(tmp, slot, last) &&
	    renameat(slot, last, slot, task_name(parent)) == 0;
	return tmp->is_reusable ? 0 : remove_contents(slot);
}

void
private_tmp_close(const struct private_tmp *tmp, const struct parent *parent)
{
	if (tmp->slot == NULL)
		return;
	remove_contents(parent->fds[KEEPER_TMP]);
	unlinkat(AT_FDCWD, tmp->slot->path, AT_REMOVEDIR);
	private_tmp_remove(parent->image, tmp->name);
}
