#include "caller/inbox.h"

#include <string.h>
#include <sys/socket.h>

#include "base/error.h"

int
inbox_read(struct buffer *inbox, int channel)
{
	void *room = buffer_reserve(inbox, FRAME_PACKET_MAX);
	ssize_t size;

	if (room == NULL)
		return -1;
	/* A sender that ends with requests unread causes ECONNRESET, ahead of its last packets. */
	do
		size = recv(channel, room, FRAME_PACKET_MAX, MSG_DONTWAIT);
	while (size == -1 && (errno == EINTR || errno == ECONNRESET));
	if (size == -1)
		return errno == EAGAIN ? 0 : -1;
	buffer_commit(inbox, (size_t)size);
	return size > 0 ? 1 : fail(EPIPE);
}

int
inbox_peek(const struct buffer *inbox, struct frame *frame, weft_bytes *body)
{
	if (buffer_size(inbox) < sizeof(*frame))
		return 0;
	memcpy(frame, buffer_data(inbox), sizeof(*frame));
	*body = (weft_bytes){ buffer_data(inbox) + sizeof(*frame), frame->size };
	return frame->size > FRAME_MAX ? -1 : buffer_size(inbox) - sizeof(*frame) >= frame->size;
}
