/* Rewrites a job log: in the current version, and with another signature. */
#ifndef CMD_UPGRADE_H
#define CMD_UPGRADE_H

#include "log/history.h"

/* All zeros is none. */
struct upgrade {
	struct text log;    /* all of the new one */
	uint64_t old_bytes; /* the size of the old one, without a torn last line */
};

/*
 * Converts the log in memory, where a damaged row stays damaged.  has_groups tells that the run
 * is under -X, which an old header does not.  Returns -1 with errno if the log cannot be read.
 */
int upgrade_convert(struct upgrade *upgrade, int fd, const struct history *old,
    const char *signature, bool has_groups);
/*
 * Replaces the log by the converted one in one step.  Returns that, locked and open for appending,
 * or exits with a message.
 */
int upgrade_install(const struct upgrade *upgrade, const char *path, int fd);

#endif
