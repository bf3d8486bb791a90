/* The sources over a descriptor's records and blocks. */
#include <fcntl.h>

#include "base/error.h"
#include "stream/marshal.h"
#include "stream/splitter.h"

struct descriptor {
	weft_stream stream;
	struct cutter cutter;
};

/* One read at most, so that a long record keeps neither results nor a stop waiting. */
static enum step
descriptor_pull(weft_stream *stream, struct element *element)
{
	struct cutter *cutter = &((struct descriptor *)stream)->cutter;
	enum step step = cutter_cut(cutter, element);

	if (step != STEP_WAIT)
		return step;
	if (cutter_read(cutter) == -1)
		return STEP_ERROR;
	return cutter->is_at_end ? cutter_finish(cutter, element) : cutter_cut(cutter, element);
}

static void
descriptor_watch(const weft_stream *stream, struct wait *wait)
{
	wait_for(wait, ((const struct descriptor *)stream)->cutter.fd);
}

static void
descriptor_travel(weft_stream *stream, struct recipe *recipe)
{
	struct cutter *cutter = &((struct descriptor *)stream)->cutter;

	recipe_fd(recipe, cutter->fd);
	recipe_buffer(recipe, &cutter->bytes);
}

static void
descriptor_close(weft_stream *stream)
{
	cutter_close(&((struct descriptor *)stream)->cutter);
}

static const struct stream_type descriptor_type = {
	.size = sizeof(struct descriptor),
	.pull = descriptor_pull,
	.watch = descriptor_watch,
	.travel = descriptor_travel,
	.close = descriptor_close,
};

static weft_stream *
descriptor_new(int fd, const struct cutter *cutter)
{
	struct descriptor *descriptor;
	int flags = fcntl(fd, F_GETFL);

	/* poll would wait for ever on the wrong end of a pipe. */
	if (flags == -1 || (flags & O_ACCMODE) == O_WRONLY)
		return fail_null(EBADF);
	if ((descriptor = stream_new(&descriptor_type)) == NULL)
		return NULL;
	descriptor->stream.most_events = 1;
	descriptor->cutter = *cutter;
	if ((descriptor->cutter.fd = fd_copy(fd)) != -1)
		return &descriptor->stream;
	stream_free(&descriptor->stream);
	return NULL;
}

weft_stream *
weft_stream_records(int fd, char delimiter, size_t max)
{
	struct cutter cutter;

	return cutter_for_records(&cutter, delimiter, max) == 0 ? descriptor_new(fd, &cutter) :
	                                                          NULL;
}

weft_stream *
weft_stream_blocks(int fd, size_t size)
{
	struct cutter cutter;

	return cutter_for_blocks(&cutter, size) == 0 ? descriptor_new(fd, &cutter) : NULL;
}
