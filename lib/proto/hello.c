#include "proto/hello.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

void
birth_refuse(int channel)
{
	int error = errno;

	message_send(channel, &error, sizeof(error), NULL, MSG_DONTWAIT);
}

void
birth_fail(int channel)
{
	birth_refuse(channel);
	_exit(EXIT_FAILURE);
}

void
birth_announce(int channel, struct parcel *parcel)
{
	const int no_error = 0;

	if (message_send(channel, &no_error, sizeof(no_error), parcel, 0) == -1)
		birth_fail(channel);
	parcel_close(parcel);
}
