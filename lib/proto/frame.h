/*
 * What the scope sends to the caller.  Jobs (job.h) go down a stream socket, the channel, and these
 * frames come back up it.  Both ends run the same program, so structures travel as they are.
 */
#ifndef PROTO_FRAME_H
#define PROTO_FRAME_H

#include "weft.h"

enum frame_type {
	FRAME_VALUE, /* these three are pieces for the caller to store */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_TRACE, /* a vetted_trace, just ahead of the outcome */
	FRAME_EVENT, /* plus a weft_event_type */
	FRAME_OUTCOME = FRAME_EVENT + 16,
	FRAME_RECEIPT, /* for a job's descriptors; their number stands in place of the index */
};

enum { STORED_COUNT = FRAME_TRACE, FRAME_MAX = 64 << 10 };

struct frame {
	uint32_t type;
	uint32_t size; /* of what follows */
	uint64_t index;
};

/* The body of WEFT_EVENT_STARTED. */
struct start {
	pid_t pid;
	int slot;
};

/* The body of WEFT_EVENT_REFUSED, up to the end of the text. */
struct refusal {
	uint8_t kind, access;
	char text[1025];
};

struct usage {
	int64_t cpu;
	uint64_t peak_rss, leftovers, peak_memory;
	uint64_t quota_limit, quota_reached;
	int64_t fatal_call; /* its number plus 1, if the sandbox stopped the task for it */
};

struct verdict {
	weft_kind kind;
	weft_cause cause;
	int code;
};

/* The body of FRAME_OUTCOME. */
struct summary {
	struct verdict verdict;
	int64_t started, wall;
	struct usage usage;
	weft_cause cut_short;
};

static inline bool
verdict_is_failure(struct verdict verdict)
{
	return verdict.kind == WEFT_FAILED || verdict.kind == WEFT_CRASHED ||
	    verdict.cause == WEFT_CAUSE_TIMEOUT || verdict.cause == WEFT_CAUSE_SYSTEM;
}

#endif
