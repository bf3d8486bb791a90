/* Making a process with a large heap cheap to fork. */
#ifndef BASE_HUGE_H
#define BASE_HUGE_H

/*
 * Moves the process's densely used memory to huge pages, as far as the kernel will.  That can take
 * seconds, so it stops early if the socket hangs up.
 */
void huge_collapse(int socket);

#endif
