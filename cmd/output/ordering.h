/* Decides when a job's output may go to the outbox, and holds it until then. */
#ifndef CMD_RELAY_H
#define CMD_RELAY_H

#include "job/job.h"
#include "options/options.h"

struct relay {
	const struct options *options;
	bool in_order;
	struct job_queue jobs; /* in input order, or else with the finished first */
	size_t count, weight;  /* of those, and of their items that are in memory */
	int spool_error;       /* the first time that output could not be held */
	struct text tag, tagged;
};

void relay_init(struct relay *relay, const struct options *options);
void relay_admit(struct relay *relay, struct job *job);
/* If the bytes cannot be held, the job's shortfall says why. */
void relay_piece(struct relay *relay, struct job *job, enum stream stream, struct span bytes);
void relay_forget(struct job *job); /* drops what it holds of a try that failed */
void relay_finish(struct relay *relay, struct job *job);
/*
 * A finished job whose turn has come, now that all its output is in the outbox; or NULL.  One whose
 * items were parked waits on until the caller has room for them.
 */
struct job *relay_release(struct relay *relay, bool has_room);
/* Is it a race, in which only the winners' output may be seen? */
bool relay_is_race(const struct relay *relay);
void relay_free(struct relay *relay);

#endif
