#include "run/halt.h"

void
halt_count_job(struct halt_count *count, const weft_outcome *result)
{
	if (ended_with_run(result))
		return;
	count->successes += result->kind == WEFT_COMPLETED;
	count->failures += result->kind != WEFT_COMPLETED;
}

bool
halt_is_due(struct halt_count *count, const struct halt *halt)
{
	uint64_t jobs = (halt->on != HALT_ON_FAIL ? count->successes : 0) +
	    (halt->on != HALT_ON_SUCCESS ? count->failures : 0);
	bool is_enough = halt->when != HALT_NEVER && jobs >= halt->count &&
	    (double)jobs * 100 >= (double)count->total * halt->percent;

	count->is_unsure = is_enough && halt->percent > 0 && !count->is_total_final;
	if (!is_enough || count->is_unsure)
		return false;
	count->goal_reached = halt->on == HALT_ON_SUCCESS || count->failures == 0;
	return true;
}
