#include "broker/tmpfile.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/fd.h"

enum { LIBC_FLAGS = O_RDWR | O_TMPFILE | O_EXCL };

/* Where the task cannot be read, the flags have to do.  Such a file can never be given a name. */
bool
tmpfile_is_wanted(const struct call *call)
{
	struct name name;

	if (((unsigned)call_value(call, 0) & ~(unsigned)O_CLOEXEC) != LIBC_FLAGS)
		return false;
	return call_read_name(call, 0, &name) == 0 ? strcmp(name.path, P_tmpdir) == 0 :
	                                             errno == EPERM;
}

/* Not by O_TMPFILE, which the file systems of many containers lack. */
int
tmpfile_give(const struct call *call, int directory)
{
	struct seccomp_notif_addfd gift = {
		.id = call->notice.id,
		.newfd_flags = (uint32_t)call_value(call, 0) & O_CLOEXEC,
	};
	int fd, number = -1;
	char name[24];

	snprintf(name, sizeof(name), "%jx", (uintmax_t)call->notice.id);
	if ((fd = openat(
	         directory, name, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR)) == -1)
		return -1;
	gift.srcfd = (uint32_t)fd;
	if (unlinkat(directory, name, 0) == 0)
		number = ioctl(call->listener, SECCOMP_IOCTL_NOTIF_ADDFD, &gift);
	fd_close(&fd);
	return number;
}
