/*
 * What comes up a channel to the caller: from the scope, or from a worker that has a direct one.
 * Both ends run the same program, so structures travel as they are.
 */
#ifndef PROTO_FRAME_H
#define PROTO_FRAME_H

#include "weft.h"

enum frame_type {
	FRAME_VALUE, /* these three are pieces for the caller to store */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_VALUE_FILE, /* the rest of the value is in a sealed file, which has been sent ahead */
	FRAME_TRACE,      /* a vetted_trace, just ahead of the outcome */
	FRAME_OUTCOME,    /* a conclusion, or from a worker perhaps a traced_conclusion */
	FRAME_LAST_OUTCOME, /* from a merge's worker: its source has died */
	FRAME_IDLE,     /* from the same: it gives back a uint32_t of credits, until it is ready */
	FRAME_READY,    /* also of a line, of a kept worker's task, and of a direct call */
	FRAME_QUESTION, /* from a worker */
	FRAME_OUTPUT_WAITS, /* a kept worker has printed, and the scope knows of no task to charge
	                     */
	FRAME_EVENT,        /* plus a weft_event_type */
};

enum { STORED_COUNT = FRAME_VALUE_FILE, FRAME_MAX = 64 << 10 };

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
	int32_t has_fatal_call, fatal_call; /* for which the sandbox stopped the task */
};

struct verdict {
	weft_kind kind;
	weft_cause cause;
	int code;
};

/* The body of FRAME_OUTCOME. */
struct conclusion {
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
