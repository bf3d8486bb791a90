/* Finds the parts of a file for --pipe-part, reading only around the cuts. */
#ifndef CMD_PARTS_H
#define CMD_PARTS_H

#include "common/hash.h"
#include "input/blocks.h"

struct extent {
	uint64_t offset, size;
};

/* What one job reads: two stretches of a file, of which the first may be empty. */
struct file_part {
	int fd;
	struct extent header, body;
};

struct parts {
	struct file_part next; /* its body has no size until its end is found */
	uint64_t end;          /* of the file */
	uint64_t size;         /* a part ends at the first boundary after this size */
	uint64_t searched;     /* how far the search has come beyond that size */
	size_t count;          /* if set, the size is such as to give this many */
	bool wants_digests;    /* if so, all of the file has to be read */
	struct digest digest;  /* of the body */
	struct text window;
};

/* The parts start at the descriptor's offset.  Returns false unless it is a file on a disk. */
bool parts_open(struct parts *parts, int fd, uint64_t size, size_t count);
/*
 * Says PULL_WAIT between steps of its work, so that it never takes long.  Errors go to the reader,
 * which is fed only for the header.
 */
enum pull parts_next(struct parts *parts, struct blocks *blocks, struct reader *reader,
    struct file_part *part, struct digest *digest);
double parts_progress(const struct parts *parts);

#endif
