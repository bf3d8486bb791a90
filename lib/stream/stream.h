/*
 * Inside the library a pull does not wait: it answers STEP_WAIT, and the stream then says what it
 * is waiting for.  So a whole pipeline sleeps in one poll, at its consumer's end, and an idle stage
 * holds up no other.  Only a user's own pull function can block.
 */
#ifndef STREAM_STREAM_H
#define STREAM_STREAM_H

#include <poll.h>

#include "stream/element.h"

enum step { STEP_ERROR = -1, STEP_END, STEP_ELEMENT, STEP_WAIT };

struct wait {
	struct pollfd *events;
	size_t count;
	int64_t until;
};

struct marshal;

/* All but pull and marshal are optional. */
struct stream_type {
	size_t size; /* of the structure that begins with the weft_stream */
	enum step (*pull)(weft_stream *stream, struct element *element);
	/*
	 * Optional, and only straight after a pull that gave an element.  Gives the next if that
	 * takes no system call and none of the user's code.  Any other answer is left for pull to
	 * repeat.
	 */
	enum step (*pull_at_hand)(weft_stream *stream, struct element *element);
	void (*watch)(const weft_stream *stream, struct wait *wait);
	/* Marshals everything that the structure refers to. */
	void (*marshal)(weft_stream *stream, struct marshal *marshal);
	/* Gives up what pulling acquired, above all processes.  Called once, pulled or not. */
	void (*halt)(weft_stream *stream);
	/* Frees what construction acquired.  Sources go last, as a user's close may throw. */
	void (*close)(weft_stream *stream);
};

struct weft_stream {
	const struct stream_type *type;
	size_t most_events; /* how many descriptors watch can add */
	bool may_block;
	bool is_taken; /* by a combinator */
	bool is_copy;  /* in a merge's worker; the original is the one to be closed */
	bool is_over;
	int error;                 /* the errno that ended it, or 0 */
	weft_stream *next_to_free; /* in a chain, since closing must not need memory */

	/* Only for the stream that the user pulls. */
	struct wait wait;
	pid_t owner; /* the process that has pulled it, or its source before that was taken */
	unsigned id_checks; /* for self_id */
	bool is_busy;
};

/* Zeroed, bar the type; or NULL. */
void *stream_new(const struct stream_type *type);
/* For a combinator to become its owner.  A NULL stream fails with its constructor's errno. */
int stream_take(weft_stream *stream);
/* All or none: on failure, it closes once each of those that it could take. */
int stream_take_all(weft_stream *const *streams, size_t count);
/* Closes it, taken or not.  It accepts NULL and leaves errno alone. */
void stream_free(weft_stream *stream);
/* Links those that are not NULL, for the next call, which closes them all even if one throws. */
weft_stream *stream_chain(weft_stream *const *streams, size_t count);
void stream_free_chain(weft_stream *first);

/* Once it has answered STEP_END or STEP_ERROR, the stream is halted and repeats that answer. */
enum step stream_pull(weft_stream *stream, struct element *element);
/* Ends it early, with the error for later pulls. */
void stream_halt(weft_stream *stream, int error);
/* After STEP_WAIT, sleeps until another pull is worth trying.  Trouble halts the stream. */
void stream_wait(weft_stream *stream);
/* Pulls and waits: 1, 0 at the end, or -1.  After an interruption, EINTR, it can go on. */
int stream_next(weft_stream *stream, struct element *element);

static inline void
wait_for(struct wait *wait, int fd)
{
	wait->events[wait->count++] = (struct pollfd){ .fd = fd, .events = POLLIN };
}

#endif
