/* Bytes and descriptors over a Unix socket.  Neither call is cut short by, or raises, a signal. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include <stddef.h>
#include <sys/types.h>
#include <sys/uio.h>

#include "weft.h"

/* A task's own, its three standard ones, and its slot's two ends for specs and records. */
enum { PASSED_FDS_MAX = WEFT_MAX_DESCRIPTORS + 5 };

struct passed_fds {
	size_t count;
	bool is_short; /* the receiver had no room for them all */
	int fds[PASSED_FDS_MAX];
};

/* passed may be NULL.  The sender's descriptors stay open. */
ssize_t message_send(
    int socket, const void *data, size_t size, const struct passed_fds *passed, int flags);
ssize_t message_send_parts(int socket, const struct iovec *parts, size_t count,
    const struct passed_fds *passed, int flags);
ssize_t message_receive(int socket, void *data, size_t size, struct passed_fds *passed, int flags);

void passed_fds_close(struct passed_fds *passed);

static inline void
passed_fds_add(struct passed_fds *passed, int fd)
{
	passed->fds[passed->count++] = fd;
}

#endif
