/* Tells when the condition of --halt is met. */
#ifndef CMD_HALT_H
#define CMD_HALT_H

#include "job/result.h"
#include "options/control.h"

/* All zeros at the start. */
struct halt_count {
	uint64_t successes, failures;
	uint64_t total; /* the jobs that have been read */
	bool is_total_final;
	bool is_unsure;    /* a percentage has been reached, unless there are more jobs */
	bool goal_reached; /* the halt is the end that was hoped for, and no failure of the run */
};

void halt_count_job(struct halt_count *count, const weft_outcome *result);
bool halt_is_due(struct halt_count *count, const struct halt *halt);

#endif
