/* Making a process with a large heap cheap to fork. */
#ifndef BASE_HUGE_H
#define BASE_HUGE_H

/* Moves the process's densely used memory to huge pages, as far as the kernel will. */
void huge_collapse(void);

#endif
