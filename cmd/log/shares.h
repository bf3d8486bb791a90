/* The job log of a batch under --slurm: a directory, with an ordinary log for each share. */
#ifndef CMD_SHARES_H
#define CMD_SHARES_H

#include "log/joblog.h"

struct share_log {
	char *path;
	struct share share;
};

struct share_logs {
	struct share_log *at;
	size_t count;
};

bool share_parse(const char *name, struct share *share);     /* false unless it is a share's name */
char *share_path(const char *directory, struct share share); /* to be freed */
/* Did the two come from dividing the items in the same way?  Only then may they run at once. */
bool shares_go_together(struct share a, struct share b);

/* The logs that are there.  None if it is missing or no directory; other errors end weft. */
struct share_logs shares_find(const char *directory);
void shares_free(struct share_logs *logs);
/* What all of them say together.  It exits if one is damaged, or is not of the template's batch. */
struct history *shares_read(
    struct share_logs logs, const struct options *options, struct template *template);

#endif
