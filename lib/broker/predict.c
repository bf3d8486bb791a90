#include "broker/predict.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <string.h>
#include <sys/syscall.h>

#include "base/fd.h"
#include "broker/refusals.h"

struct prediction {
	const struct call *call;
	const struct rights *rights;
	struct name name;
	struct file file; /* the last that was looked up */
};

/* Opens the file of the present name in place of the last one.  Returns whether it exists. */
static bool
look_up(struct prediction *prediction)
{
	fd_close(&prediction->file.fd);
	return rights_examine(prediction->rights, &prediction->file,
	           call_open(prediction->call, &prediction->name)) == 0;
}

static bool
look_up_entry(struct prediction *prediction)
{
	prediction->name.flags |= AT_SYMLINK_NOFOLLOW;
	return look_up(prediction);
}

/* Advice to allow /proc/123 would be of no use, as the next run has other process IDs. */
static const char *
path_to_allow(const struct file *file)
{
	const char *path = file->path;
	size_t length = strlen("/proc/");

	return strncmp(path, "/proc/", length) == 0 && strspn(path + length, "0123456789") > 0 ?
	    "/proc" :
	    path;
}

/* The call needs this access to the file last looked up.  Whatever the task lacks is reported. */
static void
require(const struct prediction *prediction, unsigned access)
{
	const struct file *file = &prediction->file;

	if (file_can_be_granted(file) && (access &= ~rights_access(prediction->rights, file)) != 0)
		refusals_note_path(prediction->call, path_to_allow(file), access);
}

static void
require_of_parent(struct prediction *prediction, unsigned access)
{
	struct name *name = &prediction->name;
	const char *parent;

	if (name->path[0] == '\0')
		return;
	parent = dirname(name->path);
	memmove(name->path, parent, strlen(parent) + 1);
	name->flags = 0;
	if (look_up(prediction) && S_ISDIR(prediction->file.status.st_mode))
		require(prediction, access);
}

static void
predict_open(struct prediction *prediction, unsigned flags)
{
	unsigned access = ((flags & O_ACCMODE) != O_WRONLY ? WEFT_READ : 0U) |
	    ((flags & O_ACCMODE) != O_RDONLY ? WEFT_WRITE : 0U);
	bool is_new = (flags & (O_CREAT | O_EXCL)) == (O_CREAT | O_EXCL);

	if (flags & O_PATH)
		return;
	if (is_new || (flags & O_NOFOLLOW))
		prediction->name.flags |= AT_SYMLINK_NOFOLLOW;
	if (!look_up(prediction)) {
		if (errno == ENOENT && (flags & O_CREAT))
			require_of_parent(prediction, access | WEFT_WRITE);
	} else if (S_ISDIR(prediction->file.status.st_mode)) {
		if (!is_new && (access == WEFT_READ || (flags & O_TMPFILE) == O_TMPFILE))
			require(prediction, access);
	} else if (!is_new && !(flags & O_DIRECTORY)) {
		require(prediction, access);
	}
}

static bool
require_to_run(struct prediction *prediction)
{
	const mode_t *mode = &prediction->file.status.st_mode;

	if (!look_up(prediction) || !S_ISREG(*mode) || !(*mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
		return false;
	require(prediction, WEFT_EXECUTE);
	return (rights_access(prediction->rights, &prediction->file) & WEFT_EXECUTE) != 0;
}

/* The kernel opens a script's interpreter without a call that the broker would see. */
static void
predict_execution(struct prediction *prediction)
{
	char link[FD_LINK_SIZE], head[PROGRAM_HEAD_SIZE], *interpreter;

	if (!require_to_run(prediction) ||
	    fd_read_text(AT_FDCWD, fd_link(link, prediction->file.fd), head, sizeof(head)) < 2 ||
	    (interpreter = path_of_interpreter(head)) == NULL)
		return;
	prediction->name.directory = AT_FDCWD;
	prediction->name.flags = 0;
	memcpy(prediction->name.path, interpreter, strlen(interpreter) + 1);
	require_to_run(prediction);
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
predict_move(struct prediction *prediction)
{
	const struct held_call *held = prediction->call->held;
	struct name target;

	if (!(held->kind == HELD_LINK ? look_up(prediction) : look_up_entry(prediction)) ||
	    call_read_name(prediction->call, held_after(held, held->first), &target) == -1 ||
	    finds_name_taken(prediction->call, target))
		return;
	require_of_parent(prediction, WEFT_WRITE);
	prediction->name = target;
	require_of_parent(prediction, WEFT_WRITE);
}

void
predict_refusal(const struct call *call)
{
	struct prediction prediction = { call, &call->context->rights, .file.fd = -1 };

	if (call_read_name(call, call->held->first, &prediction.name) == -1)
		return;
	switch (call->held->kind) {
	case HELD_OPEN:
		predict_open(&prediction, (unsigned)call_value(call, 0));
		break;
	case HELD_CREAT:
		predict_open(&prediction, O_WRONLY | O_CREAT);
		break;
	case HELD_TRUNCATE:
		predict_open(&prediction, O_WRONLY);
		break;
	case HELD_EXECUTE:
		predict_execution(&prediction);
		break;
	case HELD_MAKE:
		if (!look_up_entry(&prediction) && errno == ENOENT)
			require_of_parent(&prediction, WEFT_WRITE);
		break;
	case HELD_REMOVE:
		if (look_up_entry(&prediction))
			require_of_parent(&prediction, WEFT_WRITE);
		break;
	default:
		predict_move(&prediction);
	}
	fd_close(&prediction.file.fd);
}
