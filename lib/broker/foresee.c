#include "broker/foresee.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/path.h"

struct forecast {
	const struct call *call;
	const struct reach *reach;
	struct refusals *refusals;
	struct name name;
	struct file file; /* the last that was looked up */
};

/* Whether it exists.  The file stays open until the next look. */
static bool
look_up(struct forecast *forecast)
{
	fd_close(&forecast->file.fd);
	return reach_examine(forecast->reach, &forecast->file,
	           call_open(forecast->call, &forecast->name)) == 0;
}

static bool
look_up_entry(struct forecast *forecast)
{
	forecast->name.flags |= AT_SYMLINK_NOFOLLOW;
	return look_up(forecast);
}

/* A process's directory in /proc is of no use to the next run, and "self" was the broker here. */
static const char *
path_to_allow(const struct file *file)
{
	const char *path = file->path;
	size_t length = strlen("/proc/");

	return strncmp(path, "/proc/", length) == 0 && strspn(path + length, "0123456789") > 0 ?
	    "/proc" :
	    path;
}

static void
want(const struct forecast *forecast, unsigned access)
{
	const struct file *file = &forecast->file;

	if (file->path[0] != '/' || file->status.st_nlink == 0 || S_ISLNK(file->status.st_mode))
		return;
	if ((access &= ~reach_access(forecast->reach, file)) != 0)
		refusals_note_path(forecast->refusals, forecast->call, path_to_allow(file), access);
}

static void
want_of_parent(struct forecast *forecast, unsigned access)
{
	struct name *name = &forecast->name;
	const char *parent;

	if (name->path[0] == '\0')
		return;
	parent = dirname(name->path);
	memmove(name->path, parent, strlen(parent) + 1);
	name->flags = 0;
	if (look_up(forecast) && S_ISDIR(forecast->file.status.st_mode))
		want(forecast, access);
}

static void
foresee_open(struct forecast *forecast, unsigned flags)
{
	unsigned access = ((flags & O_ACCMODE) != O_WRONLY ? WEFT_READ : 0U) |
	    ((flags & O_ACCMODE) != O_RDONLY ? WEFT_WRITE : 0U);
	bool is_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);

	if (flags & O_PATH)
		return;
	if (is_new || (flags & O_NOFOLLOW))
		forecast->name.flags |= AT_SYMLINK_NOFOLLOW;
	if (!look_up(forecast)) {
		if (errno == ENOENT && (flags & O_CREAT))
			want_of_parent(forecast, access | WEFT_WRITE);
	} else if (S_ISDIR(forecast->file.status.st_mode)) {
		if (!is_new && (access == WEFT_READ || (flags & O_TMPFILE) == O_TMPFILE))
			want(forecast, access);
	} else if (!is_new && !(flags & O_DIRECTORY)) {
		want(forecast, access);
	}
}

static bool
want_to_run(struct forecast *forecast)
{
	const mode_t *mode = &forecast->file.status.st_mode;

	if (!look_up(forecast) || !S_ISREG(*mode) || !(*mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return false;
	want(forecast, WEFT_EXECUTE);
	return (reach_access(forecast->reach, &forecast->file) & WEFT_EXECUTE) != 0;
}

/* The kernel opens a script's interpreter by itself. */
static void
foresee_execution(struct forecast *forecast)
{
	char link[FD_LINK_SIZE], head[PROGRAM_HEAD_SIZE], *interpreter;

	if (!want_to_run(forecast) ||
	    fd_read_text(AT_FDCWD, fd_link(link, forecast->file.fd), head, sizeof(head)) < 2 ||
	    (interpreter = path_of_interpreter(head)) == NULL)
		return;
	forecast->name.directory = AT_FDCWD;
	forecast->name.flags = 0;
	memcpy(forecast->name.path, interpreter, strlen(interpreter) + 1);
	want_to_run(forecast);
}

/* mv and ln try a directory as the new name first, and get EEXIST before Landlock is asked. */
static bool
finds_name_taken(const struct call *call, struct name target)
{
	bool may_replace = call->held->kind == HELD_RENAME &&
	    (call->notice.data.nr != SYS_renameat2 || call_value(call, 2) != RENAME_NOREPLACE);
	int fd;

	target.flags = AT_SYMLINK_NOFOLLOW;
	if (may_replace || (fd = call_open(call, &target)) == -1)
		return false;
	fd_close(&fd);
	return true;
}

static void
foresee_move(struct forecast *forecast)
{
	const struct held_call *held = forecast->call->held;
	struct name target;

	if (!(held->kind == HELD_LINK ? look_up(forecast) : look_up_entry(forecast)) ||
	    call_read_name(forecast->call, held_after(held, held->first), &target) == -1 ||
	    finds_name_taken(forecast->call, target))
		return;
	want_of_parent(forecast, WEFT_WRITE);
	forecast->name = target;
	want_of_parent(forecast, WEFT_WRITE);
}

static void
foresee(struct forecast *forecast)
{
	switch (forecast->call->held->kind) {
	case HELD_OPEN:
		foresee_open(forecast, (unsigned)call_value(forecast->call, 0));
		break;
	case HELD_CREAT:
		foresee_open(forecast, O_WRONLY | O_CREAT);
		break;
	case HELD_TRUNCATE:
		foresee_open(forecast, O_WRONLY);
		break;
	case HELD_EXECUTE:
		foresee_execution(forecast);
		break;
	case HELD_MAKE:
		if (!look_up_entry(forecast) && errno == ENOENT)
			want_of_parent(forecast, WEFT_WRITE);
		break;
	case HELD_REMOVE:
		if (look_up_entry(forecast))
			want_of_parent(forecast, WEFT_WRITE);
		break;
	default:
		foresee_move(forecast);
	}
}

void
foresee_refusal(const struct call *call, const struct reach *reach, struct refusals *refusals)
{
	struct forecast forecast = {
		.call = call, .reach = reach, .refusals = refusals, .file.fd = -1
	};

	if (call_read_name(call, call->held->first, &forecast.name) == 0)
		foresee(&forecast);
	fd_close(&forecast.file.fd);
}
