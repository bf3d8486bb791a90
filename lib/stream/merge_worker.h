/*
 * The task that pulls one source of a merge, and sends the elements up its direct channel as its
 * credits allow.  Those come down the channel, each grant as a uint32_t.  It returns 0 at the
 * source's end, or the source's errno.
 */
#ifndef STREAM_MERGE_WORKER_H
#define STREAM_MERGE_WORKER_H

#include <stdalign.h>

#include "weft.h"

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
	enum merge_mode mode;
};

weft_fn merge_worker_main;

#endif
