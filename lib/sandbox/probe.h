/* Finding out what this system can enforce, without coming to harm by asking. */
#ifndef SANDBOX_PROBE_H
#define SANDBOX_PROBE_H

#include <stdbool.h>

/* 0 if a sandbox can be enforced.  Otherwise -1, and with ENOTSUP *missing says why. */
int probe_sandbox(const char **missing);

/* The same for PID namespaces. */
int probe_containment(const char **missing);

/* Whether this process would survive these calls, under any seccomp filter that it may have. */
bool probe_is_harmless(void (*make_calls)(void));

/* What every run needs and this system lacks, or NULL. */
const char *probe_basics(void);

#endif
