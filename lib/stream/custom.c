/* The source that calls the user's own function. */
#include <fcntl.h>

#include "base/error.h"
#include "base/stdio_list.h"
#include "stream/marshal.h"

struct custom {
	weft_stream stream;
	weft_pull_fn *pull;
	void (*close)(void *state);
	void *state;
	struct fd_list kept;
	size_t position;
};

static enum step
custom_pull(weft_stream *stream, struct element *element)
{
	struct custom *custom = (struct custom *)stream;
	weft_bytes item = no_bytes;
	int result;

	errno = 0;
	if ((result = custom->pull(custom->state, &item)) == 0)
		return STEP_END;
	if (result < 0)
		return fail(errno > 0 ? errno : EIO);
	if (item.data == NULL && item.size > 0)
		return fail(EINVAL);
	element_lend(element, custom->position++, item);
	return STEP_ELEMENT;
}

/* Whether stdio has read ahead on one of them.  A worker's copy of the FILE loses those bytes. */
static bool
unread_in_stdio(const struct fd_list *descriptors)
{
	bool found = false;

	if (descriptors->count == 0)
		return false;
	stdio_list_lock();
	for (const FILE *file = open_streams; file != NULL && !found; file = file->_chain)
		found = fd_list_has(descriptors, file->_fileno) &&
		    file->_IO_read_ptr < file->_IO_read_end;
	stdio_list_unlock();
	return found;
}

static void
custom_marshal(weft_stream *stream, struct marshal *marshal)
{
	struct custom *custom = (struct custom *)stream;

	marshal_function(marshal, (any_function *)custom->pull);
	marshal_opaque(marshal, custom->state);
	marshal_fds(marshal, &custom->kept);
	if (marshal->pass != MARSHAL_UNPACK && unread_in_stdio(&custom->kept))
		marshal_refuse(marshal, EBUSY);
}

static void
custom_close(weft_stream *stream)
{
	struct custom *custom = (struct custom *)stream;

	fd_list_free(&custom->kept);
	if (custom->close != NULL)
		custom->close(custom->state);
}

static const struct stream_type custom_type = {
	.size = sizeof(struct custom),
	.pull = custom_pull,
	.marshal = custom_marshal,
	.close = custom_close,
};

weft_stream *
weft_stream_new(weft_pull_fn *pull, void (*close)(void *state), void *state)
{
	struct custom *custom = pull != NULL ? stream_new(&custom_type) : NULL;

	if (custom == NULL) {
		if (close != NULL)
			close(state);
		return fail_null(pull != NULL ? ENOMEM : EINVAL);
	}
	custom->stream.may_block = true;
	custom->pull = pull;
	custom->close = close;
	custom->state = state;
	return &custom->stream;
}

int
weft_stream_keep_fd(weft_stream *stream, int fd)
{
	if (stream == NULL || stream->type != &custom_type || stream->is_taken)
		return fail(EINVAL);
	if (fcntl(fd, F_GETFD) != -1 && fd_list_add(&((struct custom *)stream)->kept, fd) == 0)
		return 0;
	/* A pull that lacks its descriptor could mistake that for the end of its input. */
	stream_halt(stream, errno);
	return -1;
}
