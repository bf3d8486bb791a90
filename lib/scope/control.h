/* Orders to a keeper, and the pipes that go with them. */
#ifndef SCOPE_CONTROL_H
#define SCOPE_CONTROL_H

#include "scope/scope.h"

/* Has a worker started for the slot's task.  After a failure the slot is of no more use. */
int order_start(struct scope *scope, struct slot *slot);
void order_signal(struct scope *scope, struct slot *slot, enum order_type type);

/* How the job's stdout (1) or stderr (2) is routed; never WEFT_ROUTE_DEFAULT. */
weft_route order_route(const struct scope *scope, const struct job *job, int fd);

#endif
