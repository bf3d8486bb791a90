/* Turns what a sanitizer reports in a task into a finding; see crash.h. */
#ifndef WORKER_SANITIZER_H
#define WORKER_SANITIZER_H

#include <stdbool.h>

bool sanitizer_is_present(void);
/* How many threads it may run for itself.  It starts them again after a fork. */
int sanitizer_thread_count(void);
/* These two only if one is.  The first is for a scope, whose workers inherit what it sets up. */
void sanitizer_begin_run(void);
void sanitizer_begin_worker(void);

#endif
