#include "worker/direct.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/message.h"

/* Frames go together, so that a small outcome takes one system call. */
enum { BATCH = 8 };

/* Not writev, whose SIGPIPE would kill a task that the caller has hung up on. */
static int
send_all(int channel, struct iovec *parts, size_t count)
{
	while (count > 0) {
		ssize_t sent = message_send_parts(channel, parts, count, NULL, 0);

		if (sent == -1)
			return -1;
		parts_consume(&parts, &count, (size_t)sent);
	}
	return 0;
}

int
direct_send(int channel, uint64_t index, const struct direct_frame *frames, size_t count)
{
	struct iovec parts[2 * BATCH];
	struct frame heads[BATCH];
	size_t used = 0, at = 0;

	while (count > 0) {
		size_t size = MIN(frames->body.size - at, FRAME_MAX);

		if (size > 0 || (int)frames->type >= STORED_COUNT) {
			heads[used] = (struct frame){ frames->type, (uint32_t)size, index };
			parts[2 * used] = (struct iovec){ &heads[used], sizeof(*heads) };
			parts[2 * used++ + 1] =
			    (struct iovec){ (char *)frames->body.data + at, size };
		}
		if ((at += size) == frames->body.size) {
			frames++;
			count--;
			at = 0;
		}
		if ((used == BATCH || count == 0) && send_all(channel, parts, 2 * used) == -1)
			return -1;
		used %= BATCH;
	}
	return 0;
}

int
direct_send_frames(int channel, const void *frames, size_t size)
{
	return send_all(channel, &(struct iovec){ (void *)frames, size }, size > 0);
}

ssize_t
direct_receive(int channel, void *room, size_t size)
{
	ssize_t got = TEMP_FAILURE_RETRY(read(channel, room, size));

	return got != 0 ? got : fail(EPIPE);
}
