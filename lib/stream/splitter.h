/* Reads a descriptor without waiting for it, and cuts what it gives into records or blocks. */
#ifndef STREAM_SPLITTER_H
#define STREAM_SPLITTER_H

#include "base/buffer.h"
#include "stream/stream.h"

struct splitter {
	int fd;
	bool cuts_blocks;
	char delimiter;
	size_t max; /* a block's size, or the most in a record */
	bool is_at_end;
	struct buffer bytes;
	size_t last_size; /* bytes that the last element still points to */
	size_t scanned;   /* bytes after those that are known to hold no delimiter */
	size_t position;
};

/* These check the user's size, and leave the splitter without a descriptor. */
int splitter_for_records(struct splitter *splitter, char delimiter, size_t max);
int splitter_for_blocks(struct splitter *splitter, size_t size);
void splitter_close(struct splitter *splitter);

/* The next whole piece among the bytes already read, or STEP_WAIT. */
enum step splitter_cut(struct splitter *splitter, struct element *element);
/* Reads once: 1 if that gave bytes, 0 if there are none now or ever, or -1. */
int splitter_read(struct splitter *splitter);
/* When there is no whole piece and none will come: what is left as the last one, or STEP_END. */
enum step splitter_finish(struct splitter *splitter, struct element *element);

#endif
