/* What goes down a direct channel after a FRAME_QUESTION. */
#ifndef PROTO_ANSWER_H
#define PROTO_ANSWER_H

#include <stdint.h>

enum { LARGEST_INLINE_ANSWER = 64 << 10 };

/*
 * Its bytes follow it, unless they are too many.  Then a sealed file with them comes along, after
 * the caller's descriptor if there is one.
 */
struct answer {
	int32_t error; /* or 0 */
	uint32_t has_descriptor;
	uint64_t size;
};

#endif
