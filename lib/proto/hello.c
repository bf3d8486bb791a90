#include "proto/hello.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

void
hello_refuse(int channel)
{
	int error = errno;

	message_send(channel, &error, sizeof(error), NULL, MSG_DONTWAIT);
}

void
hello_fail(int channel)
{
	hello_refuse(channel);
	_exit(EXIT_FAILURE);
}

void
hello_send(int channel, struct passed_fds *passed)
{
	const int no_error = 0;

	if (message_send(channel, &no_error, sizeof(no_error), passed, 0) == -1)
		hello_fail(channel);
	passed_fds_close(passed);
}

int
hello_receive(int channel, struct passed_fds *hello, size_t count)
{
	int error = 0;
	ssize_t size;

	if ((size = message_receive(channel, &error, sizeof(error), hello, 0)) != sizeof(error))
		error = size == -1 && errno != ECONNRESET ? errno : EPIPE;
	else if (error == 0 && hello->count != count)
		error = EMFILE;
	for (size_t i = 0; error == 0 && i < count; i++)
		if ((hello->fds[i] = fd_lift(hello->fds[i])) == -1)
			error = errno;
	if (error == 0)
		return 0;
	passed_fds_close(hello);
	return fail(error);
}
