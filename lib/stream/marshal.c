#include "stream/marshal.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/cancel.h"
#include "caller/spawner.h"
#include "sandbox/policy.h"

void
recipe_refuse(struct recipe *recipe, int error)
{
	if (recipe->error == 0)
		recipe->error = error;
}

void
recipe_fd(struct recipe *recipe, int fd)
{
	for (size_t i = 0; i < recipe->descriptor_count; i++)
		if (recipe->descriptors[i].fd == fd)
			return;
	/* The last is for the worker's channel. */
	if (recipe->descriptor_count == WEFT_MAX_DESCRIPTORS - 1)
		recipe_refuse(recipe, EINVAL);
	else
		recipe->descriptors[recipe->descriptor_count++] = (weft_descriptor){ fd, fd };
}

void
recipe_opaque(struct recipe *recipe, const void *pointer)
{
	if (recipe->spawner != NULL && pointer != NULL)
		recipe_refuse(recipe, EINVAL);
}

static bool
is_unpacking_memory(const struct recipe *recipe)
{
	return recipe->spawner != NULL && recipe->stage == RECIPE_UNPACK;
}

static size_t
padded(size_t size)
{
	return roundup(size, alignof(max_align_t));
}

static void
pack(struct recipe *recipe, const void *block, size_t size)
{
	static const char padding[alignof(max_align_t)];

	if (size > WEFT_MAX_INPUT_BYTES)
		recipe_refuse(recipe, E2BIG);
	else if (buffer_append(&recipe->packed, block, size) == -1 ||
	    buffer_append(&recipe->packed, padding, padded(size) - size) == -1)
		recipe_refuse(recipe, errno);
}

void *
recipe_block(struct recipe *recipe, const void *block, size_t size)
{
	if (block == NULL)
		return NULL;
	if (is_unpacking_memory(recipe)) {
		block = recipe->cursor;
		recipe->cursor += padded(size);
	} else if (recipe->spawner != NULL && recipe->stage == RECIPE_PACK) {
		pack(recipe, block, size);
	}
	return (void *)block;
}

weft_stream *
recipe_stream(struct recipe *recipe, weft_stream *stream)
{
	if (is_unpacking_memory(recipe))
		stream = (weft_stream *)recipe->cursor;
	recipe_block(recipe, stream, stream->type->size);
	if (recipe->stage == RECIPE_UNPACK) {
		stream->is_copy = true;
		stream->wait.events = NULL;
	}
	if (!stream->is_over)
		stream->type->travel(stream, recipe);
	return stream;
}

void
recipe_fds(struct recipe *recipe, struct fd_list *list)
{
	list->fds = recipe_block(recipe, list->fds, list->count * sizeof(*list->fds));
	for (size_t i = 0; i < list->count; i++)
		recipe_fd(recipe, list->fds[i]);
}

static char *
recipe_string(struct recipe *recipe, const char *string)
{
	if (is_unpacking_memory(recipe))
		string = recipe->cursor;
	return recipe_block(recipe, string, strlen(string) + 1);
}

static weft_sandbox *
recipe_sandbox(struct recipe *recipe, weft_sandbox *sandbox)
{
	if ((sandbox = recipe_block(recipe, sandbox, sizeof(*sandbox))) == NULL)
		return NULL;
	sandbox->grants =
	    recipe_block(recipe, sandbox->grants, sandbox->count * sizeof(*sandbox->grants));
	for (size_t i = 0; i < sandbox->count; i++)
		sandbox->grants[i].path = recipe_string(recipe, sandbox->grants[i].path);
	return sandbox;
}

/*
 * A worker that comes from the run's own spawner is as small as that, and forks the scope itself:
 * its keeper can then wait for the scope's end.  Only a sandbox insists on the spawner.
 */
static weft_spawner *
recipe_spawner(struct recipe *recipe, const weft_run *run)
{
	weft_spawner *spawner = run->spawner;

	if (spawner == NULL || (spawner == recipe->spawner && run->sandbox == NULL))
		return recipe->stage == RECIPE_UNPACK ? NULL : spawner;
	spawner = recipe_block(recipe, spawner, sizeof(*spawner));
	recipe_fd(recipe, spawner->requests);
	recipe_fd(recipe, spawner->pidfd);
	return spawner;
}

weft_run *
recipe_run(struct recipe *recipe, weft_run *run)
{
	/* A confined worker cannot supervise, and with a spawner in hand it could escape. */
	if (recipe->is_confined)
		recipe_refuse(recipe, EPERM);
	run = recipe_block(recipe, run, sizeof(*run));
	recipe_fds(recipe, &run->kept);
	if ((run->signal = recipe_block(recipe, run->signal, sizeof(*run->signal))) != NULL)
		recipe_fd(recipe, run->signal->fd);
	run->spawner = recipe_spawner(recipe, run);
	run->sandbox = recipe_sandbox(recipe, run->sandbox);
	recipe_opaque(recipe, run->context);
	return run;
}

void
recipe_buffer(struct recipe *recipe, struct buffer *buffer)
{
	size_t size = buffer_size(buffer);
	const void *data = recipe_block(recipe, size > 0 ? buffer_data(buffer) : NULL, size);

	if (!is_unpacking_memory(recipe))
		return;
	*buffer = (struct buffer){ 0 };
	if (size > 0 && buffer_append(buffer, data, size) == -1)
		recipe_refuse(recipe, errno);
}
