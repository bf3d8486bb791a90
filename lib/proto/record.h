/* What a function's worker sends to the scope.  The bytes are untrusted, and may come in any
 * pieces. */
#ifndef PROTO_RECORD_H
#define PROTO_RECORD_H

#include "weft.h"

/* Unlikely numbers, so that stray bytes do not pass for a record. */
enum record_type {
	RECORD_VALUE = 0x77ef7a01, /* number bytes of the value follow */
	RECORD_OVERFLOW,           /* the value would break the quota */
	RECORD_RETURN,             /* of number; the worker waits for another spec */
	RECORD_LAST_RETURN,
	RECORD_FILED_RETURN, /* of a kept worker's task, whose value ends in the value file */
	RECORD_ALLOCATE,     /* the worker waits for pages of that file; see struct mailbox */
};

struct record {
	uint32_t type;
	int32_t number;
	uint64_t index;
	int64_t wall; /* of the function alone, where a worker serves several */
};

/* All zeros is one at the start of a record. */
struct record_parser {
	struct record record;
	size_t filled;     /* of record */
	size_t value_left; /* of the bytes that follow it */
};

enum parsed {
	PARSED_NOTHING, /* the input is used up */
	PARSED_VALUE,   /* a piece of it */
	PARSED_RECORD,  /* one other than RECORD_VALUE, now in the parser */
	PARSED_GARBAGE,
};

/* Takes from the front of input, which must hold records of the task with this index. */
enum parsed record_parse(
    struct record_parser *parser, size_t index, weft_bytes *input, weft_bytes *piece);

#endif
