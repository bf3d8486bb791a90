/* stdout and stderr, of a job or of weft. */
#ifndef CMD_STREAM_H
#define CMD_STREAM_H

#include "common/spool.h"

enum stream { STREAM_OUT, STREAM_ERR, STREAMS };

/* The part of a job's output that did not get written. */
struct shortfall {
	struct spool unwritten[STREAMS];
	int error; /* why some of it is gone for good, or 0 */
};

static inline int
stream_fd(enum stream stream)
{
	return stream == STREAM_OUT ? 1 : 2;
}

#endif
