/* Maps that are run for their effects. */
#include "base/finally.h"
#include "stream/stream.h"

struct draining {
	weft_stream *stream;
	ssize_t incomplete;
};

static void
count_incomplete(void *context)
{
	struct draining *draining = context;
	struct element element;
	int result;

	while ((result = stream_next(draining->stream, &element)) == 1) {
		draining->incomplete += element.outcome.kind != WEFT_COMPLETED;
		element_clear(&element);
	}
	if (result == -1)
		draining->incomplete = -1;
}

static void
close_stream(void *draining)
{
	stream_free(((struct draining *)draining)->stream);
}

static ssize_t
drain(weft_stream *stream)
{
	struct draining draining = { stream, 0 };

	if (stream == NULL)
		return -1;
	try_finally(count_incomplete, close_stream, &draining);
	return draining.incomplete;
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
