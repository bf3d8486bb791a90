/*
 * How a stream gets into a merge's worker.  One walk over the stream, by its type's travel, serves
 * both ends: in the caller it gathers what must go, and in the worker it puts that back in place.
 *
 * Descriptors always go, and keep their numbers.  Memory goes only under a spawner, since a worker
 * forked from the caller has it already; both run the same image, so structures go as they are.
 */
#ifndef STREAM_MARSHAL_H
#define STREAM_MARSHAL_H

#include "caller/run.h"
#include "stream/stream.h"

enum recipe_stage { RECIPE_CHECK, RECIPE_PACK, RECIPE_UNPACK };

struct recipe {
	enum recipe_stage stage;
	const weft_spawner *spawner; /* the merge's, or NULL; only to be compared */
	bool is_confined;
	int error; /* the first */
	struct buffer packed;
	char *cursor; /* in the worker's input, where what is unpacked stays */
	weft_descriptor descriptors[WEFT_MAX_DESCRIPTORS];
	size_t descriptor_count;
};

void recipe_refuse(struct recipe *recipe, int error);
void recipe_fd(struct recipe *recipe, int fd);
/* A user's pointer to something of unknown size, which cannot go through a spawner. */
void recipe_opaque(struct recipe *recipe, const void *pointer);

/* Each returns where the thing is to be found at this end. */
void *recipe_block(struct recipe *recipe, const void *block, size_t size);
weft_stream *recipe_stream(struct recipe *recipe, weft_stream *stream);
weft_run *recipe_run(struct recipe *recipe, weft_run *run);

void recipe_fds(struct recipe *recipe, struct fd_list *list);
void recipe_buffer(struct recipe *recipe, struct buffer *buffer);

#endif
