/*
 * How a stream gets into a merge's worker.  Each type has one marshal function that visits all that
 * the stream refers to.  In the caller that gathers what must be sent, and in the worker the same
 * visit puts it back in place.
 *
 * Descriptors are always sent, and keep their numbers.  Memory is sent only under a spawner, since
 * a worker that is forked from the caller has it.  Structures need no conversion.
 */
#ifndef STREAM_MARSHAL_H
#define STREAM_MARSHAL_H

#include "caller/run.h"
#include "stream/stream.h"

enum marshal_pass { MARSHAL_CHECK, MARSHAL_PACK, MARSHAL_UNPACK };

struct marshal {
	enum marshal_pass pass;
	const weft_spawner *spawner; /* the merge's, or NULL; in the worker, only to be compared */
	bool is_confined;
	int error; /* the first */
	struct buffer packed;
	char *cursor; /* in the worker's input, where what is unpacked stays */
	weft_descriptor descriptors[WEFT_MAX_DESCRIPTORS];
	size_t descriptor_count;
};

void marshal_refuse(struct marshal *marshal, int error);
void marshal_fd(struct marshal *marshal, int fd);
/* A user's pointer to something of unknown size, which cannot go through a spawner. */
void marshal_opaque(struct marshal *marshal, const void *pointer);
/* A user's function that the worker will call, or NULL. */
void marshal_function(struct marshal *marshal, any_function *function);

/* Each returns where the thing is to be found at this end. */
void *marshal_block(struct marshal *marshal, const void *block, size_t size);
weft_stream *marshal_stream(struct marshal *marshal, weft_stream *stream);
weft_run *marshal_run(struct marshal *marshal, weft_run *run);

void marshal_fds(struct marshal *marshal, struct fd_list *list);
void marshal_buffer(struct marshal *marshal, struct buffer *buffer);

#endif
