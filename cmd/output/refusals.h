/* --explain: says what the sandbox refused, each thing once, and which options would allow it. */
#ifndef CMD_REFUSALS_H
#define CMD_REFUSALS_H

#include "job/job.h"
#include "options/confine.h"

struct refusal {
	weft_refusal kind;
	unsigned access;
	char *what;
};

/* All zeros is none. */
struct refusals {
	struct refusal *seen;
	size_t count;
	bool overflowed;
};

void refusals_report(struct refusals *refusals, const struct job *job, const weft_event *event);
void refusals_advise(const struct refusals *refusals, const struct confine_options *given);

#endif
