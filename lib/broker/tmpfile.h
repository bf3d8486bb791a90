/*
 * tmpfile(3) ignores TMPDIR, and first asks for a file without a name in /tmp.  Where a task has a
 * private directory, the broker gives it one from there instead.
 */
#ifndef BROKER_TMPFILE_H
#define BROKER_TMPFILE_H

#include "broker/call.h"

/* For HELD_OPEN. */
bool tmpfile_is_wanted(const struct call *call);
/* Returns the number under which the task now has the file, or -1. */
int tmpfile_give(const struct call *call, int directory);

#endif
