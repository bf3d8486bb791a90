/* Tells the user about each job that did not complete, and sums up a run that had any. */
#ifndef CMD_ACCOUNT_H
#define CMD_ACCOUNT_H

#include "job/job.h"
#include "options/options.h"

struct account {
	const struct options *options;
	struct template *template;
	uint64_t jobs, unfinished, by_kind[WEFT_NEVER_STARTED + 1];
	uint64_t named[WEFT_NEVER_STARTED + 1], unnamed; /* of the bystanders */
	const char *hint; /* kept for the end, where it cannot scroll away */
};

/* These pass over a job of an earlier run.  A change of -1 takes a count back. */
void account_announce(struct account *account, struct job *job);
void account_count(struct account *account, const struct job *job, int change);
void account_sum_up(const struct account *account);

#endif
