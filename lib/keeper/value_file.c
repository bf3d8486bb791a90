#include "keeper/value_file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/file.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/sealed.h"

/* More than any machine has, and within what every kernel allows a file. */
#define MOST_BYTES (UINT64_C(1) << 40)

enum { RETRY_MS = 10, PATIENCE_MS = 5000 };

void
value_file_open(struct parent *parent)
{
	int *fd = &parent->fds[KEEPER_VALUE];
	uint64_t size = MIN(parent->image->settings.quota[WEFT_OUTPUT_BYTES], MOST_BYTES) + 1;

	if (*fd != -1 || parent->fds[KEEPER_CGROUP] != -1 ||
	    (*fd = sealed_create("weft-value", MIN(size, sealed_most_bytes()))) == -1)
		return;
	if ((parent->value_seals = fcntl(*fd, F_GET_SEALS)) == -1 ||
	    fstat(*fd, &parent->value_file) == -1)
		fd_close(fd);
}

/* The workers share its offset, flags and locks, in which a confined task could leave a message. */
static bool
reset(int fd)
{
	return lseek(fd, 0, SEEK_SET) == 0 && fcntl(fd, F_SETFL, 0) == 0 &&
	    flock(fd, LOCK_UN) == 0 &&
	    fcntl(fd, F_OFD_SETLK, &(struct flock){ .l_type = F_UNLCK }) == 0;
}

/* A task can write to the file, or spoil it, without saying so.  The next must not find that. */
static bool
is_untouched(const struct parent *parent)
{
	const struct stat *made = &parent->value_file;
	int fd = parent->fds[KEEPER_VALUE];
	struct stat now;

	return fstat(fd, &now) == 0 && now.st_blocks == 0 && now.st_size == made->st_size &&
	    now.st_ctim.tv_sec == made->st_ctim.tv_sec &&
	    now.st_ctim.tv_nsec == made->st_ctim.tv_nsec &&
	    fcntl(fd, F_GET_SEALS) == parent->value_seals &&
	    (!parent->image->settings.sandbox.is_on || reset(fd));
}

static int
seal(const struct parent *parent, int fd, uint64_t size)
{
	if (fd == -1 || size >= (uint64_t)parent->value_file.st_size)
		return fail(EPROTO);
	return ftruncate(fd, (off_t)size + 1) == -1 ? -1 : sealed_finish(fd);
}

/* While the user has too many descriptors waiting in sockets, it tries again until an order comes.
 */
static int
pass(int control, const struct report *report, size_t tail_size, int fd)
{
	const struct passed_fds passed = { .count = 1, .fds = { fd } };
	struct pollfd order = { .fd = control, .events = POLLIN };

	for (int waited = 0;
	     message_send(control, report, sizeof(*report) + tail_size, &passed, 0) == -1;
	     waited += RETRY_MS) {
		if (errno != ETOOMANYREFS)
			return -1;
		if (waited >= PATIENCE_MS || poll(&order, 1, RETRY_MS) == 1)
			return fail(ETOOMANYREFS);
	}
	return 0;
}

bool
value_file_report(struct parent *parent, struct report *report, size_t tail_size)
{
	uint64_t size = parent->mailbox->value_size;
	int *fd = &parent->fds[KEEPER_VALUE];

	if (size == 0 && (*fd == -1 || is_untouched(parent)))
		return false;
	if (size != 0 &&
	    (seal(parent, *fd, size) == -1 ||
	        pass(parent->fds[KEEPER_CONTROL], report, tail_size, *fd) == -1))
		report->value_error = errno;
	fd_close(fd);
	return size != 0 && report->value_error == 0;
}
