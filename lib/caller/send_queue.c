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
outbox_init(struct outbox *outbox)
{
	struct rlimit limit = { 0 };

	getrlimit(RLIMIT_NOFILE, &limit);
	*outbox = (struct outbox){ .bytes.hidden = true,
		.abandons.hidden = true,
		.most_in_flight = (size_t)limit.rlim_cur / 4 };
	STAILQ_INIT(&outbox->attachments);
}

static void
attachment_free(struct attachment *attachment)
{
	parcel_close(&attachment->parcel);
	free(attachment);
}

int
outbox_attach(struct outbox *outbox, const struct job *job)
{
	struct attachment *attachment;

	if (job->descriptor_count == 0)
		return 0;
	if ((attachment = calloc(1, sizeof(*attachment))) == NULL)
		return -1;
	attachment->position = outbox->sent + buffer_size(&outbox->bytes) - job->size;
	for (size_t i = 0; i < job->descriptor_count; i++) {
		int copy = fd_copy(job_descriptors(job)[i].fd);

		if (copy == -1) {
			attachment_free(attachment);
			return -1;
		}
		parcel_add(&attachment->parcel, copy);
	}
	STAILQ_INSERT_TAIL(&outbox->attachments, attachment, link);
	return 0;
}

void
outbox_retract(struct outbox *outbox, const struct job *job)
{
	outbox->bytes.tail -= job->size;
}

static void
drop_first(struct outbox *outbox)
{
	struct attachment *first = STAILQ_FIRST(&outbox->attachments);

	STAILQ_REMOVE_HEAD(&outbox->attachments, link);
	attachment_free(first);
}

static ssize_t
send_piece(struct outbox *outbox, int channel)
{
	const struct attachment *next = STAILQ_FIRST(&outbox->attachments);
	const char *data = buffer_data(&outbox->bytes);
	uint64_t size = MIN(buffer_size(&outbox->bytes), MOST_PER_CALL);
	ssize_t sent;

	if (next != NULL)
		size = MIN(size, next->position - outbox->sent);
	if (next == NULL || size > 0)
		return message_send(channel, data, (size_t)size, NULL, MSG_DONTWAIT);
	sent = message_send(channel, data, 1, &next->parcel, MSG_DONTWAIT);
	if (sent == -1 && errno == ETOOMANYREFS && outbox->in_flight > 0) {
		/* The user's other processes have some in flight too.  Wait for a receipt. */
		outbox->most_in_flight = outbox->in_flight - 1;
		return 0;
	}
	/* Sent without its descriptors, this job alone is refused by the scope. */
	if (sent == -1 && errno != EAGAIN)
		sent = message_send(channel, data, 1, NULL, MSG_DONTWAIT);
	if (sent != -1) {
		outbox->in_flight += next->parcel.count;
		drop_first(outbox);
	}
	return sent;
}

bool
outbox_is_sendable(const struct outbox *outbox)
{
	const struct attachment *next = STAILQ_FIRST(&outbox->attachments);

	if (next == NULL || next->position > outbox->sent)
		return !outbox_is_empty(outbox);
	return outbox->in_flight <= outbox->most_in_flight;
}

int
outbox_send(struct outbox *outbox, int channel)
{
	uint64_t enough = outbox->sent + MOST_PER_CALL;

	while (outbox_is_sendable(outbox) && outbox->sent < enough) {
		ssize_t sent = send_piece(outbox, channel);

		if (sent == -1)
			return errno == EAGAIN ? 0 : -1;
		outbox->sent += (size_t)sent;
		buffer_consume(&outbox->bytes, (size_t)sent);
	}
	return 0;
}

bool
outbox_post_abandons(struct outbox *outbox, struct board *board)
{
	size_t first = atomic_load(&board->abandons_posted), end = first;

	while (buffer_size(&outbox->abandons) > 0 &&
	    end - atomic_load(&board->abandons_taken) < board->ring_size) {
		board->abandons[end++ % board->ring_size] =
		    *(size_t *)buffer_data(&outbox->abandons);
		buffer_consume(&outbox->abandons, sizeof(size_t));
	}
	if (end != first)
		atomic_store(&board->abandons_posted, end);
	return end != first;
}

void
outbox_drop_descriptors(struct outbox *outbox)
{
	while (!STAILQ_EMPTY(&outbox->attachments))
		drop_first(outbox);
}

void
outbox_discard(struct outbox *outbox)
{
	outbox_drop_descriptors(outbox);
	buffer_free(&outbox->bytes);
	buffer_free(&outbox->abandons);
}
