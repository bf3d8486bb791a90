#include "scope/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"

/* Longer than a clock tick, or arming it would reprogram the hardware. */
#define PATIENCE (10 * MILLISECOND)
/* For a task that has done it before, and may do so at every read. */
#define SHORT_PATIENCE (100 * MICROSECOND)

enum { READ_END, WRITE_END };

int
pipes_init(struct pipes *pipes, const struct settings *settings, int epoll, void *owner)
{
	*pipes = (struct pipes){ .watchdog = -1 };
	watch_init(&pipes->jobs, epoll, WATCH_JOBS, owner);
	watch_init(&pipes->input, epoll, WATCH_STDIN, owner);
	watch_init(&pipes->records, epoll, WATCH_RECORDS, owner);
	watch_init(&pipes->out, epoll, WATCH_STDOUT, owner);
	watch_init(&pipes->err, epoll, WATCH_STDERR, owner);
	if (settings->sandbox.is_on)
		return 0;
	return pipes->watchdog = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);
}

void
pipes_free(struct pipes *pipes)
{
	watch_close(&pipes->jobs);
	watch_close(&pipes->input);
	watch_close(&pipes->records);
	watch_close(&pipes->out);
	watch_close(&pipes->err);
	fd_close(&pipes->watchdog);
}

static bool
names_descriptor(const struct job *job, int as)
{
	for (size_t i = 0; i < job->descriptor_count; i++)
		if (job_descriptors(job)[i].as == as)
			return true;
	return false;
}

bool
pipes_carry(const struct settings *settings, const struct job *job, int fd)
{
	weft_route route = settings->routes[fd - STDOUT_FILENO];

	return !names_descriptor(job, fd) &&
	    (route == WEFT_ROUTE_CAPTURE || route == WEFT_ROUTE_LIVE ||
	        (route == WEFT_ROUTE_DEFAULT && job->fn == NULL));
}

/* Does nothing if the slot has it already.  Only the scope's end is non-blocking. */
static int
open_pipe(struct watch *end, int as, struct order *order, struct passed_fds *passed)
{
	int own = end->role >= WATCH_RECORDS ? READ_END : WRITE_END, fds[2];

	if (end->fd != -1)
		return 0;
	if (pipe2(fds, O_CLOEXEC) == -1)
		return -1;
	end->fd = fds[own];
	order->as[order->count++] = as;
	passed_fds_add(passed, fds[!own]);
	if (fcntl(end->fd, F_SETFL, O_NONBLOCK) == -1)
		return -1;
	return own == READ_END ? watch_for(end, EPOLLIN) : 0;
}

int
pipes_open(struct pipes *pipes, const struct settings *settings, const struct job *job,
    struct order *order, struct passed_fds *passed)
{
	bool has_stdin =
	    job->fn == NULL && job->input_size > 0 && !names_descriptor(job, STDIN_FILENO);

	pipes->is_stalling = false;
	if (open_pipe(&pipes->jobs, AS_JOBS, order, passed) == -1 ||
	    (job->fn != NULL && open_pipe(&pipes->records, AS_RECORDS, order, passed) == -1) ||
	    (has_stdin && open_pipe(&pipes->input, STDIN_FILENO, order, passed) == -1))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (pipes_carry(settings, job, fd) &&
		    open_pipe(fd == STDOUT_FILENO ? &pipes->out : &pipes->err, fd, order, passed) ==
		        -1)
			return -1;
	return 0;
}

static void
set_watchdog(const struct pipes *pipes, bool is_armed)
{
	int64_t span = pipes->is_stalling ? SHORT_PATIENCE : PATIENCE;
	const struct timespec every = { .tv_nsec = is_armed ? (long)span : 0 };
	int error = errno;

	if (pipes->has_worker && pipes->watchdog != -1)
		timerfd_settime(pipes->watchdog, 0, &(struct itimerspec){ every, every }, NULL);
	errno = error;
}

ssize_t
pipes_read(const struct pipes *pipes, const struct watch *end, void *room, size_t size)
{
	ssize_t result;

	set_watchdog(pipes, true);
	result = TEMP_FAILURE_RETRY(read(end->fd, room, size));
	set_watchdog(pipes, false);
	return result;
}

ssize_t
pipes_write(
    const struct pipes *pipes, const struct watch *end, const struct iovec *parts, int count)
{
	ssize_t result;

	set_watchdog(pipes, true);
	result = TEMP_FAILURE_RETRY(writev(end->fd, parts, count));
	set_watchdog(pipes, false);
	return result;
}

int
pipes_held(const struct pipes *pipes, const struct watch *end)
{
	int held = 0;

	set_watchdog(pipes, true);
	if (end->fd != -1 && ioctl(end->fd, FIONREAD, &held) == -1)
		held = -1;
	set_watchdog(pipes, false);
	return held;
}

void
pipes_close(const struct pipes *pipes, struct watch *end)
{
	set_watchdog(pipes, true);
	watch_close(end);
	set_watchdog(pipes, false);
}
