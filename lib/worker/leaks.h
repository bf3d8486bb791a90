/* Has LeakSanitizer look for what a task has leaked.  In a program without it, all is idle. */
#ifndef WORKER_LEAKS_H
#define WORKER_LEAKS_H

#include "proto/packed.h"
#include "proto/settings.h"

/* In a scope, before its first keeper; in a worker, before its first task, whose spec this is. */
void leaks_begin_run(const struct settings *settings);
void leaks_begin_worker(const struct settings *settings, const struct packed *packed);
/* When a function has returned.  A leak becomes a finding; see crash.h. */
void leaks_check(void);
/* For when the sanitizer gives up.  If it was in leaks_check, that returns instead of this. */
void leaks_leave_check(void);

#endif
