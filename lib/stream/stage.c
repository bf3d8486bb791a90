/*
 * Runs in the caller, or in a merge's worker.  The first error stands, since later ones are mostly
 * its effects.  A stream that was stopped must end with that error, never as if its input had
 * ended.
 */
#include "stream/stage.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"

int
stage_init(struct stage *stage, const weft_run *settings)
{
	if (settings != NULL && run_check(settings) == -1)
		return -1;
	if (settings != NULL &&
	    (run_count(settings) > 0 || (settings->has_limit && settings->limit < 1)))
		return fail(EINVAL);
	return (stage->run = run_copy_settings(settings)) != NULL ? 0 : -1;
}

int
stage_init_for_functions(struct stage *stage, const weft_run *settings)
{
	if (stage_init(stage, settings) == -1)
		return -1;
	return run_admits_functions(stage->run) ? 0 : fail(EPERM);
}

void
stage_marshal(struct stage *stage, struct marshal *marshal)
{
	if (stage->scope != NULL)
		marshal_refuse(marshal, EBUSY);
	stage->run = marshal_run(marshal, stage->run);
}

size_t
stage_buffer(const struct stage *stage, size_t workers)
{
	if (stage->run->buffer != 0)
		return (size_t)stage->run->buffer;
	return MAX(workers, WEFT_DEFAULT_MAX_BUFFER);
}

int
stage_open(struct stage *stage, const weft_run *run, struct handle_options options)
{
	stage->deadline_at = clock_add(clock_now(), run->deadline);
	return run_check(run) == 0 && (stage->scope = handle_open(run, options)) != NULL ? 0 : -1;
}

void
stage_stop(struct stage *stage)
{
	if (stage->scope != NULL)
		handle_stop(stage->scope, WEFT_CAUSE_CANCELLED);
}

void
stage_halt(struct stage *stage)
{
	handle_close(stage->scope);
	stage->scope = NULL;
}

bool
stage_take(struct stage *stage, weft_outcome *outcome)
{
	return handle_take(stage->scope, outcome, 0) == 1;
}

void
stage_watch(const struct stage *stage, struct wait *wait)
{
	handle_events(stage->scope, wait->events + wait->count);
	wait->count += HANDLE_POLL_COUNT;
	if (handle_is_ready(stage->scope))
		wait->until = 0;
}

void
stage_watch_stop(const struct stage *stage, struct wait *wait)
{
	if (stage->run->signal != NULL)
		wait_for(wait, weft_signal_fd(stage->run->signal));
	wait->until = MIN(wait->until, stage->deadline_at);
}

void
stage_fail(struct stage *stage, int error)
{
	if (stage->error == 0)
		stage->error = error;
}

void
stage_heed_cause(struct stage *stage, weft_cause cause)
{
	if (cause == WEFT_CAUSE_DEADLINE)
		stage_fail(stage, ETIMEDOUT);
	else if (cause == WEFT_CAUSE_CANCELLED || cause == WEFT_CAUSE_SIBLING)
		stage_fail(stage, ECANCELED);
	else if (cause == WEFT_CAUSE_SCOPE_LOST && handle_is_dead(stage->scope))
		stage_fail(stage, EPIPE);
}

void
stage_heed_stop(struct stage *stage)
{
	stage_heed_cause(stage, handle_stop_cause(stage->scope));
	/* The scope may not have noticed yet. */
	if (weft_cancelled(stage->run->signal))
		stage_heed_cause(stage, WEFT_CAUSE_CANCELLED);
	if (stage->deadline_at != NEVER && clock_now() >= stage->deadline_at)
		stage_heed_cause(stage, WEFT_CAUSE_DEADLINE);
	if (handle_is_dead(stage->scope))
		stage_heed_cause(stage, WEFT_CAUSE_SCOPE_LOST);
}

bool
stage_is_fatal(const struct stage *stage, const weft_outcome *outcome)
{
	return stage->run->settings.policy == WEFT_CANCEL_SIBLINGS &&
	    verdict_is_failure((struct verdict){ outcome->kind, outcome->cause, outcome->code });
}

enum step
stage_deliver(struct stage *stage, const struct element *element)
{
	if (stage_is_fatal(stage, &element->outcome)) {
		handle_stop(stage->scope, WEFT_CAUSE_SIBLING);
		stage->is_done = true;
		stage->error = ECANCELED;
	}
	return STEP_ELEMENT;
}

enum step
stage_end(const struct stage *stage)
{
	return stage->error != 0 ? fail(stage->error) : STEP_END;
}
