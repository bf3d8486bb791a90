/* The sources over a descriptor's records and blocks. */
#include <fcntl.h>

#include "base/error.h"
#include "stream/marshal.h"
#include "stream/splitter.h"

struct descriptor {
	weft_stream stream;
	struct splitter splitter;
};

/* One read at most, so that a long record keeps neither results nor a stop waiting. */
static enum step
descriptor_pull(weft_stream *stream, struct element *element)
{
	struct splitter *splitter = &((struct descriptor *)stream)->splitter;
	enum step step = splitter_cut(splitter, element);

	if (step != STEP_WAIT)
		return step;
	if (splitter_read(splitter) == -1)
		return STEP_ERROR;
	return splitter->is_at_end ? splitter_finish(splitter, element) :
	                             splitter_cut(splitter, element);
}

static enum step
descriptor_pull_at_hand(weft_stream *stream, struct element *element)
{
	return splitter_cut(&((struct descriptor *)stream)->splitter, element);
}

static void
descriptor_watch(const weft_stream *stream, struct wait *wait)
{
	wait_for(wait, ((const struct descriptor *)stream)->splitter.fd);
}

static void
descriptor_marshal(weft_stream *stream, struct marshal *marshal)
{
	struct splitter *splitter = &((struct descriptor *)stream)->splitter;

	marshal_fd(marshal, splitter->fd);
	marshal_buffer(marshal, &splitter->bytes);
}

static void
descriptor_close(weft_stream *stream)
{
	splitter_close(&((struct descriptor *)stream)->splitter);
}

static const struct stream_type descriptor_type = {
	.size = sizeof(struct descriptor),
	.pull = descriptor_pull,
	.pull_at_hand = descriptor_pull_at_hand,
	.watch = descriptor_watch,
	.marshal = descriptor_marshal,
	.close = descriptor_close,
};

static weft_stream *
descriptor_new(int fd, const struct splitter *splitter)
{
	struct descriptor *descriptor;
	int flags = fcntl(fd, F_GETFL);

	/* poll would wait for ever on the wrong end of a pipe. */
	if (flags == -1 || (flags & O_ACCMODE) == O_WRONLY)
		return fail_null(EBADF);
	if ((descriptor = stream_new(&descriptor_type)) == NULL)
		return NULL;
	descriptor->stream.most_events = 1;
	descriptor->splitter = *splitter;
	if ((descriptor->splitter.fd = fd_copy(fd)) != -1)
		return &descriptor->stream;
	stream_free(&descriptor->stream);
	return NULL;
}

weft_stream *
weft_stream_records(int fd, char delimiter, size_t max)
{
	struct splitter splitter;

	return splitter_for_records(&splitter, delimiter, max) == 0 ?
	    descriptor_new(fd, &splitter) :
	    NULL;
}

weft_stream *
weft_stream_blocks(int fd, size_t size)
{
	struct splitter splitter;

	return splitter_for_blocks(&splitter, size) == 0 ? descriptor_new(fd, &splitter) : NULL;
}
