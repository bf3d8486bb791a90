/*
 * The kernel keeps a pipe locked while a task waits in splice or sendfile between it and, say, an
 * idle socket.  A read, write or close on the scope's end then sleeps beyond the reach of signals,
 * O_NONBLOCK or not, and nothing tells beforehand.  So each such call runs against a timer that the
 * slot's keeper polls, and the keeper gets the task off the lock (keeper/unstick.h).
 */
#ifndef SCOPE_PIPES_H
#define SCOPE_PIPES_H

#include "scope/scope.h"

/* These leave errno alone. */
void watchdog_arm(const struct slot *slot);
void watchdog_disarm(const struct slot *slot);

#endif
