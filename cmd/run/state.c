#include "run/state.h"

#include <errno.h>

#include "common/clock.h"

void
state_pause(struct run_state *state, bool paused)
{
	if (paused != state->is_paused)
		(paused ? weft_pause : weft_resume)(state->scope);
	state->is_paused = paused;
}

void
state_wind_down(struct run_state *state, weft_cause cause)
{
	if (state->ending == 0)
		state->ending = cause;
}

/* The library itself stops the running jobs, even those that a halt would have let finish. */
void
state_check_deadline(struct run_state *state)
{
	if (state->deadline_ms == NEVER || now_ms() < state->deadline_ms)
		return;
	state->deadline_ms = NEVER;
	state->is_overdue = true;
	if (!state->is_killing)
		state->ending = WEFT_CAUSE_DEADLINE;
}

void
state_stop(struct run_state *state, weft_cause cause)
{
	if (state->is_killing)
		return;
	state->ending = cause;
	state->is_killing = true;
	weft_stop(state->scope);
	state_pause(state, false);
}

static void
check_halt(struct run_state *state)
{
	const struct halt *halt = &state->options->control.halt;
	uint64_t jobs = (halt->on != HALT_ON_FAIL ? state->successes : 0) +
	    (halt->on != HALT_ON_SUCCESS ? state->failures : 0);
	bool is_enough = halt->when != HALT_NEVER && jobs >= halt->count &&
	    (double)jobs * 100 >= (double)state->total * halt->percent;

	if (state->ending != 0)
		return;
	state->needs_total = is_enough && halt->percent > 0 && !state->is_total_final;
	if (!is_enough || state->needs_total)
		return;
	state->goal_reached = halt->on == HALT_ON_SUCCESS || state->failures == 0;
	state->is_halted = true;
	(halt->when == HALT_NOW ? state_stop : state_wind_down)(state, WEFT_CAUSE_SIBLING);
}

void
state_set_total(struct run_state *state, uint64_t jobs, bool is_final)
{
	state->total = jobs;
	state->is_total_final = is_final;
	check_halt(state);
}

/* A missing program halts the run too, since every other job would fail in the same way. */
void
state_count_job(struct run_state *state, struct job *job, const struct template *template)
{
	const weft_outcome *result = &job->result;

	if (state->ending != 0 || ended_with_run(result))
		return;
	state->successes += result->kind == WEFT_COMPLETED;
	state->failures += result->kind != WEFT_COMPLETED;
	job->counts_for_halt = halts_on_failure(&state->options->control.halt) &&
	    went_wrong(result->kind, result->cause);
	check_halt(state);
	if (state->ending == 0 && result->kind == WEFT_NEVER_STARTED &&
	    result->cause == WEFT_CAUSE_SYSTEM &&
	    (result->code == ENOENT || result->code == EACCES) &&
	    template_facts(template)->fixed_program) {
		job->counts_for_halt = state->is_halted = true;
		state_wind_down(state, WEFT_CAUSE_SIBLING);
	}
}
