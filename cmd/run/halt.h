/* Tells when the condition of --halt is met. */
#ifndef CMD_HALT_H
#define CMD_HALT_H

#include "job/result.h"
#include "options/control.h"

/* All zeros at the start. */
struct halt_count {
	uint64_t successes, failures;
	bool goal_reached; /* the halt is the end that was hoped for, and no failure of the run */
};

/* Returns true if the run must halt after this job. */
bool halt_count_job(struct halt_count *count, const struct halt *halt, const struct result *result);

#endif
