/* The end of an output file that the job log does not yet vouch for, and how to know it again. */
#ifndef CMD_TAIL_H
#define CMD_TAIL_H

#include "common/hash.h"

/* All zeros is none.  It is stored as it is. */
struct tail {
	uint64_t inode, offset;
	struct digest before; /* of the bytes just ahead of it */
	struct digest bytes;
	uint64_t has_output; /* of a job, and not only weft's messages */
};

/* Starts one where the next write to fd will go.  reader is the same file, open for reading. */
void tail_begin(struct tail *tail, int fd, int reader);
/*
 * Does the file hold nothing from the tail's offset on but what weft wrote there?  piece is what
 * was being added to the tail, of which any first part may have arrived.
 */
bool tail_is_intact(const struct tail *tail, struct span piece, int reader);
int tail_cut(const struct tail *tail, int fd); /* -1 with errno */

#endif
