/* Frames on their way to the caller.  They queue here for as long as the caller is busy. */
#ifndef SCOPE_REPLY_H
#define SCOPE_REPLY_H

#include "base/buffer.h"
#include "proto/frame.h"
#include "proto/shared_state.h"
#include "scope/watch.h"

struct reply {
	struct watch socket;
	int attachments; /* the socket on which files go */
	size_t files_sent;
	struct buffer frames;
	bool has_news;   /* they are more than values, which are no use without an outcome */
	int64_t sent_at; /* when the caller last took something */
};

/* Makes its own copy of the channel, and borrows the other socket.  Free it even if this fails. */
int reply_init(struct reply *reply, int epoll, int channel, int attachments);
void reply_free(struct reply *reply);
int reply_add(struct reply *reply, unsigned type, size_t index, weft_bytes body);
/* Passes on the part of a value that lies between two offsets of a sealed file. */
int reply_add_file(struct reply *reply, size_t index, int file, uint64_t start, uint64_t end);
/* For the handle's own channel: whether new tasks should send their values without a file. */
bool reply_has_many_files(const struct reply *reply, const struct shared_state *shared);
/* Sends what is worth sending and the channel has room for. */
int reply_send(struct reply *reply, int64_t now);

/* Until when a task's output should wait for the queue to drain: 0 for not at all, or NEVER. */
int64_t reply_wait_time(const struct reply *reply, bool is_live, int64_t now);

#endif
