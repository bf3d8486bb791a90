/*
 * One task's turn in a kept worker (kept.h), from its beginning to its outcome.  The worker's pipes
 * are left unread between turns, so that what is in them goes to the task that comes next, or to
 * the direct call that wrote it.
 */
#ifndef SCOPE_TURN_H
#define SCOPE_TURN_H

#include "scope/slot.h"

/* These two are for a slot that is between tasks. */
void turn_begin(struct slot *slot, struct entry *entry);
void turn_leave_unread(struct slot *slot, struct watch *end);

/* After records have been read.  It does nothing in a slot without a kept worker. */
void turn_end_if_returned(struct slot *slot);
/* For REPORT_NEW_FILE and REPORT_COLLECTED. */
void turn_on_new_file(struct slot *slot, const struct passed_fds *passed);
void turn_on_collected(struct slot *slot, const struct report *report, int file);

#endif
