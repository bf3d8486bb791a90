/* A new scope or spawner first sends the caller an int, 0 or an errno, and with a 0 descriptors. */
#ifndef PROTO_HELLO_H
#define PROTO_HELLO_H

#include "base/message.h"

enum {
	HELLO_PIDFD,       /* a host that reaps could lose the pid before opening one itself */
	HELLO_LIFELINE,    /* held by the scope and its keepers, so it hangs up when all are gone */
	HELLO_ATTACHMENTS, /* see request.h; values that are files come back the same way */
	HELLO_SHARED,
	HELLO_COUNT
};

/* Closes its own copies, and exits if it cannot send. */
void hello_send(int channel, struct passed_fds *passed);
/* These send errno. */
void hello_refuse(int channel);
_Noreturn void hello_fail(int channel);

/* In the caller, once the channel is readable.  EPIPE if the child died first. */
int hello_receive(int channel, struct passed_fds *hello, size_t count);

#endif
