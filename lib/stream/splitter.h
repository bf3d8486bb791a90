/* Reads a descriptor without waiting for it, and cuts what it gives into records or blocks. */
#ifndef STREAM_SPLITTER_H
#define STREAM_SPLITTER_H

#include "base/buffer.h"
#include "stream/stream.h"

struct cutter {
	int fd;
	bool cuts_blocks;
	char delimiter;
	size_t max; /* a block's size, or the most in a record */
	bool is_at_end;
	struct buffer bytes;
	size_t lent;    /* bytes that the last element still borrows */
	size_t scanned; /* bytes after those that are known to hold no delimiter */
	size_t position;
};

/* These check the user's size, and leave the cutter without a descriptor. */
int cutter_for_records(struct cutter *cutter, char delimiter, size_t max);
int cutter_for_blocks(struct cutter *cutter, size_t size);
void cutter_close(struct cutter *cutter);

/* The next whole piece among the bytes already read, or STEP_WAIT. */
enum step cutter_cut(struct cutter *cutter, struct element *element);
/* Reads once: 1 if that gave bytes, 0 if there are none now or ever, or -1. */
int cutter_read(struct cutter *cutter);
/* When there is no whole piece and none will come: what is left as the last one, or STEP_END. */
enum step cutter_finish(struct cutter *cutter, struct element *element);

#endif
