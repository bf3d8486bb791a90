#include "caller/inbox.h"

#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"

int
inbox_read(struct buffer *inbox, int channel)
{
	void *room = buffer_reserve(inbox, INBOX_READ_SIZE);
	ssize_t size = room != NULL ?
	    TEMP_FAILURE_RETRY(recv(channel, room, INBOX_READ_SIZE, MSG_DONTWAIT)) :
	    -1;

	/* A sender that leaves requests unread resets the channel, after all that it sent. */
	if (size == 0 || (size == -1 && errno == ECONNRESET))
		return fail(EPIPE);
	if (size == -1)
		return errno == EAGAIN ? 0 : -1;
	buffer_commit(inbox, (size_t)size);
	return 1;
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
