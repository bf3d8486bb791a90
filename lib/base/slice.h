/*
 * Since Linux 6.12 a process with a short time slice runs first when it wakes, and it takes no
 * privilege to ask for one.  Without it, a supervisor waits in line behind the task that it
 * watches.
 */
#ifndef BASE_SLICE_H
#define BASE_SLICE_H

#include <stdbool.h>

/* A seccomp filter may punish the call with death, so under one a child tries it first. */
bool slice_is_safe(void);
/* Does what it can.  Children get the usual slice. */
void slice_shorten(void);

#endif
