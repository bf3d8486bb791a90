/*
 * When to try again after a start has failed for want of processes or memory.  A task that ends
 * makes room by itself; this is for a shortage that others have caused.  No system calls.
 */
#ifndef SCOPE_BACKOFF_H
#define SCOPE_BACKOFF_H

#include "scope/scheduler.h"

/* All zeros is no shortage. */
struct backoff {
	int64_t since, last; /* failures with no task run between them */
	int64_t retry_at;
	bool holds_all; /* nothing is running, and nothing starts until the retry */
};

/* Notes a failure.  Returns whether the shortage has outlasted all patience. */
bool backoff_note(struct backoff *backoff, int64_t now, bool is_alone);
void backoff_end(struct backoff *backoff); /* a task has run */

/* Whether tasks may start now.  When a retry is due, it raises the scheduler's ceiling. */
bool backoff_allows(struct backoff *backoff, struct scheduler *scheduler, int64_t now);
int64_t backoff_wake_time(const struct backoff *backoff, const struct scheduler *scheduler);

#endif
