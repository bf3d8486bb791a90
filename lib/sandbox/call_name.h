#ifndef SANDBOX_CALL_NAME_H
#define SANDBOX_CALL_NAME_H

#include <stddef.h>
#include <stdint.h>

/* Such as "ptrace", or "system call 999".  An architecture of 0 is this one.  Returns room. */
char *call_name(uint32_t architecture, int number, char *room, size_t size);

#endif
