#include "scope/reply.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "base/fd.h"
#include "base/message.h"

enum { BACKLOG = 256 << 10 };
/* Descriptors that wait in a socket count against a limit that all the user's programs share. */
enum { MANY_FILES = 16 };

int
reply_init(struct reply *reply, int epoll, int channel, int attachments)
{
	*reply = (struct reply){ .attachments = attachments, .frames.is_nofork = true };
	watch_init(&reply->socket, epoll, WATCH_REPLIES, NULL);
	if (buffer_reserve(&reply->frames, BACKLOG) == NULL)
		return -1;
	return reply->socket.fd = fd_copy(channel);
}

/* Closing is not enough: a keeper that was forked a moment ago may still hold a copy. */
void
reply_free(struct reply *reply)
{
	shutdown(reply->socket.fd, SHUT_RDWR);
	watch_close(&reply->socket);
	buffer_free(&reply->frames);
}

/* Returns where the body belongs.  The frame is queued only by end_frame. */
static char *
begin_frame(struct reply *reply, unsigned type, size_t index, size_t size)
{
	const struct frame frame = { type, (uint32_t)size, index };
	char *room = buffer_reserve(&reply->frames, sizeof(frame) + size);

	return room != NULL ? mempcpy(room, &frame, sizeof(frame)) : NULL;
}

static void
end_frame(struct reply *reply, size_t size)
{
	buffer_commit(&reply->frames, sizeof(struct frame) + size);
}

int
reply_add(struct reply *reply, unsigned type, size_t index, weft_bytes body)
{
	char *room = begin_frame(reply, type, index, body.size);

	if (room == NULL)
		return -1;
	memcpy(room, body.data, body.size);
	end_frame(reply, body.size);
	reply->has_news |= type != FRAME_VALUE;
	return 0;
}

static int
copy_file(struct reply *reply, size_t index, int file, uint64_t start, uint64_t end)
{
	for (size_t size; start < end; start += size) {
		char *room = begin_frame(
		    reply, FRAME_VALUE, index, size = (size_t)MIN(end - start, FRAME_MAX));

		if (room == NULL || fd_read_at(file, room, size, start) == -1)
			return -1;
		end_frame(reply, size);
	}
	return 0;
}

/*
 * The room for the frame comes first: a file without one would be taken for another task's.  The
 * copy holds up the scope, but is needed only if hundreds of files are waiting.
 */
int
reply_add_file(struct reply *reply, size_t index, int file, uint64_t start, uint64_t end)
{
	const struct passed_fds passed = { .count = 1, .fds = { file } };

	if (begin_frame(reply, FRAME_VALUE_FILE, index, 0) == NULL)
		return -1;
	if (message_send(reply->attachments, "", 1, &passed, MSG_DONTWAIT) == -1)
		return copy_file(reply, index, file, start, end);
	end_frame(reply, 0);
	reply->files_sent++;
	return 0;
}

bool
reply_has_many_files(const struct reply *reply, const struct shared_state *shared)
{
	return reply->files_sent - atomic_load(&shared->values_taken) >= MANY_FILES;
}

int
reply_send(struct reply *reply, int64_t now)
{
	struct buffer *frames = &reply->frames;
	ssize_t sent;

	if (buffer_size(frames) < (reply->has_news ? 1 : FRAME_MAX))
		return 0;
	sent = message_send(
	    reply->socket.fd, buffer_data(frames), buffer_size(frames), NULL, MSG_DONTWAIT);
	if (sent == -1 &&
	    errno == EPIPE) /* the next read says whether the caller is closing or gone */
		sent = (ssize_t)buffer_size(frames);
	if (sent == -1 && errno != EAGAIN)
		return -1;
	if (sent != -1) {
		buffer_consume(frames, (size_t)sent);
		reply->sent_at = now;
	}
	reply->has_news = buffer_size(frames) > 0;
	return watch_for(&reply->socket, reply->has_news ? EPOLLOUT : 0);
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
