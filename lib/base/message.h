/* Bytes and descriptors over a Unix socket.  Neither call is cut short by, or raises, a signal. */
#ifndef BASE_MESSAGE_H
#define BASE_MESSAGE_H

#include <stddef.h>
#include <sys/types.h>

#include "weft.h"

/* A task's own, its three standard ones, and its slot's two pipes. */
enum { PARCEL_MAX = WEFT_MAX_DESCRIPTORS + 5 };

struct parcel {
	size_t count;
	bool is_short; /* the receiver had no room for them all */
	int fds[PARCEL_MAX];
};

/* parcel may be NULL.  The sender's descriptors stay open. */
ssize_t message_send(
    int socket, const void *data, size_t size, const struct parcel *parcel, int flags);
ssize_t message_receive(int socket, void *data, size_t size, struct parcel *parcel, int flags);

void parcel_close(struct parcel *parcel);

static inline void
parcel_add(struct parcel *parcel, int fd)
{
	parcel->fds[parcel->count++] = fd;
}

#endif
