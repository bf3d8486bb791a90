#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"

union rights {
	char space[CMSG_SPACE(PASSED_FDS_MAX * sizeof(int))];
	struct cmsghdr header;
};

ssize_t
message_send_parts(
    int socket, const struct iovec *parts, size_t count, const struct passed_fds *passed, int flags)
{
	struct msghdr message = { .msg_iov = (struct iovec *)parts, .msg_iovlen = count };
	union rights rights;

	if (passed != NULL && passed->count > 0) {
		size_t length = passed->count * sizeof(int);

		memset(&rights, 0, CMSG_SPACE(length));
		rights.header.cmsg_len = CMSG_LEN(length);
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), passed->fds, length);
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(length);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

ssize_t
message_send(int socket, const void *data, size_t size, const struct passed_fds *passed, int flags)
{
	return message_send_parts(socket, &(struct iovec){ (void *)data, size }, 1, passed, flags);
}

ssize_t
message_receive(int socket, void *data, size_t size, struct passed_fds *passed, int flags)
{
	union rights rights;
	struct iovec bytes = { data, size };
	struct msghdr message = {
		.msg_iov = &bytes,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_LEN(sizeof(passed->fds)),
	};
	ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));

	passed->count = 0;
	passed->is_short = received > 0 && (message.msg_flags & MSG_CTRUNC) != 0;
	if (received > 0 && CMSG_FIRSTHDR(&message) != NULL) {
		passed->count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(passed->fds, CMSG_DATA(&rights.header), passed->count * sizeof(int));
	}
	return received;
}

void
passed_fds_close(struct passed_fds *passed)
{
	fd_close_all(passed->fds, passed->count);
	passed->count = 0;
}
