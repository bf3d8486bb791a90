/* Jobs that the channel has had no room for yet, with copies of their descriptors. */
#ifndef CALLER_SEND_QUEUE_H
#define CALLER_SEND_QUEUE_H

#include <bsd/sys/queue.h>

#include "base/message.h"
#include "proto/frame.h"
#include "proto/job.h"

struct attachment {
	STAILQ_ENTRY(attachment) link;
	uint64_t position; /* of its job's first byte, counted over all that was ever queued */
	struct parcel parcel;
};

struct outbox {
	struct buffer bytes;
	struct buffer abandons; /* indexes that the board has had no room for */
	uint64_t sent;
	size_t in_flight, most_in_flight; /* descriptors for which the scope has sent no receipt */
	STAILQ_HEAD(, attachment) attachments;
};

void outbox_init(struct outbox *outbox);

/* Copies the descriptors of the job that was last put in bytes. */
int outbox_attach(struct outbox *outbox, const struct job *job);
/* Takes that job out again, if nothing was attached to it. */
void outbox_retract(struct outbox *outbox, const struct job *job);

/* Whether there is something to send that waits for nothing but room in the channel. */
bool outbox_is_sendable(const struct outbox *outbox);
/* Never blocks.  0 even if the channel had no room. */
int outbox_send(struct outbox *outbox, int channel);

/* Moves abandons to the board, where no job can hold them up.  Returns whether there were any. */
bool outbox_post_abandons(struct outbox *outbox, struct board *board);

void outbox_drop_descriptors(struct outbox *outbox);
void outbox_discard(struct outbox *outbox);

static inline bool
outbox_is_empty(const struct outbox *outbox)
{
	return buffer_size(&outbox->bytes) == 0;
}

#endif
