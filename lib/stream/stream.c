#include "stream/stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

void *
stream_new(const struct stream_type *type)
{
	weft_stream *stream = calloc(1, type->size);

	if (stream != NULL)
		stream->type = type;
	return stream;
}

static int
check_usable(const weft_stream *stream, pid_t self)
{
	if (stream->is_taken)
		return fail(EINVAL);
	if (stream->owner != 0 && stream->owner != self)
		return fail(EPERM);
	return stream->is_busy ? fail(EDEADLK) : 0;
}

int
stream_take(weft_stream *stream)
{
	if (stream == NULL)
		return fail(errno != 0 ? errno : EINVAL);
	if (check_usable(stream, getpid()) == -1)
		return -1;
	stream->is_taken = true;
	return 0;
}

int
stream_take_all(weft_stream *const *streams, size_t count)
{
	weft_stream *taken = NULL, *next;
	int error = 0;

	if (streams == NULL && count > 0)
		return fail(EINVAL);
	for (size_t i = 0; i < count; i++) {
		if (stream_take(streams[i]) == 0) {
			streams[i]->next_taken = taken;
			taken = streams[i];
		} else if (error == 0) {
			error = errno;
		}
	}
	if (error == 0)
		return 0;
	for (; taken != NULL; taken = next) {
		next = taken->next_taken;
		stream_free(taken);
	}
	return fail(error);
}

void
stream_halt(weft_stream *stream, int error)
{
	if (stream->is_over)
		return;
	stream->is_over = true;
	stream->error = error;
	if (stream->type->halt != NULL)
		stream->type->halt(stream);
}

void
stream_free(weft_stream *stream)
{
	int error = errno;

	if (stream == NULL)
		return;
	stream_halt(stream, ECANCELED);
	if (!stream->is_copy) {
		if (stream->type->close != NULL)
			stream->type->close(stream);
		free(stream->wait.events);
		free(stream);
	}
	errno = error;
}

void
weft_stream_close(weft_stream *stream)
{
	if (stream != NULL && !stream->is_taken)
		stream_free(stream);
}

enum step
stream_pull(weft_stream *stream, struct element *element)
{
	if (!stream->is_over) {
		enum step step = stream->type->pull(stream, element);

		if (step == STEP_ELEMENT || step == STEP_WAIT)
			return step;
		stream_halt(stream, step == STEP_ERROR ? errno : 0);
	}
	return stream->error != 0 ? fail(stream->error) : STEP_END;
}

void
stream_wait(weft_stream *stream)
{
	struct wait *wait = &stream->wait;

	if (wait->events == NULL &&
	    (wait->events = calloc(stream->most_events, sizeof(*wait->events))) == NULL) {
		stream_halt(stream, ENOMEM);
		return;
	}
	wait->count = 0;
	wait->until = NEVER;
	stream->type->watch(stream, wait);
	if (poll(wait->events, wait->count, clock_timeout(wait->until)) == -1 && errno != EINTR)
		stream_halt(stream, errno);
}

int
stream_next(weft_stream *stream, struct element *element)
{
	enum step step;

	while ((step = stream_pull(stream, element)) == STEP_WAIT)
		stream_wait(stream);
	return step;
}

static int
next_for_user(weft_stream *stream, weft_outcome *outcome)
{
	struct element element;
	int result;

	stream->is_busy = true;
	result = stream_next(stream, &element);
	stream->is_busy = false;
	if (result == 1) {
		element_own(&element);
		*outcome = element.outcome;
	}
	return result;
}

int
weft_stream_next(weft_stream *stream, weft_outcome **outcome)
{
	pid_t self = getpid();
	weft_outcome *taken;
	int result;

	if (outcome != NULL)
		*outcome = NULL;
	if (stream == NULL || outcome == NULL)
		return fail(EINVAL);
	if (check_usable(stream, self) == -1 || (taken = malloc(sizeof(*taken))) == NULL)
		return -1;
	stream->owner = self;
	if ((result = next_for_user(stream, taken)) == 1)
		*outcome = taken;
	else
		free(taken);
	return result;
}
