/* The caller's side of one source of a merge: starting its task, and talking to it. */
#ifndef STREAM_MERGE_SOURCE_H
#define STREAM_MERGE_SOURCE_H

#include "caller/assembly.h"
#include "stream/credit.h"
#include "stream/merge_worker.h"
#include "stream/stage.h"

struct merge_source {
	struct credit_holder holder; /* first, so that credit_next returns the source */
	int channel;
	struct buffer inbox;
	struct assembly assembly; /* of its next element */
	uint64_t stored;          /* bytes of that, against the quota */
	size_t unused;            /* credits that the worker has not answered */
	size_t received;          /* elements */
	bool is_garbled;
};

/* Whether a merge with these settings could take the source to a worker. */
int merge_source_check(weft_stream *source, const weft_run *run);
/* Submits the task.  On failure too, it is to be closed. */
int merge_source_open(
    struct merge_source *end, struct stage *stage, weft_stream *source, enum merge_mode mode);
void merge_source_close(struct merge_source *end);

/* Never blocks.  It fails with EAGAIN or EPIPE if the worker has no use for them now. */
int merge_source_grant(struct merge_source *end, size_t credits);
/*
 * Stores the bytes that have come.  Returns 1 and the next other frame, which has been checked; 0
 * if that is not all in yet; or -1 for garbage.
 */
int merge_source_peek(struct merge_source *end, uint64_t quota, struct frame *frame);
/*
 * These pass that frame.  The first fills in an empty element; the second returns unused
 * credits.
 */
void merge_source_take_element(struct merge_source *end, struct element *element);
size_t merge_source_take_news(struct merge_source *end);

static inline bool
frame_is_element(const struct frame *frame)
{
	return frame->type == FRAME_OUTCOME || frame->type == FRAME_LAST_OUTCOME;
}

#endif
