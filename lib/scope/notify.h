/* Of the calls that a shared task filter holds up (sandbox/task_filter.h), lets only the keeper's
 * go ahead. */
#ifndef SCOPE_NOTIFY_H
#define SCOPE_NOTIFY_H

#include "scope/scope.h"

/* Takes over the listener in the passed. */
void referee_begin(struct scope *scope, struct slot *slot, const struct passed_fds *passed);
void referee_on_call(struct scope *scope, struct port *port);

#endif
