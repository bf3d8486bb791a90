/* Brings a job log of version 1 up to date. */
#ifndef CMD_UPGRADE_H
#define CMD_UPGRADE_H

/*
 * Replaces the log, which has no torn line, by a converted copy in one step.  Returns that, locked
 * and open for appending, or exits with a message.
 */
int upgrade_log(const char *path, int fd);

#endif
