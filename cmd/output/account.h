/* Tells the user about each job that did not complete, and sums up a run that had any. */
#ifndef CMD_ACCOUNT_H
#define CMD_ACCOUNT_H

#include "job.h"
#include "options.h"

struct account {
	const struct options *options;
	struct template *template;
	uint64_t jobs, by_kind[WEFT_NEVER_STARTED + 1];
	uint64_t named[WEFT_NEVER_STARTED + 1], unnamed; /* of the bystanders */
	const char *hint; /* kept for the end, where it cannot scroll away */
};

/* Did a job end only because the run did? */
bool is_bystander(const struct result *result);

void account_announce(struct account *account, const struct job *job);
void account_count(struct account *account, const struct job *job);
void account_sum_up(const struct account *account);

#endif
