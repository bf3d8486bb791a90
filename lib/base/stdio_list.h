/* glibc exports its chain of open streams and the lock on that, but declares neither. */
#ifndef BASE_STDIO_LIST_H
#define BASE_STDIO_LIST_H

#include <stdio.h>

extern FILE *open_streams __asm__("_IO_list_all");

/* fork takes this lock too, so no thread forks while it is held, and every child finds it free. */
void stdio_list_lock(void) __asm__("_IO_list_lock");
void stdio_list_unlock(void) __asm__("_IO_list_unlock");

#endif
