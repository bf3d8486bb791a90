/* A function's worker reads its specs here, with the descriptors that the scope sends along. */
#ifndef WORKER_SPEC_READER_H
#define WORKER_SPEC_READER_H

#include "proto/packed.h"

struct spec_reader {
	const struct packed *packed; /* the last that was read, with its input */
	weft_bytes input;
	int direct; /* its direct channel, or -1 */

	int fd;
	bool needs_heap; /* a prepared spawner keeps its spec's environment, but not the stack */
	int received[2]; /* descriptors that have come, and that no spec has claimed yet */
	size_t received_count;
	size_t head, tail;
	struct packed *large; /* the last spec, if it did not fit below */
	alignas(struct packed) char bytes[2048];
};

void spec_reader_init(struct spec_reader *reader, int fd, bool needs_heap);
/* Gives up the last spec and its input. */
void spec_reader_release(struct spec_reader *reader);
/* Does that, and waits for the next. */
int spec_reader_next(struct spec_reader *reader);

#endif
