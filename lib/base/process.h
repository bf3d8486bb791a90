/* What the supervising processes (spawner, scope, keeper) have in common. */
#ifndef BASE_PROCESS_H
#define BASE_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

int process_pidfd(pid_t pid);
int process_own_pidfd(void);
int process_signal(int pidfd, int signal);

/* Supervisors block every signal and read them from this descriptor, which never blocks. */
int process_signal_fd(void);
/* Empties it.  True if a signal was sent that is meant to end a process. */
bool process_told_to_end(int signal_fd);

/* While O_ASYNC is on, an event on fd sends this signal to its owner (F_SETOWN). */
int process_signal_on_io(int fd, int signal);

/*
 * Asks for a short time slice, with which a process runs first when it wakes (Linux 6.12).  Without
 * one, a supervisor waits for the CPU behind the task that it watches.  Children get the usual
 * slice.  A failure is ignored, but an outer seccomp filter may kill the process for asking.
 */
void process_shorten_slice(void);

#endif
