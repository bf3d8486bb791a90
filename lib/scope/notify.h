/* Of the calls that a shared filter holds up (sandbox/task_filter.h), lets only the keeper's go on.
 */
#ifndef SCOPE_NOTIFY_H
#define SCOPE_NOTIFY_H

#include "base/message.h"
#include "scope/watch.h"

/* Takes over the listener that was passed. */
int notify_begin(struct watch *listener, const struct passed_fds *passed);
int notify_answer(const struct watch *listener, pid_t keeper);

#endif
