/*
 * To let such a call go on after a look at its path would be a race.  So the broker opens the file
 * itself, judges that descriptor, and makes the change through it, with no more rights than the
 * task has.
 */
#include "broker/attributes.h"

#include <fcntl.h>
#include <sys/time.h>
#include <utime.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"

struct change {
	const struct call *call;
	struct reach *reach;
	struct refusals *refusals;
	struct file file;
};

static int
refuse_call(const struct change *change)
{
	refusals_note_call(change->refusals, change->call);
	return fail(EPERM);
}

static int
check_reach(const struct change *change)
{
	const struct file *file = &change->file;

	if (reach_may_change(change->reach, file))
		return call_is_waiting(change->call) ? 0 : -1;
	if (file->path[0] != '/' || file->status.st_nlink == 0 || S_ISLNK(file->status.st_mode) ||
	    (reach_access(change->reach, file) & WEFT_WRITE))
		return refuse_call(change);
	refusals_note_path(change->refusals, change->call, file->path, WEFT_WRITE);
	return fail(EPERM);
}

/* On a directory those bits give nobody any rights, and chmod(1) asks for the ones that it finds.
 */
static int
change_mode(const struct change *change)
{
	mode_t mode = (mode_t)call_value(change->call, 0) & ALLPERMS;
	mode_t now = change->file.status.st_mode;
	char link[FD_LINK_SIZE];

	if (mode & (S_ISUID | S_ISGID) & ~(S_ISDIR(now) ? now : 0))
		return refuse_call(change);
	if (check_reach(change) == -1)
		return -1;
	if (S_ISLNK(now))
		return fail(ENOTSUP);
	if (fchmod(change->file.fd, mode) == 0)
		return 0;
	return errno == EBADF ? chmod(fd_link(link, change->file.fd), mode) : -1;
}

static int
change_owner(const struct change *change)
{
	uid_t user = (uid_t)call_value(change->call, 0);
	gid_t group = (gid_t)call_value(change->call, 1);

	if ((user != (uid_t)-1 && user != change->file.status.st_uid) ||
	    (group != (gid_t)-1 && group != change->file.status.st_gid))
		return refuse_call(change);
	return check_reach(change);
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
change_times(const struct change *change)
{
	uint64_t address = call_value(change->call, 0);
	struct timespec times[2];

	if ((address != 0 && read_times(change->call, address, times) == -1) ||
	    check_reach(change) == -1)
		return -1;
	return utimensat(change->file.fd, "", address != 0 ? times : NULL, AT_EMPTY_PATH);
}

int
attributes_change(const struct call *call, struct reach *reach, struct refusals *refusals)
{
	enum held_kind kind = call->held->kind;
	struct change change;
	struct name name;
	int result;

	change.call = call;
	change.reach = reach;
	change.refusals = refusals;
	if (call_read_name(call, 0, &name) == -1 ||
	    reach_examine(reach, &change.file, call_open(call, &name)) == -1)
		return errno == EPERM ? refuse_call(&change) : -1;
	if (kind == HELD_MODE)
		result = change_mode(&change);
	else
		result = kind == HELD_OWNER ? change_owner(&change) : change_times(&change);
	fd_close(&change.file.fd);
	return result;
}
