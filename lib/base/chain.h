/*
 * Sending a stream of bytes to a process that may be busy or stopped, without waiting for it and
 * without keeping any back.  A socket holds some 200 KB.  When it is full, the sender makes a new
 * pair, passes one end with the last byte on the old socket, and goes on with the other.  That
 * byte, the link, is no part of the stream.  The receiver follows the chain, so whatever has been
 * sent arrives with no more help from the sender.
 */
#ifndef BASE_CHAIN_H
#define BASE_CHAIN_H

#include "base/message.h"

/* The first socket stays open, because bytes may come the other way on it. */
struct chain {
	int first, last;
};

/*
 * Uses up the parts as it sends them.  EAGAIN means that the last socket is full, and that no
 * descriptor could be had for another.
 */
int chain_send(
    struct chain *chain, struct iovec *parts, size_t count, const struct passed_fds *passed);
/* Makes socket the last, and closes the one that was, unless it is the first. */
void chain_move(struct chain *chain, int socket);
void chain_close(struct chain *chain);

#endif
