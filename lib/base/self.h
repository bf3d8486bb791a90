/* A getpid for calls that are made so often that the system call would be most of their cost. */
#ifndef BASE_SELF_H
#define BASE_SELF_H

#include <sys/types.h>

/*
 * The caller keeps the count, which starts at 0.  The first few calls ask the kernel, so that a
 * short task does not pay for setting up.  Not for a child of vfork, which would get its parent's.
 */
pid_t self_id(unsigned *calls);

#endif
