/*
 * The job's terminal does the echoing, the editing of lines and the signals, so the user's is made
 * raw while weft passes keys on.  Output keeps the treatment that the job has asked of its own
 * terminal, since other programs may be printing there too.
 *
 * Neither side is read while its last bytes wait to be written, which bounds both buffers.
 */
#include "once/relay.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/file.h"

enum { ON_CONSOLE, ON_MASTER };
enum { READ_SIZE = 4096, OPEN_FLAGS = O_RDWR | O_NOCTTY | O_CLOEXEC };

/* In the background or in a pipeline, the terminal may have the settings of a shell or a pager. */
static void
choose_settings(struct relay *relay)
{
	if (!console_is_plain(&relay->console, &relay->initial) &&
	    !(relay->is_alone && console_is_foreground(&relay->console) &&
	        (relay->initial.c_lflag & ICANON)))
		tcgetattr(relay->slave, &relay->initial);
}

bool
relay_open(struct relay *relay)
{
	*relay = (struct relay){ .master = -1 };
	if (!console_open(&relay->console))
		return false;
	if ((relay->master = posix_openpt(OPEN_FLAGS | O_NONBLOCK)) == -1 ||
	    unlockpt(relay->master) == -1 ||
	    (relay->slave = ioctl(relay->master, TIOCGPTPEER, OPEN_FLAGS)) == -1 ||
	    (relay->probe = ioctl(relay->master, TIOCGPTPEER, OPEN_FLAGS | O_NONBLOCK)) == -1)
		err(EXIT_TROUBLE, "cannot make a terminal for the job");
	relay->is_input = console_is(&relay->console, STDIN_FILENO);
	relay->is_alone = relay->is_input && !is_pipe(STDOUT_FILENO) && !is_pipe(STDERR_FILENO);
	choose_settings(relay);
	return true;
}

void
relay_begin_try(struct relay *relay)
{
	tcsetattr(relay->slave, TCSANOW, &relay->initial);
	relay_resize(relay);
	relay->typed_signal = 0;
	relay->has_passed_keys = false;
}

void
relay_resize(const struct relay *relay)
{
	struct winsize size;

	if (ioctl(relay->console.fd, TIOCGWINSZ, &size) == 0)
		ioctl(relay->master, TIOCSWINSZ, &size);
}

/* Linux lets one process at a time read a terminal, so reading nothing fails while another waits.
 */
bool
relay_is_asked_for_keys(const struct relay *relay)
{
	struct termios now;

	return (tcgetattr(relay->slave, &now) == 0 &&
	           ((now.c_lflag ^ relay->initial.c_lflag) & (ICANON | ECHO)) != 0) ||
	    (read(relay->probe, &(char){ 0 }, 0) == -1 && errno == EAGAIN);
}

void
relay_take_keys(struct relay *relay)
{
	struct termios now = relay->initial;

	tcgetattr(relay->slave, &now);
	console_take(&relay->console, (~now.c_oflag & (OPOST | ONLCR)) != 0, &relay->keys);
}

void
relay_events(const struct relay *relay, struct pollfd events[RELAY_POLL_COUNT])
{
	bool has_keys = relay->keys.size > 0, has_output = relay->output.size > 0;
	bool reads_keys = relay->console.is_taken && !has_keys;

	events[ON_CONSOLE] = (struct pollfd){ .fd = relay->console.fd,
		.events = (short)((reads_keys ? POLLIN : 0) | (has_output ? POLLOUT : 0)) };
	events[ON_MASTER] = (struct pollfd){ .fd = relay->master,
		.events = (short)((has_output ? 0 : POLLIN) | (has_keys ? POLLOUT : 0)) };
}

static bool
read_some(int fd, struct text *bytes)
{
	ssize_t size = read(fd, text_reserve(bytes, READ_SIZE), READ_SIZE);

	if (size > 0)
		text_resize(bytes, bytes->size + (size_t)size);
	return size > 0;
}

/* Returns how many of the bytes it has dealt with.  Those that cannot ever be written are lost. */
static size_t
write_some(int fd, const struct text *bytes)
{
	ssize_t size = bytes->size > 0 ? write(fd, bytes->data, bytes->size) : 0;

	return size != -1 ? (size_t)size : errno == EAGAIN || errno == EINTR ? 0 : bytes->size;
}

static void
drop_first(struct text *bytes, size_t count)
{
	if (count == 0)
		return;
	memmove(bytes->data, bytes->data + count, bytes->size - count);
	text_resize(bytes, bytes->size - count);
}

static bool
read_output(struct relay *relay)
{
	struct text *output = &relay->output;

	if (output->size > 0 || !read_some(relay->master, output))
		return false;
	modes_follow(&relay->modes, text_span(output));
	relay->is_mid_line = output->data[output->size - 1] != '\n';
	return true;
}

bool
relay_read(struct relay *relay, const struct pollfd events[RELAY_POLL_COUNT])
{
	bool has_read = (events[ON_MASTER].revents & POLLIN) && read_output(relay);

	if (events[ON_CONSOLE].revents & (POLLHUP | POLLERR)) {
		console_give_back(&relay->console);
		fd_close(&relay->console.fd);
	} else if ((events[ON_CONSOLE].revents & POLLIN) && relay->console.is_taken) {
		if (console_is_foreground(&relay->console))
			has_read |= read_some(relay->console.fd, &relay->keys);
		else
			console_give_back(&relay->console);
	}
	return has_read;
}

/* The job's terminal has put a CR before each LF, and the user's would add a second. */
static void
drop_returns(struct text *output)
{
	size_t size = 0;

	for (size_t i = 0; i < output->size; i++)
		if (output->data[i] != '\r' || output->data[i + 1] != '\n')
			output->data[size++] = output->data[i];
	text_resize(output, size);
}

static void
write_output(struct relay *relay)
{
	if (relay->output.size > 0 && console_adds_returns(&relay->console))
		drop_returns(&relay->output);
	drop_first(&relay->output, write_some(relay->console.fd, &relay->output));
}

static void
note_signal_keys(struct relay *relay)
{
	const struct text *keys = &relay->keys;
	struct termios now;

	if (tcgetattr(relay->slave, &now) == -1 || !(now.c_lflag & ISIG))
		return;
	if (now.c_cc[VINTR] != _POSIX_VDISABLE && memchr(keys->data, now.c_cc[VINTR], keys->size))
		relay->typed_signal = SIGINT;
	if (now.c_cc[VQUIT] != _POSIX_VDISABLE && memchr(keys->data, now.c_cc[VQUIT], keys->size))
		relay->typed_signal = SIGQUIT;
}

void
relay_write(struct relay *relay)
{
	if (relay->keys.size > 0) {
		relay->has_passed_keys = true;
		note_signal_keys(relay);
		drop_first(&relay->keys, write_some(relay->master, &relay->keys));
	}
	write_output(relay);
}

bool
relay_drain(struct relay *relay)
{
	do
		write_output(relay);
	while (read_output(relay));
	return relay->output.size == 0;
}
