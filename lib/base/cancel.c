#include "base/cancel.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

weft_signal *
weft_cancel_signal(void)
{
	weft_signal *signal = malloc(sizeof(*signal));

	if (signal == NULL)
		return NULL;
	atomic_init(&signal->references, 1);
	if ((signal->fd = fd_lift(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0))) == -1) {
		free(signal);
		return NULL;
	}
	return signal;
}

weft_signal *
signal_hold(weft_signal *signal)
{
	if (signal != NULL)
		atomic_fetch_add(&signal->references, 1);
	return signal;
}

void
weft_signal_free(weft_signal *signal)
{
	if (signal == NULL || atomic_fetch_sub(&signal->references, 1) > 1)
		return;
	fd_close(&signal->fd);
	free(signal);
}

void
weft_cancel(weft_signal *signal)
{
	int error = errno;

	if (signal != NULL)
		shutdown(signal->fd, SHUT_RD);
	errno = error;
}

bool
signal_fired(int fd)
{
	struct pollfd event = { .fd = fd, .events = POLLRDHUP };

	return TEMP_FAILURE_RETRY(poll(&event, 1, 0)) == 1 && (event.revents & POLLRDHUP) != 0;
}

bool
weft_cancelled(const weft_signal *signal)
{
	return signal != NULL && signal_fired(signal->fd);
}

int
weft_signal_fd(const weft_signal *signal)
{
	return signal != NULL ? signal->fd : fail(EINVAL);
}
