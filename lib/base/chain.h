/*
 * Sending packets in order to a process that may be busy or stopped, without waiting for it and
 * without keeping any back.  A socket holds some 200 KB.  When it is full, the sender makes a new
 * pair, passes one end as the last packet on the old socket, and goes on with the other.  The
 * receiver follows this chain.  So whatever has been sent arrives with no more help from the
 * sender.
 */
#ifndef BASE_CHAIN_H
#define BASE_CHAIN_H

#include "base/message.h"

/* The size of the packet that brings the next socket.  Every other must be larger. */
enum { CHAIN_LINK_SIZE = 1 };

/* The first socket stays open, because packets may come the other way on it. */
struct chain {
	int first, last;
};

/* EAGAIN means that the last socket is full, and that no descriptor could be had for another. */
int chain_send(
    struct chain *chain, const struct iovec *parts, size_t count, const struct passed_fds *passed);
/* Makes socket the last, and closes the one that was, unless it is the first. */
void chain_move(struct chain *chain, int socket);
void chain_close(struct chain *chain);

#endif
