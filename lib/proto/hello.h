/* How a new scope or spawner tells the caller whether it came up. */
#ifndef PROTO_HELLO_H
#define PROTO_HELLO_H

#include "base/message.h"

/* Hands over the parcel's descriptors.  Exits if it cannot. */
void birth_announce(int channel, struct parcel *parcel);
/* Sends errno. */
void birth_refuse(int channel);
_Noreturn void birth_fail(int channel);

#endif
