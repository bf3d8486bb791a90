/*
 * The task that pulls one source of a merge, and what it says on its channel, a socket of its own.
 * Credits come down it, each grant a uint32_t, and notices go up.  The task returns 0 at the
 * source's end, or the source's errno.
 */
#ifndef STREAM_MERGE_WORKER_H
#define STREAM_MERGE_WORKER_H

#include <stdalign.h>

#include "proto/frame.h"

enum merge_mode {
	MERGE_STEADY,
	MERGE_TAKING_TURNS, /* credits are scarce, so an idle source gives its own back */
	MERGE_RACING,       /* until its first element, which is all that it has credit for */
};

/* The task's input.  Under a spawner, the marshalled source follows. */
struct merge_input {
	alignas(max_align_t) weft_stream *source;
	const weft_spawner *spawner;
	uint64_t quota; /* for the bytes of one element */
	int channel;
	enum merge_mode mode;
};

enum notice_type {
	NOTICE_ELEMENT = 1,
	NOTICE_LAST_ELEMENT,
	NOTICE_IDLE, /* it returns number credits, and wants none until it is ready */
	NOTICE_READY,
};

enum { PART_VALUE, PART_OUTPUT, PART_DIAGNOSTICS, PART_COUNT };

/* An element's parts follow it. */
struct notice {
	uint64_t type;
	uint64_t number; /* an element's index */
	uint64_t sizes[PART_COUNT];
	struct summary summary;
};

weft_fn merge_worker_main;

#endif
