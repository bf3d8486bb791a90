#include "scope/pipes.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/fd.h"

/* Longer than a clock tick, or arming it would reprogram the hardware. */
#define PATIENCE (10 * MILLISECOND)
/* For a task that has done it before, and may do so at every read. */
#define SHORT_PATIENCE (100 * MICROSECOND)

enum { READ_END, WRITE_END };
/* The usual allowance is 1,024 wide pipes. */
enum { WIDE_PAGES = 16, WIDE_AT_REST = 64, WIDE_AT_MOST = 192 };

static bool
is_wide(const struct pipes *pipes, const struct watch *end)
{
	return (pipes->wide >> end->role & 1) != 0;
}

static void
count_as(struct pipes *pipes, const struct watch *end, bool wide)
{
	if (is_wide(pipes, end) == wide)
		return;
	pipes->wide ^= 1U << end->role;
	*pipes->wide_count += wide ? 1 : -1;
}

/* A pipe that cannot change works as it is. */
static void
resize(struct pipes *pipes, const struct watch *end, bool wide)
{
	int error = errno;

	if (fcntl(end->fd, F_SETPIPE_SZ, (wide ? WIDE_PAGES : 1) * getpagesize()) != -1)
		count_as(pipes, end, wide);
	errno = error;
}

static void
narrow_if_crowded(struct pipes *pipes, const struct watch *end)
{
	if (is_wide(pipes, end) && *pipes->wide_count > WIDE_AT_REST)
		resize(pipes, end, false);
}

static void
widen_if_filled(struct pipes *pipes, const struct watch *end, ssize_t moved)
{
	if (!is_wide(pipes, end) && moved >= getpagesize() && *pipes->wide_count < WIDE_AT_MOST)
		resize(pipes, end, true);
}

int
pipes_init(
    struct pipes *pipes, const struct settings *settings, int epoll, void *owner, int *wide_count)
{
	*pipes = (struct pipes){ .watchdog = -1 };
	pipes->wide_count = wide_count;
	watch_init(&pipes->specs, epoll, WATCH_SPECS, owner);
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
	watch_close(&pipes->specs);
	watch_close(&pipes->input);
	watch_close(&pipes->records);
	watch_close(&pipes->out);
	watch_close(&pipes->err);
	fd_close(&pipes->watchdog);
	for (; pipes->wide != 0; pipes->wide &= pipes->wide - 1)
		--*pipes->wide_count;
}

static bool
names_descriptor(const struct packed *packed, int as)
{
	for (size_t i = 0; i < packed->descriptor_count; i++)
		if (packed_descriptors(packed)[i].as == as)
			return true;
	return false;
}

bool
pipes_carry(const struct settings *settings, const struct packed *packed, int fd)
{
	weft_route route = settings->routes[fd - STDOUT_FILENO];

	return !names_descriptor(packed, fd) &&
	    (route == WEFT_ROUTE_CAPTURE || route == WEFT_ROUTE_LIVE ||
	        (route == WEFT_ROUTE_DEFAULT && packed->fn == NULL));
}

/* Does nothing if the slot has it already.  Only the scope's end is non-blocking. */
static int
open_pipe(
    struct pipes *pipes, struct watch *end, int as, struct order *order, struct passed_fds *passed)
{
	int own = end->role >= WATCH_RECORDS ? READ_END : WRITE_END, fds[2];

	if (end->fd != -1)
		return 0;
	if (pipe2(fds, O_CLOEXEC) == -1)
		return -1;
	end->fd = fds[own];
	count_as(pipes, end, true);
	narrow_if_crowded(pipes, end);
	order->as[order->count++] = as;
	passed_fds_add(passed, fds[!own]);
	if (fcntl(end->fd, F_SETFL, O_NONBLOCK) == -1)
		return -1;
	return own == READ_END ? watch_for(end, EPOLLIN) : 0;
}

/* This one is a socket, so that descriptors can go with a spec. */
static int
open_specs(struct pipes *pipes, struct order *order, struct passed_fds *passed)
{
	int ends[2];

	if (pipes->specs.fd != -1)
		return 0;
	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	pipes->specs.fd = ends[0];
	order->as[order->count++] = AS_SPECS;
	passed_fds_add(passed, ends[1]);
	return 0;
}

int
pipes_open(struct pipes *pipes, const struct settings *settings, const struct packed *packed,
    struct order *order, struct passed_fds *passed)
{
	bool has_stdin =
	    packed->fn == NULL && packed->input_size > 0 && !names_descriptor(packed, STDIN_FILENO);

	pipes->is_stalling = false;
	if (open_specs(pipes, order, passed) == -1 ||
	    (packed->fn != NULL &&
	        open_pipe(pipes, &pipes->records, AS_RECORDS, order, passed) == -1) ||
	    (has_stdin && open_pipe(pipes, &pipes->input, STDIN_FILENO, order, passed) == -1))
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++)
		if (pipes_carry(settings, packed, fd) &&
		    open_pipe(pipes, fd == STDOUT_FILENO ? &pipes->out : &pipes->err, fd, order,
		        passed) == -1)
			return -1;
	return 0;
}

/* A task is not told of its pipe for records, so it will not splice to that. */
static void
set_watchdog(const struct pipes *pipes, const struct watch *end, bool is_armed)
{
	int64_t span = pipes->is_stalling ? SHORT_PATIENCE : PATIENCE;
	const struct timespec every = { .tv_nsec = is_armed ? (long)span : 0 };
	int error = errno;

	if (end->role != WATCH_RECORDS && pipes->has_worker && pipes->watchdog != -1)
		timerfd_settime(pipes->watchdog, 0, &(struct itimerspec){ every, every }, NULL);
	errno = error;
}

/* Those for output are closed after each task, unless a reused worker in the sandbox has them. */
void
pipes_rest(struct pipes *pipes)
{
	narrow_if_crowded(pipes, &pipes->records);
	narrow_if_crowded(pipes, &pipes->out);
	narrow_if_crowded(pipes, &pipes->err);
}

ssize_t
pipes_read(struct pipes *pipes, const struct watch *end, void *room, size_t size)
{
	ssize_t result;

	set_watchdog(pipes, end, true);
	result = TEMP_FAILURE_RETRY(read(end->fd, room, size));
	widen_if_filled(pipes, end, result);
	set_watchdog(pipes, end, false);
	return result;
}

ssize_t
pipes_feed(struct pipes *pipes, weft_bytes input, int file, size_t offset)
{
	const struct watch *end = &pipes->input;
	size_t size = input.size - offset;
	ssize_t result;

	set_watchdog(pipes, end, true);
	if (file != -1)
		result = splice(
		    file, &(loff_t){ (loff_t)offset }, end->fd, NULL, size, SPLICE_F_NONBLOCK);
	else
		result =
		    TEMP_FAILURE_RETRY(write(end->fd, (const char *)input.data + offset, size));
	widen_if_filled(pipes, end, result);
	set_watchdog(pipes, end, false);
	return result;
}

int
pipes_held(const struct pipes *pipes, const struct watch *end)
{
	int held = 0;

	set_watchdog(pipes, end, true);
	if (end->fd != -1 && ioctl(end->fd, FIONREAD, &held) == -1)
		held = -1;
	set_watchdog(pipes, end, false);
	return held;
}

void
pipes_close(struct pipes *pipes, struct watch *end)
{
	set_watchdog(pipes, end, true);
	watch_close(end);
	count_as(pipes, end, false);
	set_watchdog(pipes, end, false);
}
