#include "worker/direct.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/message.h"

/* Small frames share a packet, so that a small outcome takes one system call. */
struct packet {
	struct frame heads[DIRECT_MOST_FRAMES];
	struct iovec parts[2 * DIRECT_MOST_FRAMES];
	size_t count, size;
};

static int
flush(int channel, struct packet *packet)
{
	size_t count = packet->count;

	packet->count = packet->size = 0;
	return count > 0 && message_send_parts(channel, packet->parts, 2 * count, NULL, 0) == -1 ?
	    -1 :
	    0;
}

static int
add(int channel, struct packet *packet, struct frame head, const void *body)
{
	if ((packet->count == DIRECT_MOST_FRAMES ||
	        packet->size + sizeof(head) + head.size > FRAME_PACKET_MAX) &&
	    flush(channel, packet) == -1)
		return -1;
	packet->heads[packet->count] = head;
	packet->parts[2 * packet->count] =
	    (struct iovec){ &packet->heads[packet->count], sizeof(head) };
	packet->parts[2 * packet->count + 1] = (struct iovec){ (void *)body, head.size };
	packet->count++;
	packet->size += sizeof(head) + head.size;
	return 0;
}

int
direct_send(int channel, uint64_t index, const struct direct_frame *frames, size_t count)
{
	struct packet packet = { .count = 0 };

	for (const struct direct_frame *frame = frames; frame < frames + count; frame++) {
		weft_bytes body = frame->body;
		struct frame head = { frame->type, 0, index };

		if (body.size == 0 && (int)frame->type >= STORED_COUNT &&
		    add(channel, &packet, head, NULL) == -1)
			return -1;
		for (size_t at = 0; at < body.size; at += head.size) {
			head.size = (uint32_t)MIN(body.size - at, FRAME_MAX);
			if (add(channel, &packet, head, (const char *)body.data + at) == -1)
				return -1;
		}
	}
	return flush(channel, &packet);
}

int
direct_receive(int channel, struct request *request, void *body, size_t most)
{
	const struct iovec parts[] = { { request, sizeof(*request) }, { body, most } };
	ssize_t size = TEMP_FAILURE_RETRY(readv(channel, parts, 2));

	return size > 0 ? 0 : size == 0 ? fail(EPIPE) : -1;
}
