#include "common/outlet.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/quote.h"

enum { LOOK_FOR_READER_MS = 10 };

int
outlet_open(const char *path, int flags, int64_t until_ms)
{
	struct stat status;
	int fd;

	while ((fd = open(path, flags | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666)) == -1 &&
	    errno == ENXIO && stat(path, &status) == 0 && S_ISFIFO(status.st_mode)) {
		if (now_ms() >= until_ms)
			errx(EXIT_FAILURE, "the deadline passed, and nothing reads %s",
			    quoted(path));
		poll(NULL, 0, LOOK_FOR_READER_MS);
	}
	return fd;
}

void
outlet_init(struct outlet *outlet, int fd)
{
	struct stat status;

	*outlet = (struct outlet){ .fd = fd };
	outlet->is_file = fd != -1 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode);
}

/* A shared descriptor may block, but a pipe that polls as writable takes PIPE_BUF bytes at once. */
static size_t
write_some(struct outlet *outlet, struct span bytes)
{
	struct pollfd room = { .fd = outlet->fd, .events = POLLOUT };
	size_t done = 0;

	while (done < bytes.size && outlet->error == 0 &&
	    (outlet->is_file || poll(&room, 1, 0) == 1)) {
		ssize_t written = write(outlet->fd, bytes.data + done,
		    MIN(bytes.size - done, outlet->is_file ? SSIZE_MAX : PIPE_BUF));

		if (written == -1 && errno == EAGAIN)
			break;
		if (written == -1)
			outlet->error = errno;
		else
			done += (size_t)written;
	}
	outlet->written += done;
	return done;
}

void
outlet_write(struct outlet *outlet, struct span bytes)
{
	size_t done = outlet->queue.size == 0 ? write_some(outlet, bytes) : 0;
	struct span rest = { bytes.data + done, bytes.size - done };

	if (outlet->error == 0 && spool_add(&outlet->queue, rest, SPOOL_FOR_NOW) == -1)
		outlet_break(outlet, errno);
}

void
outlet_flush(struct outlet *outlet)
{
	struct span bytes;
	size_t done;

	while (outlet->queue.size > 0) {
		if (spool_peek(&outlet->queue, &bytes) == -1)
			outlet_break(outlet, errno);
		else if ((done = write_some(outlet, bytes)) > 0)
			spool_drop(&outlet->queue, done);
		else
			break;
	}
	if (outlet->error != 0)
		spool_clear(&outlet->queue);
}

void
outlet_break(struct outlet *outlet, int error)
{
	if (outlet->error == 0)
		outlet->error = error;
	spool_clear(&outlet->queue);
}
