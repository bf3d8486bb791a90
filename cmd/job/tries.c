#include "job/tries.h"

#include <string.h>
#include <sys/param.h>

enum { MOST_DOUBLINGS = 6 };

void
tries_take_outcome(const struct control_options *o, struct job *job, const weft_outcome *outcome)
{
	bool has_run = outcome->kind != WEFT_NEVER_STARTED;

	job->result = *outcome;
	job->result.value = job->result.output = job->result.diagnostics = (weft_bytes){ 0 };
	job->result.trace = NULL;
	if (outcome->cause == WEFT_CAUSE_RETURNED)
		job->result.kind =
		    statuses_accept(&o->ok_statuses, outcome->code) ? WEFT_COMPLETED : WEFT_FAILED;
	job->has_run |= has_run;
	if (!has_run && outcome->diagnostics.size > 0)
		job->explanation = checked(strdup(outcome->diagnostics.data));
}

/* Unlike a resume, a retry also covers a job whose supervisor was killed under it. */
bool
tries_deserves_another(const struct control_options *o, const struct job *job)
{
	const weft_outcome *result = &job->result;

	if (job->tries >= o->tries)
		return false;
	if (result->kind == WEFT_FAILED && o->retry_statuses.is_given)
		return o->retry_statuses.has[result->code];
	return status_of(result->kind, result->cause) == JOB_FAILED ||
	    (result->kind == WEFT_CRASHED && result->cause == WEFT_CAUSE_SCOPE_LOST);
}

int64_t
tries_wait_ms(const struct control_options *o, const struct job *job)
{
	return o->retry_delay_ms << MIN(job->tries - 1, MOST_DOUBLINGS);
}
