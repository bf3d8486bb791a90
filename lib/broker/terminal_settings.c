/*
 * A filter cannot tell one terminal from another, and a task that may read /dev can open any of its
 * user's.  So the broker makes the call, on a descriptor that it has opened itself.  The task's own
 * descriptor only decides whether to, and nothing is gained by swapping it meanwhile.
 */
#include "broker/terminal_settings.h"

#include <fcntl.h>
#include <linux/major.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/error.h"
#include "base/fd.h"

/* /dev/tty leads to the controlling terminal, which a confined task cannot exchange for another. */
static int
check_same(const struct call *call, int terminal)
{
	const struct name name = { (int)call->notice.data.args[0], AT_EMPTY_PATH, "" };
	int fd = name.directory < 0 ? fail(EBADF) : call_open(call, &name), result = -1;
	struct stat named, own;

	if (fd != -1 && fstat(fd, &named) == 0 && fstat(terminal, &own) == 0) {
		if (!S_ISCHR(named.st_mode))
			errno = ENOTTY;
		else if (named.st_rdev != own.st_rdev && named.st_rdev != makedev(TTYAUX_MAJOR, 0))
			errno = EPERM;
		else
			result = 0;
	}
	fd_close(&fd);
	return result;
}

static int
make_request(const struct call *call, const struct held_request *request, int terminal)
{
	uint64_t argument = call->notice.data.args[2];
	char copy[HELD_REQUEST_MOST_BYTES];

	if (check_same(call, terminal) == -1 ||
	    (request->size > 0 && call_read(call, argument, copy, request->size) == -1))
		return -1;
	if (!call_is_waiting(call))
		return fail(EINTR);
	return request->size > 0 ? ioctl(terminal, request->number, copy) :
	                           ioctl(terminal, request->number, (unsigned long)argument);
}

int
terminal_settings_change(const struct call *call, const struct held_request *request)
{
	int terminal = open(call->context->terminal, O_RDWR | O_NOCTTY | O_CLOEXEC);
	int result = terminal != -1 ? make_request(call, request, terminal) : -1;

	fd_close(&terminal);
	return result;
}
