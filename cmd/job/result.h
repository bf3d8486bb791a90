/* What weft makes of the library's outcome of a job. */
#ifndef CMD_RESULT_H
#define CMD_RESULT_H

#include <weft.h>

enum { KINDS = WEFT_NEVER_STARTED + 1 }; /* for an array by kind */

enum job_status {
	JOB_COMPLETED,
	JOB_FAILED,    /* only --resume-failed runs it again */
	JOB_UNFINISHED /* it was not at fault, so --resume runs it again */
};

static inline enum job_status
status_of(weft_kind kind, weft_cause cause)
{
	if (kind == WEFT_COMPLETED)
		return JOB_COMPLETED;
	if (kind == WEFT_FAILED || cause == WEFT_CAUSE_SIGNAL || cause == WEFT_CAUSE_TIMEOUT ||
	    cause == WEFT_CAUSE_QUOTA || cause == WEFT_CAUSE_SANDBOX)
		return JOB_FAILED;
	return JOB_UNFINISHED;
}

static inline bool
is_unfinished(const weft_outcome *result)
{
	return status_of(result->kind, result->cause) == JOB_UNFINISHED;
}

/* Did it go wrong by itself?  That includes a job that could not be started. */
static inline bool
went_wrong(weft_kind kind, weft_cause cause)
{
	return status_of(kind, cause) == JOB_FAILED || cause == WEFT_CAUSE_SYSTEM;
}

/* Did a job end only because the run did? */
static inline bool
ended_with_run(const weft_outcome *result)
{
	return result->cause == WEFT_CAUSE_DEADLINE || result->cause == WEFT_CAUSE_CANCELLED ||
	    result->cause == WEFT_CAUSE_SIBLING || result->cause == WEFT_CAUSE_SCOPE_LOST;
}

/* Records the job as stopped by weft, whatever its exit status was. */
static inline void
mark_abandoned(weft_outcome *result, weft_cause cause)
{
	result->kind = WEFT_ABANDONED;
	result->cause = cause;
	result->code = 0;
}

#endif
