/*
 * Checking the path and then letting the call go on would be a race, since the task can change what
 * the path means.  So the broker opens the file itself, checks that descriptor, and makes the
 * change through it, with no more rights than the task has.
 */
#include "broker/attributes.h"

#include <fcntl.h>
#include <sys/time.h>
#include <utime.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "broker/refusals.h"

static int
refuse_call(const struct call *call)
{
	refusals_note_call(call);
	return fail(EPERM);
}

/* The path is reported only where a grant for it would help. */
static int
check_rights(const struct call *call, const struct file *file)
{
	struct rights *rights = &call->context->rights;

	if (rights_may_change(rights, file))
		return call_is_waiting(call) ? 0 : -1;
	if (!file_can_be_granted(file) || (rights_access(rights, file) & WEFT_WRITE))
		return refuse_call(call);
	refusals_note_path(call, file->path, WEFT_WRITE);
	return fail(EPERM);
}

/* A directory may keep its set-ID bits: they give no rights there, and chmod(1) asks for them. */
static int
change_mode(const struct call *call, const struct file *file)
{
	mode_t mode = (mode_t)call_value(call, 0) & ALLPERMS;
	mode_t now = file->status.st_mode;
	char link[FD_LINK_SIZE];

	if (mode & (S_ISUID | S_ISGID) & ~(S_ISDIR(now) ? now : 0))
		return refuse_call(call);
	if (check_rights(call, file) == -1)
		return -1;
	if (S_ISLNK(now))
		return fail(ENOTSUP);
	if (fchmod(file->fd, mode) == 0)
		return 0;
	return errno == EBADF ? chmod(fd_link(link, file->fd), mode) : -1;
}

static int
change_owner(const struct call *call, const struct file *file)
{
	uid_t user = (uid_t)call_value(call, 0);
	gid_t group = (gid_t)call_value(call, 1);

	if ((user != (uid_t)-1 && user != file->status.st_uid) ||
	    (group != (gid_t)-1 && group != file->status.st_gid))
		return refuse_call(call);
	return check_rights(call, file);
}

static int
read_times(const struct call *call, uint64_t address, struct timespec times[2])
{
	struct timeval values[2];
	struct utimbuf seconds;

	if (call->held->kind == HELD_TIMESPECS)
		return call_read(call, address, times, 2 * sizeof(*times));
	if (call->held->kind == HELD_SECONDS) {
		if (call_read(call, address, &seconds, sizeof(seconds)) == -1)
			return -1;
		times[0] = (struct timespec){ .tv_sec = seconds.actime };
		times[1] = (struct timespec){ .tv_sec = seconds.modtime };
		return 0;
	}
	if (call_read(call, address, values, sizeof(values)) == -1)
		return -1;
	for (int i = 0; i < 2; i++) {
		if (values[i].tv_usec < 0 || values[i].tv_usec >= SECOND / MICROSECOND)
			return fail(EINVAL);
		TIMEVAL_TO_TIMESPEC(&values[i], &times[i]);
	}
	return 0;
}

static int
change_times(const struct call *call, const struct file *file)
{
	uint64_t address = call_value(call, 0);
	struct timespec times[2];

	if ((address != 0 && read_times(call, address, times) == -1) ||
	    check_rights(call, file) == -1)
		return -1;
	return utimensat(file->fd, "", address != 0 ? times : NULL, AT_EMPTY_PATH);
}

int
attributes_change(const struct call *call)
{
	enum held_kind kind = call->held->kind;
	struct name name;
	struct file file;
	int result;

	if (call_read_name(call, 0, &name) == -1 ||
	    rights_examine(&call->context->rights, &file, call_open(call, &name)) == -1)
		return errno == EPERM ? refuse_call(call) : -1;
	if (kind == HELD_MODE)
		result = change_mode(call, &file);
	else
		result = kind == HELD_OWNER ? change_owner(call, &file) : change_times(call, &file);
	fd_close(&file.fd);
	return result;
}
