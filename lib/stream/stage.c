#include "stream/stage.h"

#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "sandbox/policy.h"
#include "scope/scheduler.h"

int
crew_init(struct crew *crew, const weft_run *settings)
{
	if (settings != NULL && run_check(settings) == -1)
		return -1;
	if (settings != NULL &&
	    (run_count(settings) > 0 || (settings->has_limit && settings->limit < 1)))
		return fail(EINVAL);
	return (crew->run = run_copy_settings(settings)) != NULL ? 0 : -1;
}

int
crew_init_for_functions(struct crew *crew, const weft_run *settings)
{
	if (crew_init(crew, settings) == -1)
		return -1;
	return sandbox_admits_functions(crew->run) ? 0 : fail(EPERM);
}

void
crew_travel(struct crew *crew, struct recipe *recipe)
{
	if (crew->scope != NULL)
		recipe_refuse(recipe, EBUSY);
	crew->run = recipe_run(recipe, crew->run);
}

size_t
crew_buffer(const struct crew *crew, size_t workers)
{
	if (crew->run->buffer != 0)
		return (size_t)crew->run->buffer;
	return MAX(workers, WEFT_DEFAULT_MAX_BUFFER);
}

int
crew_open(struct crew *crew, const weft_run *run, struct manner manner)
{
	crew->deadline_at = clock_add(clock_now(), run->deadline);
	return run_check(run) == 0 && (crew->scope = handle_open(run, manner)) != NULL ? 0 : -1;
}

void
crew_stop(struct crew *crew)
{
	if (crew->scope != NULL && crew->scope->owner == getpid())
		link_stop(&crew->scope->link, WEFT_CAUSE_CANCELLED);
}

void
crew_halt(struct crew *crew)
{
	weft_close(crew->scope);
	crew->scope = NULL;
}

bool
crew_take(struct crew *crew, weft_outcome *outcome)
{
	return handle_take(crew->scope, outcome, 0) == 1;
}

void
crew_watch(const struct crew *crew, struct wait *wait)
{
	link_events(&crew->scope->link, wait->events + wait->count);
	wait->count += LINK_POLL_COUNT;
	if (handle_is_ready(crew->scope))
		wait->until = 0;
}

void
crew_watch_stop(const struct crew *crew, struct wait *wait)
{
	if (crew->run->signal != NULL)
		wait_for(wait, weft_signal_fd(crew->run->signal));
	wait->until = MIN(wait->until, crew->deadline_at);
}

void
crew_fail(struct crew *crew, int error)
{
	if (crew->error == 0)
		crew->error = error;
}

void
crew_heed_cause(struct crew *crew, weft_cause cause)
{
	if (cause == WEFT_CAUSE_DEADLINE)
		crew_fail(crew, ETIMEDOUT);
	else if (cause == WEFT_CAUSE_CANCELLED || cause == WEFT_CAUSE_SIBLING)
		crew_fail(crew, ECANCELED);
	else if (cause == WEFT_CAUSE_SCOPE_LOST && crew->scope->link.is_silent)
		crew_fail(crew, EPIPE);
}

void
crew_heed_stop(struct crew *crew)
{
	crew_heed_cause(crew, handle_stop_cause(crew->scope));
	/* The scope may not have noticed yet. */
	if (weft_cancelled(crew->run->signal))
		crew_heed_cause(crew, WEFT_CAUSE_CANCELLED);
	if (crew->deadline_at != NEVER && clock_now() >= crew->deadline_at)
		crew_heed_cause(crew, WEFT_CAUSE_DEADLINE);
	if (crew->scope->link.is_silent)
		crew_heed_cause(crew, WEFT_CAUSE_SCOPE_LOST);
}

bool
crew_is_fatal(const struct crew *crew, const weft_outcome *outcome)
{
	return crew->run->settings.policy == WEFT_CANCEL_SIBLINGS &&
	    verdict_is_failure((struct verdict){ outcome->kind, outcome->cause, outcome->code });
}

enum step
crew_deliver(struct crew *crew, const struct element *element)
{
	if (crew_is_fatal(crew, &element->outcome)) {
		link_stop(&crew->scope->link, WEFT_CAUSE_SIBLING);
		crew->is_done = true;
		crew->error = ECANCELED;
	}
	return STEP_ELEMENT;
}

enum step
crew_end(const struct crew *crew)
{
	return crew->error != 0 ? fail(crew->error) : STEP_END;
}
