/* How a new scope or spawner tells the caller whether it came up. */
#ifndef PROTO_HELLO_H
#define PROTO_HELLO_H

#include "base/message.h"

/* Hands over the passed descriptors.  Exits if it cannot. */
void hello_send(int channel, struct passed_fds *passed);
/* Sends errno. */
void hello_refuse(int channel);
_Noreturn void hello_fail(int channel);

#endif
