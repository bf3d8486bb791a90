#include "scope/reply.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/message.h"

enum { BACKLOG = 256 << 10 };

int
reply_init(struct reply *reply)
{
	reply->frames.is_nofork = true;
	return buffer_reserve(&reply->frames, BACKLOG) != NULL ? 0 : -1;
}

int
reply_add(struct reply *reply, unsigned type, size_t index, weft_bytes body)
{
	const struct frame frame = { type, (uint32_t)body.size, index };
	char *room = buffer_reserve(&reply->frames, sizeof(frame) + body.size);

	if (room == NULL)
		return -1;
	memcpy(mempcpy(room, &frame, sizeof(frame)), body.data, body.size);
	buffer_commit(&reply->frames, sizeof(frame) + body.size);
	reply->has_news |= type != FRAME_VALUE;
	return 0;
}

int
reply_send(struct reply *reply, int channel, int64_t now)
{
	size_t size = buffer_size(&reply->frames);
	ssize_t sent = (ssize_t)size;

	if (channel != -1 && !reply->has_news && size < FRAME_MAX)
		return 0;
	if (channel != -1)
		sent = message_send(channel, buffer_data(&reply->frames), size, NULL, MSG_DONTWAIT);
	if (sent != -1)
		reply->sent_at = now;
	else if (errno == EPIPE) /* the next read says whether the caller is closing or gone */
		sent = (ssize_t)size;
	else if (errno != EAGAIN)
		return -1;
	if (sent != -1)
		buffer_consume(&reply->frames, (size_t)sent);
	reply->has_news = buffer_size(&reply->frames) > 0;
	return 0;
}

/*
 * Stored output must not wait for a busy caller, or a healthy task could time out.  But one that is
 * reading at full speed is worth a moment, since queuing bytes here costs more than sending them.
 */
int64_t
reply_wait_time(const struct reply *reply, bool is_live, int64_t now)
{
	int64_t until = is_live ? NEVER : reply->sent_at + MILLISECOND;

	return buffer_size(&reply->frames) >= BACKLOG && now < until ? until : 0;
}
