#include "once/replay.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"
#include "common/quote.h"

enum { ON_INPUT, ON_PIPE };
enum { READ_SIZE = 64 << 10 };

void
replay_open(struct replay *replay, int tries)
{
	*replay = (struct replay){ .start = -1, .pipe = -1 };
	if (tries > 1 && !(replay->is_piped = is_pipe(STDIN_FILENO)))
		replay->start = lseek(STDIN_FILENO, 0, SEEK_CUR);
}

int
replay_begin_try(struct replay *replay, bool is_last)
{
	int ends[2];

	if (replay->start != -1)
		lseek(STDIN_FILENO, replay->start, SEEK_SET);
	if (!replay->is_piped)
		return STDIN_FILENO;
	fd_close(&replay->pipe);
	if (pipe2(ends, O_CLOEXEC) == -1 || fcntl(ends[1], F_SETFL, O_NONBLOCK) == -1)
		err(EXIT_TROUBLE, "pipe");
	replay->pipe = ends[1];
	replay->is_last_try = is_last;
	spool_rewind(&replay->unsent, &replay->sent);
	return ends[0];
}

/* Once the input has ended, the pipe is watched only so that replay_move comes to close it. */
void
replay_events(const struct replay *replay, struct pollfd events[REPLAY_POLL_COUNT])
{
	bool needs_input = replay->pipe != -1 && replay->unsent.size == 0 && !replay->has_ended;

	events[ON_INPUT] =
	    (struct pollfd){ .fd = needs_input ? STDIN_FILENO : -1, .events = POLLIN };
	events[ON_PIPE] =
	    (struct pollfd){ .fd = needs_input ? -1 : replay->pipe, .events = POLLOUT };
}

static _Noreturn void
fail_to_hold(void)
{
	err(EXIT_TROUBLE, "cannot keep the input for another try in %s", quoted(spool_directory()));
}

static void
read_input(struct replay *replay)
{
	static char bytes[READ_SIZE];
	ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

	if (size == -1 && errno != EAGAIN && errno != EINTR)
		err(EXIT_TROUBLE, "standard input");
	replay->has_ended = size == 0;
	if (size > 0 &&
	    spool_add(&replay->unsent, (struct span){ bytes, (size_t)size }, SPOOL_FOR_LATER) == -1)
		fail_to_hold();
	if (spool_emergency_bytes() > 0) {
		errno = ENOSPC;
		fail_to_hold();
	}
}

static void
write_pipe(struct replay *replay)
{
	struct span bytes;
	ssize_t size;

	if (spool_peek(&replay->unsent, &bytes) == -1)
		fail_to_hold();
	size = write(replay->pipe, bytes.data, bytes.size);
	if (size == -1 && errno == EPIPE)
		fd_close(&replay->pipe);
	else if (size > 0 && replay->is_last_try)
		spool_drop(&replay->unsent, (size_t)size);
	else if (size > 0)
		spool_pass(&replay->unsent, (size_t)size, &replay->sent);
}

void
replay_move(struct replay *replay, const struct pollfd events[REPLAY_POLL_COUNT])
{
	if (events[ON_INPUT].revents != 0)
		read_input(replay);
	if (events[ON_PIPE].revents != 0 && replay->unsent.size > 0)
		write_pipe(replay);
	if (replay->has_ended && replay->unsent.size == 0)
		fd_close(&replay->pipe);
}
