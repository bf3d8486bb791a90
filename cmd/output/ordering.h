/* Decides when a job's output may go to the writer, and holds it until then. */
#ifndef CMD_ORDERING_H
#define CMD_ORDERING_H

#include "output/drafts.h"
#include "output/results.h"

struct ordering {
	const struct options *options;
	struct template *template;
	struct results *results; /* gets the output instead, under --results */
	struct drafts *drafts;   /* may get stdout instead, under --output */
	bool in_order;
	bool has_json_between; /* lines of --json go to the same stream as the output */
	struct job_queue jobs; /* in input order, or else with the finished first */
	bool delays;           /* the caller may have finished jobs wait, and then they are in: */
	struct job_queue delayed; /* in the order in which they finished */
	size_t count, item_bytes; /* item_bytes leaves out items that are parked */
	const size_t *unsettled;  /* the jobs that were released and are not yet logged */
	int spool_error;          /* the errno of the first failure to hold output */
	struct text tag, tagged;
};

void ordering_init(struct ordering *ordering, const struct options *options,
    struct template *template, struct results *results, struct drafts *drafts,
    const size_t *unsettled);
void ordering_admit(struct ordering *ordering, struct job *job);
void ordering_show_command(struct ordering *ordering, struct job *job); /* for -v and -t */
/* If the bytes cannot be held, job->unwritten.error says why. */
void ordering_piece(
    struct ordering *ordering, struct job *job, enum std_stream stream, struct span bytes);
void ordering_forget(struct job *job); /* drops the held output of a try that failed */
void ordering_finish(struct ordering *ordering, struct job *job);
/*
 * Returns a finished job whose turn has come, now that all its output is in the writer; or NULL. If
 * its items were parked on disk, it waits until the caller has room for them.
 */
struct job *ordering_release(struct ordering *ordering, bool has_room);
/* Is it a race, in which only the winners' output may be seen? */
bool ordering_is_race(const struct ordering *ordering);

#endif
