/* What a merge's worker says on its socket.  Credits come down it, each grant a uint32_t. */
#ifndef PROTO_NOTICE_H
#define PROTO_NOTICE_H

#include "proto/frame.h"

enum notice_type {
	NOTICE_ELEMENT = 1,
	NOTICE_LAST_ELEMENT,
	NOTICE_IDLE, /* it returns number credits, and wants none until it is ready */
	NOTICE_READY,
};

enum { PART_VALUE, PART_OUTPUT, PART_DIAGNOSTICS, PART_COUNT };

/* An element's parts follow it, and then its trace. */
struct notice {
	uint64_t type;
	uint64_t number; /* an element's index */
	uint64_t sizes[PART_COUNT];
	struct summary summary;
	uint64_t trace_size; /* 0, or that of a struct trace */
};

#endif
