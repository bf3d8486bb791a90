#include "base/message.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/fd.h"

union rights {
	char space[CMSG_SPACE(PARCEL_MAX * sizeof(int))];
	struct cmsghdr header;
};

ssize_t
message_send(int socket, const void *data, size_t size, const struct parcel *parcel, int flags)
{
	struct iovec bytes = { (void *)data, size };
	struct msghdr message = { .msg_iov = &bytes, .msg_iovlen = 1 };
	union rights rights;

	if (parcel != NULL && parcel->count > 0) {
		size_t length = parcel->count * sizeof(int);

		memset(&rights, 0, CMSG_SPACE(length));
		rights.header.cmsg_len = CMSG_LEN(length);
		rights.header.cmsg_level = SOL_SOCKET;
		rights.header.cmsg_type = SCM_RIGHTS;
		memcpy(CMSG_DATA(&rights.header), parcel->fds, length);
		message.msg_control = &rights;
		message.msg_controllen = CMSG_SPACE(length);
	}
	return TEMP_FAILURE_RETRY(sendmsg(socket, &message, flags | MSG_NOSIGNAL));
}

ssize_t
message_receive(int socket, void *data, size_t size, struct parcel *parcel, int flags)
{
	union rights rights;
	struct iovec bytes = { data, size };
	struct msghdr message = {
		.msg_iov = &bytes,
		.msg_iovlen = 1,
		.msg_control = &rights,
		.msg_controllen = CMSG_LEN(sizeof(parcel->fds)),
	};
	ssize_t received = TEMP_FAILURE_RETRY(recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC));

	parcel->count = 0;
	parcel->is_short = received > 0 && (message.msg_flags & MSG_CTRUNC) != 0;
	if (received > 0 && CMSG_FIRSTHDR(&message) != NULL) {
		parcel->count = (rights.header.cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(parcel->fds, CMSG_DATA(&rights.header), parcel->count * sizeof(int));
	}
	return received;
}

void
parcel_close(struct parcel *parcel)
{
	fd_close_all(parcel->fds, parcel->count);
	parcel->count = 0;
}
