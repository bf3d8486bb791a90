/* A file, pipe or terminal that takes records, and whose reader can never make weft wait. */
#ifndef CMD_OUTLET_H
#define CMD_OUTLET_H

#include "common/spool.h"

struct outlet {
	int fd;       /* -1 for none */
	bool is_file; /* a regular file, which never leaves anything in the queue */
	int error;    /* once this is set, nothing more is written */
	struct spool queue;
	uint64_t written;
};

/*
 * As open(2) with O_CLOEXEC, but for a FIFO it waits for a reader only until the given time, and
 * then exits with a message.
 */
int outlet_open(const char *path, int flags, int64_t until_ms);
void outlet_init(struct outlet *outlet, int fd);
void outlet_write(struct outlet *outlet, struct span bytes);
void outlet_flush(struct outlet *outlet); /* as much as the reader has room for */
void outlet_break(struct outlet *outlet, int error);

#endif
