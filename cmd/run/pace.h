/* All the reasons not to start a job now. */
#ifndef CMD_PACE_H
#define CMD_PACE_H

#include "run/runner.h"

struct pace {
	const struct control_options *options;
	struct runner *runner;
	bool is_congested; /* the reader is behind; for the caller to set */

	/* What the last refusals wait for, besides the end of a job. */
	int64_t wake_ms;
	bool awaits_token;

	int slots;
	bool has_bad_slots;
	int64_t next_start_ms;
	int64_t memory_sample_ms;
	int64_t eviction_wait_ends_ms; /* after an eviction, unless a job ends first */
	uint64_t done_at_eviction;
};

/* Exits with a message if the system does not tell what the options need. */
void pace_init(struct pace *pace, const struct control_options *options, struct runner *runner);
/* Each round of starts lies between these.  The end evicts a job if memory is critically short. */
void pace_begin_round(struct pace *pace);
void pace_end_round(struct pace *pace);
/* If it returns true, the job must be started. */
bool pace_admit(struct pace *pace, const struct job *job);

#endif
