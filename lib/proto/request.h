/*
 * What the caller asks of the scope.  Requests go down the channel, a stream socket, and are
 * carried out in that order, so one about a task cannot overtake the task.  The scope always reads
 * them at once.
 *
 * Each thread in weft_call has a line: two more such sockets, which it hands to the scope by the
 * lifeline.  The scope answers a line with FRAME_READY, and later sends its tasks' frames there.
 *
 * Descriptors go down a second socket as attachments, each just ahead of the request that announces
 * it.  They can wait there while the scope has no room for them, and hold up only their own tasks.
 */
#ifndef PROTO_REQUEST_H
#define PROTO_REQUEST_H

#include <stdalign.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum request_type {
	REQUEST_TASK,       /* the start of its spec; any descriptors are attached */
	REQUEST_MORE,       /* the next bytes of the spec, up to the end of its input */
	REQUEST_PIECE,      /* the same, but they count only once a REQUEST_MORE has followed */
	REQUEST_INPUT_FILE, /* in place of those of the input: a sealed file with them is attached
	                     */
	REQUEST_UNREADABLE, /* the input will not come, because it is not in the caller's memory */
	REQUEST_REFUSAL,    /* in place of a task that is not to start: the verdict follows */
	REQUEST_SKIP_TURN, /* of a direct call that has ended without the scope: the turn follows */
	REQUEST_ABANDON,
	REQUEST_HOLD,
	REQUEST_RELEASE,
	REQUEST_DROP_QUEUED,
	REQUEST_DRAIN, /* no more tasks will come, so the scope ends with the last */
	REQUEST_LIMIT, /* an int follows */
};

/* What follows it is padded to its alignment. */
struct request {
	alignas(max_align_t) uint8_t type;
	bool has_attachment;
	uint16_t size;
	uint32_t mark; /* of a new task; see shared_state.h */
	uint64_t index;
};

enum { REQUEST_MAX = 48 << 10 };

struct attachment {
	uint64_t index;
	uint32_t announced_by; /* the request_type */
	uint32_t count;        /* of its descriptors */
};

static inline size_t
request_span(size_t size)
{
	return sizeof(struct request) +
	    ((size + alignof(struct request) - 1) & -alignof(struct request));
}

#endif
