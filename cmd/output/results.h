/* The files of --results: each job's stdout, stderr, number and status. */
#ifndef CMD_RESULTS_H
#define CMD_RESULTS_H

#include "common/hash.h"
#include "job/job.h"
#include "log/claims.h"
#include "options/options.h"

struct results {
	const struct options *options;
	const struct template *template;
	int root;                 /* the directory that the user named, or -1 without --results */
	const char *const *names; /* of the columns, or NULL */
	size_t name_count;
	bool is_by_values;       /* a job's place is made of its values, and of nothing else */
	bool has_owners;         /* a file names the owner of a place if its path does not */
	bool is_resumed;         /* the log has finished jobs */
	struct hash_map claimed; /* the places that this run's jobs have */
	struct claims claims;
	int error; /* the first failure to write */
};

/* Makes the directory, or exits. */
void results_open(struct results *results, const struct options *options,
    const struct template *template, const struct lists *lists);
/* Clears up after a run that was killed. */
void results_start(struct results *results, const struct joblog *log);
/* Chooses the place of a job that is about to start, or refuses the job. */
void results_claim(struct results *results, struct job *job);
/* Call it before the bytes count as received.  A failure is left in job->unwritten.error. */
void results_add(
    struct results *results, struct job *job, enum std_stream stream, struct span bytes);
/* Gives a finished job's files their names.  A job that will run again leaves none. */
void results_settle(struct results *results, struct job *job);

#endif
