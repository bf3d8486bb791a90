/* Finding out what this system can enforce, without coming to harm by asking. */
#ifndef SANDBOX_PROBE_H
#define SANDBOX_PROBE_H

/* 0 if a sandbox can be enforced.  Otherwise -1, and with ENOTSUP *missing says why. */
int probe_sandbox(const char **missing);

/* The same for PID namespaces. */
int probe_containment(const char **missing);

#endif
