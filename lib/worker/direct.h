/*
 * A worker's end of its direct channel: a socket to the caller that the scope only hands over.
 * Frames go up it as they do from the scope, but the caller checks all that they say.
 */
#ifndef WORKER_DIRECT_H
#define WORKER_DIRECT_H

#include "proto/frame.h"

struct direct_frame {
	enum frame_type type;
	weft_bytes body; /* of any size if it is to be stored, and left out if that is 0 */
};

/* All three wait for the caller. */
int direct_send(int channel, uint64_t index, const struct direct_frame *frames, size_t count);
/* For frames that are already laid out, each with its head. */
int direct_send_frames(int channel, const void *frames, size_t size);
/* Reads once.  EPIPE if the caller has hung up. */
ssize_t direct_receive(int channel, void *room, size_t size);

#endif
