/* All the reasons not to start a job now. */
#ifndef CMD_PACE_H
#define CMD_PACE_H

#include "run/runner.h"

struct pace {
	const struct control_options *options;
	struct runner *runner;
	bool is_congested; /* the caller sets it while the reader of the output is behind */

	/* What the jobs that were last turned down wait for, besides the end of another job. */
	int64_t wake_ms;
	bool awaits_token;
	size_t awaited_slots; /* tokens for so many would let the job start; or 0 */

	int slots;
	bool has_bad_slots;
	int64_t next_start_ms;
	int64_t memory_sample_ms;
	int64_t eviction_wait_ends_ms; /* no job starts until then, unless one ends */
	uint64_t done_at_eviction;
};

/* Exits with a message if the system does not tell what the options need. */
void pace_init(struct pace *pace, const struct control_options *options, struct runner *runner);
/* Call these around each round of starts.  The second evicts a job if memory is very short. */
void pace_begin_round(struct pace *pace);
void pace_end_round(struct pace *pace);
/* If it returns true, the job must be started. */
bool pace_admit(struct pace *pace, const struct job *job);

#endif
