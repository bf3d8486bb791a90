/* stdout and stderr, of a job or of weft. */
#ifndef CMD_STD_STREAM_H
#define CMD_STD_STREAM_H

#include "common/spool.h"

enum std_stream { STREAM_OUT, STREAM_ERR, STREAMS };

/* The part of a job's output that did not get written. */
struct unwritten {
	struct spool spools[STREAMS];
	int error;        /* why some of it is gone for good, or 0 */
	bool is_withheld; /* none of it may be written in this run */
};

static inline int
stream_fd(enum std_stream stream)
{
	return stream == STREAM_OUT ? 1 : 2;
}

#endif
