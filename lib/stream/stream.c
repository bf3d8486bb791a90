#include "stream/stream.h"

#include <stdlib.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "base/hooks.h"
#include "base/self.h"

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
	weft_stream *taken = NULL;
	int error = 0;

	if (streams == NULL && count > 0)
		return fail(EINVAL);
	for (size_t i = 0; i < count; i++) {
		if (stream_take(streams[i]) == 0) {
			streams[i]->next_to_free = taken;
			taken = streams[i];
		} else if (error == 0) {
			error = errno;
		}
	}
	if (error == 0)
		return 0;
	stream_free_chain(taken);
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

static void
close_stream(void *context)
{
	weft_stream *stream = context;

	if (stream->type->close != NULL)
		stream->type->close(stream);
}

void
stream_free(weft_stream *stream)
{
	int error = errno;

	if (stream == NULL)
		return;
	stream_halt(stream, ECANCELED);
	if (!stream->is_copy) {
		free(stream->wait.events);
		try_finally(close_stream, free, stream);
	}
	errno = error;
}

weft_stream *
stream_chain(weft_stream *const *streams, size_t count)
{
	weft_stream *first = NULL;

	while (count-- > 0) {
		if (streams[count] != NULL) {
			streams[count]->next_to_free = first;
			first = streams[count];
		}
	}
	return first;
}

static void
free_rest(void *context)
{
	weft_stream **rest = context, *stream;

	while ((stream = *rest) != NULL) {
		*rest = stream->next_to_free;
		stream_free(stream);
	}
}

void
stream_free_chain(weft_stream *first)
{
	try_finally(free_rest, free_rest, &first);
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
	wait->until = hooks_wake_time(NEVER);
	stream->type->watch(stream, wait);
	if (poll(wait->events, wait->count, clock_timeout(wait->until)) == -1 && errno != EINTR)
		stream_halt(stream, errno);
}

int
stream_next(weft_stream *stream, struct element *element)
{
	while (!hooks_want_interruption()) {
		enum step step = stream_pull(stream, element);

		if (step != STEP_WAIT)
			return step;
		stream_wait(stream);
	}
	return fail(EINTR);
}

struct pulling {
	weft_stream *stream;
	weft_outcome *outcome;
	enum step step; /* STEP_WAIT for as long as the pull has not returned */
};

static void
pull_for_user(void *context)
{
	struct pulling *pulling = context;
	struct element element;

	pulling->stream->is_busy = true;
	if ((pulling->step = stream_next(pulling->stream, &element)) == STEP_ELEMENT) {
		element_own(&element);
		*pulling->outcome = element.outcome;
	}
}

/* A pull that an exception has cut short may have lost an element, so the stream cannot go on. */
static void
end_pulling(void *context)
{
	struct pulling *pulling = context;

	if (pulling->step == STEP_WAIT)
		stream_halt(pulling->stream, ECANCELED);
	pulling->stream->is_busy = false;
	if (pulling->step != STEP_ELEMENT)
		free(pulling->outcome);
}

int
weft_stream_next(weft_stream *stream, weft_outcome **outcome)
{
	struct pulling pulling = { .stream = stream, .step = STEP_WAIT };
	pid_t self;

	if (outcome != NULL)
		*outcome = NULL;
	if (stream == NULL || outcome == NULL)
		return fail(EINVAL);
	self = self_id(&stream->id_checks);
	if (check_usable(stream, self) == -1 ||
	    (pulling.outcome = malloc(sizeof(*pulling.outcome))) == NULL)
		return -1;
	stream->owner = self;
	try_finally(pull_for_user, end_pulling, &pulling);
	if (pulling.step == STEP_ELEMENT)
		*outcome = pulling.outcome;
	return pulling.step;
}
