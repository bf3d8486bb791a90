/*
 * The caller's end of its requests and attachments; see proto/request.h.  A request cannot fail:
 * if the scope is out of reach it is dropped, and every task will be written off with the scope.
 */
#ifndef CALLER_OUTBOX_H
#define CALLER_OUTBOX_H

#include "base/buffer.h"
#include "base/chain.h"
#include "proto/request.h"
#include "proto/shared_state.h"

struct outbox {
	struct chain requests, attachments;
	struct buffer unsent; /* requests that have been added, and not yet sent */
	int scope;            /* its pidfd, borrowed */
	size_t descriptors_sent, most_waiting;
};

/* Takes over the two sockets, even if it fails. */
int outbox_init(struct outbox *outbox, int channel, int attachments, int scope);
void outbox_hang_up(const struct outbox *outbox);

/* Adds a request whose body is the two parts, of REQUEST_MAX bytes at most, for the next flush. */
void outbox_add(struct outbox *outbox, struct request request, weft_bytes first, weft_bytes second);
void outbox_flush(struct outbox *outbox);
/* Sends one at once from where its body is.  It fails, with EFAULT, only if that cannot be read. */
int outbox_send(struct outbox *outbox, struct request request, weft_bytes body);

/* After this has worked, the request that announces them must be added.  shared is NULL for a line,
 * which never has many waiting. */
int outbox_attach(struct outbox *outbox, const struct shared_state *shared, struct request request,
    const struct passed_fds *passed);

#endif
