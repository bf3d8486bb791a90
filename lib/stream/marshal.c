#include "stream/marshal.h"

#include <errno.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "caller/spawner.h"

void
marshal_refuse(struct marshal *marshal, int error)
{
	if (marshal->error == 0)
		marshal->error = error;
}

void
marshal_fd(struct marshal *marshal, int fd)
{
	for (size_t i = 0; i < marshal->descriptor_count; i++)
		if (marshal->descriptors[i].fd == fd)
			return;
	if (marshal->descriptor_count == WEFT_MAX_DESCRIPTORS)
		marshal_refuse(marshal, EINVAL);
	else
		marshal->descriptors[marshal->descriptor_count++] = (weft_descriptor){ fd, fd };
}

void
marshal_opaque(struct marshal *marshal, const void *pointer)
{
	if (marshal->spawner != NULL && pointer != NULL)
		marshal_refuse(marshal, EINVAL);
}

void
marshal_function(struct marshal *marshal, any_function *function)
{
	if (marshal->pass == MARSHAL_CHECK && marshal->spawner != NULL && function != NULL &&
	    code_map_check(&marshal->spawner->code, function) == -1)
		marshal_refuse(marshal, errno);
}

static bool
is_unpacking_memory(const struct marshal *marshal)
{
	return marshal->spawner != NULL && marshal->pass == MARSHAL_UNPACK;
}

static size_t
padded(size_t size)
{
	return roundup(size, alignof(max_align_t));
}

static void
pack(struct marshal *marshal, const void *block, size_t size)
{
	static const char padding[alignof(max_align_t)];

	if (size > WEFT_MAX_INPUT_BYTES)
		marshal_refuse(marshal, E2BIG);
	else if (buffer_append(&marshal->packed, block, size) == -1 ||
	    buffer_append(&marshal->packed, padding, padded(size) - size) == -1)
		marshal_refuse(marshal, errno);
}

void *
marshal_block(struct marshal *marshal, const void *block, size_t size)
{
	if (block == NULL)
		return NULL;
	if (is_unpacking_memory(marshal)) {
		block = marshal->cursor;
		marshal->cursor += padded(size);
	} else if (marshal->spawner != NULL && marshal->pass == MARSHAL_PACK) {
		pack(marshal, block, size);
	}
	return (void *)block;
}

weft_stream *
marshal_stream(struct marshal *marshal, weft_stream *stream)
{
	if (is_unpacking_memory(marshal))
		stream = (weft_stream *)marshal->cursor;
	marshal_block(marshal, stream, stream->type->size);
	if (marshal->pass == MARSHAL_UNPACK) {
		stream->is_copy = true;
		stream->wait.events = NULL;
	}
	if (!stream->is_over)
		stream->type->marshal(stream, marshal);
	return stream;
}

void
marshal_fds(struct marshal *marshal, struct fd_list *list)
{
	list->fds = marshal_block(marshal, list->fds, list->count * sizeof(*list->fds));
	for (size_t i = 0; i < list->count; i++)
		marshal_fd(marshal, list->fds[i]);
}

static void *
carry_block(void *marshal, const void *block, size_t size)
{
	return marshal_block(marshal, block, size);
}

static weft_signal *
carry_signal(void *marshal, weft_signal *signal)
{
	if ((signal = marshal_block(marshal, signal, sizeof(*signal))) != NULL)
		marshal_fd(marshal, signal->fd);
	return signal;
}

/*
 * A worker that comes from the run's own spawner is as small as that, and forks the scope itself:
 * its keeper can then wait for the scope's end.  Only a sandbox insists on the spawner.
 */
static weft_spawner *
carry_spawner(void *context, const weft_run *run)
{
	struct marshal *marshal = context;
	weft_spawner *spawner = run->spawner;

	if (spawner == NULL || (spawner == marshal->spawner && !run->is_confined))
		return marshal->pass == MARSHAL_UNPACK ? NULL : spawner;
	spawner = marshal_block(marshal, spawner, sizeof(*spawner));
	marshal_fd(marshal, spawner->requests);
	marshal_fd(marshal, spawner->pidfd);
	return spawner;
}

weft_run *
marshal_run(struct marshal *marshal, weft_run *run)
{
	/* A confined worker cannot supervise, and with a spawner in hand it could escape. */
	if (marshal->is_confined)
		marshal_refuse(marshal, EPERM);
	run = marshal_block(marshal, run, sizeof(*run));
	run_carry(run, &(struct carrier){ carry_block, carry_signal, carry_spawner }, marshal);
	for (size_t i = 0; i < run->kept.count; i++)
		marshal_fd(marshal, run->kept.fds[i]);
	marshal_function(marshal, (any_function *)run->watcher);
	marshal_opaque(marshal, run->context);
	marshal_function(marshal, (any_function *)run->answerer);
	marshal_opaque(marshal, run->answerer_context);
	return run;
}

void
marshal_buffer(struct marshal *marshal, struct buffer *buffer)
{
	size_t size = buffer_size(buffer);
	const void *data = marshal_block(marshal, size > 0 ? buffer_data(buffer) : NULL, size);

	if (!is_unpacking_memory(marshal))
		return;
	*buffer = (struct buffer){ 0 };
	if (size > 0 && buffer_append(buffer, data, size) == -1)
		marshal_refuse(marshal, errno);
}
