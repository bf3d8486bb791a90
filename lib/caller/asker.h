/* The caller's end of a direct channel on which a task may ask questions. */
#ifndef CALLER_ASKER_H
#define CALLER_ASKER_H

#include <stdatomic.h>

#include "base/buffer.h"
#include "weft.h"

/* An open question holds a reference, since it may be answered after the handle has gone. */
struct asker {
	atomic_size_t references;
	atomic_bool awaits_answer;
	int channel;
	int epoll; /* that watches the channel for it, or -1 */
	bool has_ended;
	struct buffer inbox;
	size_t index; /* of the task that is running there */
	void *tag;
};

/* Stores the worker's end of the channel.  epoll may be -1. */
struct asker *asker_new(int epoll, int *other_end);
/* For when the channel is readable.  Returns the question if one has come whole, or NULL. */
weft_question *asker_read(struct asker *asker);
/* Before the epoll is closed, if that comes first. */
void asker_stop_watching(struct asker *asker);
/* Both accept NULL.  The second is for a forked copy of the caller, and leaves the channel open. */
void asker_close(struct asker *asker);
void asker_disown(struct asker *asker);

#endif
