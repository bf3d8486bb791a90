/* Frames on their way out to the caller.  They queue here for as long as the caller is busy. */
#ifndef SCOPE_REPLY_H
#define SCOPE_REPLY_H

#include "scope/scope.h"

int relay_init(struct scope *scope);
void relay_flush(struct scope *scope);
/* Whether a task's output should wait for the outbox to drain. */
bool relay_is_backed_up(const struct scope *scope, bool is_live);
/* When output that is not live has waited long enough, or NEVER if none has to. */
int64_t relay_patience(const struct scope *scope);

int relay_frame(struct scope *scope, unsigned type, size_t index, weft_bytes body);

/* These two end the entry, which must not be in a slot. */
void relay_outcome(struct scope *scope, struct entry *entry, const struct summary *summary);
void relay_unstarted(struct scope *scope, struct entry *entry, weft_cause cause, int code);

/* For a job that did not become an entry; error is as in struct job. */
void relay_refusal(struct scope *scope, size_t index, int error);

#endif
