/* Of the calls that a shared latch holds up (sandbox/latch.h), lets only the keeper's go ahead. */
#ifndef SCOPE_NOTIFY_H
#define SCOPE_NOTIFY_H

#include "scope/scope.h"

/* Takes over the listener in the parcel. */
void referee_begin(struct scope *scope, struct slot *slot, const struct parcel *parcel);
void referee_on_call(struct scope *scope, struct port *port);

#endif
