#include "caller/send_queue.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/socket.h>

#include "base/fd.h"

/* A scope that reads as fast as this writes must not keep an event loop here for long. */
enum { MOST_PER_CALL = 1 << 20 };

/* The descriptor limit also caps how many a user has in sockets, and the scope needs its share. */
void
send_queue_init(struct send_queue *queue)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*queue = (struct send_queue){ .bytes.is_nofork = true,
		.wishes.is_nofork = true,
		.most_in_flight = (size_t)limit.rlim_cur / 4 };
	STAILQ_INIT(&queue->attachments);
}

static void
attachment_free(struct attachment *attachment)
{
	passed_fds_close(&attachment->passed);
	free(attachment);
}

int
send_queue_attach(struct send_queue *queue, const struct job *job)
{
	struct attachment *attachment;

	if (job->descriptor_count == 0)
		return 0;
	if ((attachment = calloc(1, sizeof(*attachment))) == NULL)
		return -1;
	attachment->position = queue->sent + buffer_size(&queue->bytes) - job->size;
	for (size_t i = 0; i < job->descriptor_count; i++) {
		int copy = fd_copy(job_descriptors(job)[i].fd);

		if (copy == -1) {
			attachment_free(attachment);
			return -1;
		}
		passed_fds_add(&attachment->passed, copy);
	}
	STAILQ_INSERT_TAIL(&queue->attachments, attachment, link);
	return 0;
}

void
send_queue_retract(struct send_queue *queue, const struct job *job)
{
	queue->bytes.tail -= job->size;
}

static void
drop_first(struct send_queue *queue)
{
	struct attachment *first = STAILQ_FIRST(&queue->attachments);

	STAILQ_REMOVE_HEAD(&queue->attachments, link);
	attachment_free(first);
}

static ssize_t
send_piece(struct send_queue *queue, int channel)
{
	const struct attachment *next = STAILQ_FIRST(&queue->attachments);
	const char *data = buffer_data(&queue->bytes);
	uint64_t size = MIN(buffer_size(&queue->bytes), MOST_PER_CALL);
	ssize_t sent;

	if (next != NULL)
		size = MIN(size, next->position - queue->sent);
	if (next == NULL || size > 0)
		return message_send(channel, data, (size_t)size, NULL, MSG_DONTWAIT);
	sent = message_send(channel, data, 1, &next->passed, MSG_DONTWAIT);
	if (sent == -1 && errno == ETOOMANYREFS && queue->in_flight > 0) {
		/* The user's other processes have some in flight too.  Wait for a receipt. */
		queue->most_in_flight = queue->in_flight - 1;
		return 0;
	}
	/* Sent without its descriptors, this job alone is refused by the scope. */
	if (sent == -1 && errno != EAGAIN)
		sent = message_send(channel, data, 1, NULL, MSG_DONTWAIT);
	if (sent != -1) {
		queue->in_flight += next->passed.count;
		drop_first(queue);
	}
	return sent;
}

bool
send_queue_is_sendable(const struct send_queue *queue)
{
	const struct attachment *next = STAILQ_FIRST(&queue->attachments);

	if (next == NULL || next->position > queue->sent)
		return !send_queue_is_empty(queue);
	return queue->in_flight <= queue->most_in_flight;
}

int
send_queue_send(struct send_queue *queue, int channel)
{
	uint64_t enough = queue->sent + MOST_PER_CALL;

	while (send_queue_is_sendable(queue) && queue->sent < enough) {
		ssize_t sent = send_piece(queue, channel);

		if (sent == -1)
			return errno == EAGAIN ? 0 : -1;
		queue->sent += (size_t)sent;
		buffer_consume(&queue->bytes, (size_t)sent);
	}
	return 0;
}

bool
send_queue_post_wishes(struct send_queue *queue, struct shared_state *shared)
{
	size_t first = atomic_load(&shared->wishes_posted), end = first;

	while (buffer_size(&queue->wishes) > 0 &&
	    end - atomic_load(&shared->wishes_taken) < shared->ring_size) {
		shared->wishes[end++ % shared->ring_size] =
		    *(uint64_t *)buffer_data(&queue->wishes);
		buffer_consume(&queue->wishes, sizeof(uint64_t));
	}
	if (end != first)
		atomic_store(&shared->wishes_posted, end);
	return end != first;
}

void
send_queue_drop_descriptors(struct send_queue *queue)
{
	while (!STAILQ_EMPTY(&queue->attachments))
		drop_first(queue);
}

void
send_queue_discard(struct send_queue *queue)
{
	send_queue_drop_descriptors(queue);
	buffer_free(&queue->bytes);
	buffer_free(&queue->wishes);
}
