/* Tells the user about each job that did not complete, and sums up a run that had any. */
#ifndef CMD_SUMMARY_H
#define CMD_SUMMARY_H

#include "job/job.h"
#include "options/options.h"

struct summary {
	const struct options *options;
	struct template *template;
	uint64_t jobs, unfinished, by_kind[KINDS];
	uint64_t named[KINDS], unnamed;        /* jobs that ended with the run */
	const char *hint;                      /* kept for the end, where it cannot scroll away */
	struct text last_failure, last_errors; /* of the latest job that counts for a halt */
	uint64_t last_failure_end;             /* the writer's position after that job, or 0 */
};

/* These pass over a job of an earlier run.  A change of -1 takes a count back. */
void summary_announce(struct summary *summary, struct job *job);
void summary_count(struct summary *summary, const struct job *job, int change);
/* A part of summary_announce.  The owner is as for writer_remark. */
void summary_announce_leftovers(const struct job *job, struct unwritten *owner);
/* Says what the log holds for a later run: old failures, and jobs whose output is kept. */
void summary_print_standing(uint64_t failures, uint64_t kept);
void summary_print(const struct summary *summary);
/* Says which job halted the run, and repeats its stderr unless that was printed last. */
void summary_repeat_failure(const struct summary *summary, uint64_t end_of_jobs);

#endif
