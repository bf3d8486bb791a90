/* Frames as they come up a channel, from the scope or from a worker. */
#ifndef CALLER_INBOX_H
#define CALLER_INBOX_H

#include "base/buffer.h"
#include "proto/frame.h"

enum { INBOX_READ_SIZE = 2 * FRAME_MAX };

/* Reads once without waiting: 1 if that gave bytes, 0 if not, or -1, with EPIPE at the end. */
int inbox_read(struct buffer *inbox, int channel);
/* 1 and the first frame if it is whole, 0 if it is not, or -1 if it is too large to be one. */
int inbox_peek(const struct buffer *inbox, struct frame *frame, weft_bytes *body);

static inline void
inbox_skip(struct buffer *inbox, const struct frame *frame)
{
	buffer_consume(inbox, sizeof(*frame) + frame->size);
}

#endif
