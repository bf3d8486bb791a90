/* Tells the user about each job that did not complete, and sums up a run that had any. */
#ifndef CMD_SUMMARY_H
#define CMD_SUMMARY_H

#include "job/job.h"
#include "options/options.h"

struct summary {
	const struct options *options;
	struct template *template;
	uint64_t jobs, unfinished, by_kind[KINDS];
	uint64_t named[KINDS], unnamed; /* of those that ended with the run */
	const char *hint;               /* kept for the end, where it cannot scroll away */
};

/* These pass over a job of an earlier run.  A change of -1 takes a count back. */
void summary_announce(struct summary *summary, struct job *job);
void summary_count(struct summary *summary, const struct job *job, int change);
void summary_print(const struct summary *summary);

#endif
