/* Maps that are run for their effects. */
#include <pthread.h>

#include "stream/stream.h"

static ssize_t
count_incomplete(weft_stream *stream)
{
	struct element element;
	ssize_t incomplete = 0;
	int result;

	while ((result = stream_next(stream, &element)) == 1) {
		incomplete += element.outcome.kind != WEFT_COMPLETED;
		element_clear(&element);
	}
	return result == 0 ? incomplete : -1;
}

static void
close_stream(void *stream)
{
	stream_free(stream);
}

/* A thread that is cancelled in here closes the stream, since nobody else can. */
static ssize_t
drain(weft_stream *stream)
{
	ssize_t incomplete;

	if (stream == NULL)
		return -1;
	pthread_cleanup_push(close_stream, stream);
	incomplete = count_incomplete(stream);
	pthread_cleanup_pop(1);
	return incomplete;
}

ssize_t
weft_each_ordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings)
{
	return drain(weft_map_ordered(over, fn, arg, settings));
}

ssize_t
weft_each_unordered(weft_stream *over, weft_fn *fn, void *arg, const weft_run *settings)
{
	return drain(weft_map_unordered(over, fn, arg, settings));
}
