#include "proto/broker_message.h"

#include "base/message.h"

int
broker_message_send(int socket, const struct broker_message *message, int fd)
{
	const struct passed_fds passed = { .count = fd != -1, .fds = { fd } };
	size_t size = offsetof(struct broker_message, grant) + grant_size(&message->grant);

	return message_send(socket, message, size, &passed, 0) == -1 ? -1 : 0;
}
