#include "proto/briefing.h"

#include "base/message.h"

int
briefing_send(int socket, const struct briefing *briefing, int fd)
{
	const struct passed_fds passed = { .count = fd != -1, .fds = { fd } };
	size_t size = offsetof(struct briefing, grant) + grant_size(&briefing->grant);

	return message_send(socket, briefing, size, &passed, 0) == -1 ? -1 : 0;
}
