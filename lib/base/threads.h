/* Whether another thread may have held one of libc's locks when this process was forked. */
#ifndef BASE_THREADS_H
#define BASE_THREADS_H

#include <stdbool.h>

void threads_note(void); /* in the caller, before it forks */
bool threads_were_none(void);

#endif
