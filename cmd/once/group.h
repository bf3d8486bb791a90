/* The job's process group, which has the number of the command's own process. */
#ifndef CMD_GROUP_H
#define CMD_GROUP_H

#include <stdbool.h>
#include <sys/types.h>

/* Sends a signal to the whole group, or only to the command.  Neither need be there any more. */
void group_signal(pid_t command, int signal, bool to_all);
/* Would a shell that had started the command see it as stopped? */
bool group_is_stopped(pid_t command);

#endif
