#include "proto/hello.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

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
