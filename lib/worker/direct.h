/*
 * A worker's end of its direct channel: a socket to the caller that the scope only hands over.  It
 * carries what the scope's own channel does, requests down and frames up, but the caller checks all
 * that comes up it.
 */
#ifndef WORKER_DIRECT_H
#define WORKER_DIRECT_H

#include "proto/frame.h"
#include "proto/request.h"

struct direct_frame {
	enum frame_type type;
	weft_bytes body; /* of any size if it is to be stored, and left out if that is 0 */
};

enum { DIRECT_MOST_FRAMES = STORED_COUNT + 1 };

/* Both wait for the caller. */
int direct_send(int channel, uint64_t index, const struct direct_frame *frames, size_t count);
/* Takes one packet, which holds one request.  EPIPE once the caller has hung up. */
int direct_receive(int channel, struct request *request, void *body, size_t most);

#endif
