#include "run/halt.h"

bool
halt_count_job(struct halt_count *count, const struct halt *halt, const struct result *result)
{
	uint64_t jobs;

	if (ended_with_run(result))
		return false;
	count->successes += result->kind == WEFT_COMPLETED;
	count->failures += result->kind != WEFT_COMPLETED;
	jobs = (halt->on != HALT_ON_FAIL ? count->successes : 0) +
	    (halt->on != HALT_ON_SUCCESS ? count->failures : 0);
	if (halt->when == HALT_NEVER || jobs < halt->count)
		return false;
	count->goal_reached = halt->on == HALT_ON_SUCCESS || count->failures == 0;
	return true;
}
