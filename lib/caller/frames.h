/* Converts between a trace as it travels, struct trace, and the weft_trace of an outcome. */
#ifndef CALLER_FRAMES_H
#define CALLER_FRAMES_H

#include "proto/trace.h"

/* How an outcome that has a trace ends, when it comes from a worker. */
struct traced_conclusion {
	struct conclusion conclusion;
	struct trace trace;
};

/* From the bytes of a vetted_trace, aligned or not.  One block from malloc, or NULL. */
weft_trace *frames_unpack(const void *vetted);
/* The same from the bytes of a trace that a worker sent.  NULL unless it suits the verdict. */
weft_trace *frames_unpack_claimed(const void *bytes, struct verdict verdict);
void frames_pack(struct trace *packed, const weft_trace *trace);

#endif
