/* The caller's side of one source of a merge: starting its task, and talking to it. */
#ifndef STREAM_MERGE_SOURCE_H
#define STREAM_MERGE_SOURCE_H

#include "stream/credit.h"
#include "stream/merge_worker.h"
#include "stream/stage.h"

struct merge_source {
	struct credit_holder holder; /* first, so that credit_next returns the source */
	int channel;
	struct buffer inbox;
	size_t unused;   /* credits that the worker has not answered */
	size_t received; /* elements */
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
/* Reads once: 1 if that gave bytes, 0 if there are none now, or -1, with EPIPE at the end. */
int merge_source_read(struct merge_source *end);
/* 1 and the next notice, checked, once all of it is in; 0 until then; or -1 for garbage. */
int merge_source_peek(const struct merge_source *end, uint64_t quota, struct notice *notice);
/* Passes that notice.  For an element, it also fills in one that was empty. */
void merge_source_accept(
    struct merge_source *end, const struct notice *notice, struct element *element);

static inline bool
notice_is_element(const struct notice *notice)
{
	return notice->type == NOTICE_ELEMENT || notice->type == NOTICE_LAST_ELEMENT;
}

#endif
