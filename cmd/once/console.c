#include "once/console.h"

#include <err.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

/* The controlling terminal goes first, since another may be a serial line that carries data. */
static int
choose_stream(void)
{
	int chosen = -1;

	for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
		if (isatty(fd) && (chosen == -1 || tcgetpgrp(chosen) == -1))
			chosen = fd;
	return chosen;
}

/*
 * The stream is shared with other programs, so it cannot be made non-blocking, and it may be open
 * in one direction only.  It still has to do where the terminal belongs to another user.
 */
static int
open_again(int stream)
{
	char path[32] = "/dev/tty";
	int fd;

	if (tcgetpgrp(stream) == -1)
		snprintf(path, sizeof(path), "/proc/self/fd/%d", stream);
	fd = open(path, O_RDWR | O_NONBLOCK | O_NOCTTY | O_CLOEXEC);
	return fd != -1 ? fd : fcntl(stream, F_DUPFD_CLOEXEC, 0);
}

bool
console_open(struct console *console)
{
	int stream = choose_stream();

	*console = (struct console){ .fd = -1 };
	if (stream == -1)
		return false;
	if ((console->fd = open_again(stream)) == -1 ||
	    ioctl(stream, TIOCGDEV, &console->device) == -1)
		err(EXIT_TROUBLE, "cannot use the terminal");
	return true;
}

bool
console_is(const struct console *console, int fd)
{
	unsigned device;

	return isatty(fd) && ioctl(fd, TIOCGDEV, &device) == 0 && device == console->device;
}

/* A terminal that does not control weft has no background for it to be in. */
bool
console_is_foreground(const struct console *console)
{
	pid_t group = tcgetpgrp(console->fd);

	return group == -1 || group == getpgrp();
}

bool
console_is_plain(const struct console *console, struct termios *settings)
{
	return tcgetattr(console->fd, settings) == 0 && (~settings->c_lflag & (ICANON | ECHO)) == 0;
}

static bool
is_readable(const struct console *console)
{
	struct pollfd event = { .fd = console->fd, .events = POLLIN };

	return poll(&event, 1, 0) == 1 && event.revents == POLLIN;
}

bool
console_has_line(const struct console *console)
{
	return console_is_plain(console, &(struct termios){ 0 }) && is_readable(console);
}

bool
console_adds_returns(const struct console *console)
{
	struct termios now;

	return tcgetattr(console->fd, &now) == 0 && (~now.c_oflag & (OPOST | ONLCR)) == 0;
}

/* The kernel keeps a typed Ctrl-D only as the end of a line, and in raw mode would give a NUL. */
static void
read_typed_lines(const struct console *console, struct text *keys)
{
	struct termios without_end = console->saved;
	char line[PIPE_BUF];
	ssize_t size;

	without_end.c_cc[VEOF] = _POSIX_VDISABLE;
	tcsetattr(console->fd, TCSANOW, &without_end);
	while (is_readable(console) && (size = read(console->fd, line, sizeof(line))) != -1) {
		text_add(keys, line, (size_t)size);
		if (size == 0 || line[size - 1] != '\n')
			text_putc(keys, (char)console->saved.c_cc[VEOF]);
	}
}

void
console_take(struct console *console, bool raw_output, struct text *keys)
{
	tcflag_t output;

	if (!console->is_taken && tcgetattr(console->fd, &console->saved) == -1)
		return;
	output = console->saved.c_oflag & ~(tcflag_t)(raw_output ? OPOST : 0);
	if (console->is_taken && console->raw.c_oflag == output)
		return;
	if (!console->is_taken && (console->saved.c_lflag & ICANON))
		read_typed_lines(console, keys);
	console->raw = console->saved;
	cfmakeraw(&console->raw);
	console->raw.c_cflag = console->saved.c_cflag; /* the size and parity of a serial line */
	console->raw.c_oflag = output;
	tcsetattr(console->fd, TCSANOW, &console->raw);
	console->is_taken = true;
}

static bool
has_own_settings(const struct console *console)
{
	const struct termios *raw = &console->raw;
	struct termios now;

	return tcgetattr(console->fd, &now) == 0 && now.c_iflag == raw->c_iflag &&
	    now.c_oflag == raw->c_oflag && now.c_lflag == raw->c_lflag;
}

/*
 * Settings that another program has made since are left to it.  weft's own are undone even from the
 * background, where it finds itself if the script that started it has died.
 */
void
console_give_back(struct console *console)
{
	sigset_t stop, previous;

	if (console->is_taken && has_own_settings(console)) {
		sigemptyset(&stop);
		sigaddset(&stop, SIGTTOU);
		sigprocmask(SIG_BLOCK, &stop, &previous);
		tcsetattr(console->fd, TCSANOW, &console->saved);
		sigprocmask(SIG_SETMASK, &previous, NULL);
	}
	console->is_taken = false;
}
