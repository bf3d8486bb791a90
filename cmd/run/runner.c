/*
 * The runner has each job from its start to its last try.  The ordering has the job all that time
 * too, so every job that is started must reach finish() exactly once, whether it ran or not.
 */
#include "run/runner.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <sys/param.h>

#include "common/clock.h"
#include "job/needs.h"
#include "job/tries.h"
#include "run/feeder.h"
#include "run/settings.h"
#include "run/shutdown.h"

enum { JOBS_AHEAD = 8 };

/*
 * When the disk is full, a job's output is held back until earlier jobs have been printed.  That
 * would be for ever if no job comes before it.  Under -k the first job may itself be waiting to
 * start again, for memory or a token that only the end of the oldest running job will free.
 */
static bool
cannot_wait_for_room(const struct runner *runner, const struct job *job)
{
	const struct ordering *ordering = runner->ordering;

	if (ordering->in_order && job == TAILQ_FIRST(&ordering->jobs))
		return true;
	return job == TAILQ_FIRST(&runner->running) &&
	    (!ordering->in_order ||
	        (!TAILQ_EMPTY(&runner->retrying) &&
	            control_options_are_paced(&runner->options->control)));
}

static void
hold(struct runner *runner, struct job *job, bool held)
{
	if (held == job->awaits_room)
		return;
	weft_hold(runner->state->scope, job->index, held);
	job->awaits_room = held;
	runner->held_count += held ? 1 : (size_t)-1;
}

void
runner_release_held(struct runner *runner)
{
	struct job *job;

	if (runner->held_count > 0)
		TAILQ_FOREACH(job, &runner->running, run_link)
			if (cannot_wait_for_room(runner, job))
				hold(runner, job, false);
}

/* The library calls this from within weft_next, before it gives the job's outcome. */
static void
watch(void *context, const weft_event *event)
{
	struct runner *runner = context;
	struct job *job = event->tag;
	uint64_t emergency_bytes = spool_emergency_bytes();

	runner->saw_event = true;
	if (event->type == WEFT_EVENT_STARTED) {
		ordering_show_command(runner->ordering, job);
	} else if (event->type == WEFT_EVENT_REFUSED) {
		refusals_report(&runner->refusals, job, event);
	} else if (event->type != WEFT_EVENT_LINGERING) {
		ordering_piece(runner->ordering, job,
		    event->type == WEFT_EVENT_STDOUT ? STREAM_OUT : STREAM_ERR,
		    (struct span){ event->piece.data, event->piece.size });
		if (spool_emergency_bytes() > emergency_bytes && !cannot_wait_for_room(runner, job))
			hold(runner, job, true);
	} else if (job->linger_notice_ms == 0) {
		job->linger_notice_ms = now_ms() + LINGER_NOTICE_MS;
		TAILQ_INSERT_TAIL(&runner->lingering, job, side_link);
	}
}

/*
 * A job that is queued in the library starts as soon as a slot is free, without a round trip
 * through weft.  That will not do where a start depends on how the last job ended, on its row being
 * in the log, or on anything else that only weft can decide.
 */
static bool
may_queue_ahead(const struct options *o, const struct template *template)
{
	return o->control.halt.when == HALT_NEVER && o->control.tries == 1 &&
	    o->output.joblog == NULL && !o->input.pipe && !template_facts(template)->uses_slot &&
	    !control_options_are_paced(&o->control);
}

void
runner_open(struct runner *runner, const struct options *o, struct template *template,
    struct run_state *state, struct ordering *ordering)
{
	bool queues_ahead = may_queue_ahead(o, template);
	int capacity =
	    o->control.most_slots + (queues_ahead ? MAX(o->control.slots, JOBS_AHEAD) : 0);

	*runner = (struct runner){
		.options = o, .template = template, .state = state, .ordering = ordering
	};
	TAILQ_INIT(&runner->running);
	TAILQ_INIT(&runner->lingering);
	TAILQ_INIT(&runner->retrying);
	runner->capacity = (size_t)capacity;
	runner->queues_ahead = queues_ahead;
	*state = (struct run_state){ .options = o,
		.deadline_ms =
		    o->control.deadline_ms != UNSET ? now_ms() + o->control.deadline_ms : NEVER };
	state->scope = settings_open_scope(o, capacity, watch, runner);
	spec_maker_init(&runner->specs, o, template);
	if (template_facts(template)->uses_slot)
		runner->slot_taken = allocate((size_t)o->control.most_slots + 1);
}

/* The job has had its last try. */
static void
finish(struct runner *runner, struct job *job)
{
	weft_outcome *result = &job->result;

	/* A job does not count as never started if an earlier try of it ran. */
	if (job->has_run && result->kind == WEFT_NEVER_STARTED && ended_with_run(result))
		result->kind =
		    result->cause == WEFT_CAUSE_SCOPE_LOST ? WEFT_CRASHED : WEFT_ABANDONED;
	state_count_job(runner->state, job, runner->template);
	if (!ended_with_run(result)) {
		runner->done++;
		runner->failed += result->kind != WEFT_COMPLETED;
	}
	text_free(&job->input);
	ordering_finish(runner->ordering, job);
}

static void
finish_unstarted(struct runner *runner, struct job *job, weft_cause cause, int code)
{
	job->result = (weft_outcome){ .kind = WEFT_NEVER_STARTED, .cause = cause, .code = code };
	job->ended_ms = now_ms();
	drafts_end(runner->ordering->drafts, job);
	finish(runner, job);
}

static void
lose_scope(struct runner *runner)
{
	runner->lost_supervisor = true;
	state_wind_down(runner->state, WEFT_CAUSE_SCOPE_LOST);
}

static void
mark_slot(struct runner *runner, const struct job *job, bool taken)
{
	if (runner->slot_taken != NULL)
		runner->slot_taken[job->slot] = taken;
}

static void
take(struct taken *taken, const struct job *job)
{
	taken->slots += job->needs[NEED_SLOTS];
	taken->memory += job->needs[NEED_MEMORY];
}

static void
give_back(struct taken *taken, const struct job *job)
{
	taken->slots -= job->needs[NEED_SLOTS];
	taken->memory -= job->needs[NEED_MEMORY];
}

static void
submit(struct runner *runner, struct job *job)
{
	const struct control_options *o = &runner->options->control;
	ssize_t index;
	weft_spec spec;

	for (job->slot = 1; runner->slot_taken != NULL && runner->slot_taken[job->slot];)
		job->slot++;
	if (job->output_path != NULL)
		drafts_begin(runner->ordering->drafts, job);
	spec = spec_for_job(&runner->specs, job);
	if (job->refusal != NULL) {
		finish_unstarted(runner, job, WEFT_CAUSE_SYSTEM, EINVAL);
	} else if ((index = feeder_submit(runner->state->scope, &spec, job, o->slots)) != -1) {
		job->index = (size_t)index;
		job->submitted_ms = now_ms();
		TAILQ_INSERT_TAIL(&runner->running, job, run_link);
		mark_slot(runner, job, true);
		take(&runner->by_running, job);
		runner->submitted++;
		runner->changes++;
		if (++job->tries == o->tries && o->memfree == 0)
			text_free(&job->input);
	} else if (errno == EPIPE) {
		lose_scope(runner);
		finish_unstarted(runner, job, WEFT_CAUSE_SCOPE_LOST, 0);
	} else {
		finish_unstarted(runner, job, WEFT_CAUSE_SYSTEM, errno);
	}
}

void
runner_start(struct runner *runner, struct job *job)
{
	ordering_admit(runner->ordering, job);
	if (job->kept == NULL && runner->state->ending == 0)
		results_claim(runner->ordering->results, job);
	if (job->kept != NULL)
		ordering_finish(runner->ordering, job);
	else if (job->refusal != NULL)
		finish_unstarted(runner, job, WEFT_CAUSE_SYSTEM, EINVAL);
	else if (runner->state->ending != 0)
		finish_unstarted(runner, job, runner->state->ending, 0);
	else
		submit(runner, job);
}

void
runner_retry(struct runner *runner)
{
	struct job *job = TAILQ_FIRST(&runner->retrying);

	TAILQ_REMOVE(&runner->retrying, job, side_link);
	give_back(&runner->by_retrying, job);
	if (runner->state->ending == 0) {
		ordering_forget(job);
		submit(runner, job);
		return;
	}
	/* It has not had all its tries, so a resume must not pass over it. */
	if (!ended_with_run(&job->result))
		mark_abandoned(&job->result, runner->state->ending);
	finish(runner, job);
}

/* Slurm and systemd signal every process at once, and may reach a job before weft does. */
static bool
died_of_a_shutdown(const weft_outcome *result)
{
	return result->cause == WEFT_CAUSE_SIGNAL &&
	    (result->code == SIGTERM || result->code == SIGINT || result->code == SIGHUP);
}

/*
 * Only the output of a race's winners is printed.  A job that finished too late is logged as
 * finished all the same, with its output kept, so that a resume does not run it again.
 */
static void
lose_race(const struct runner *runner, struct job *job)
{
	if (runner->is_resumable && !is_unfinished(&job->result)) {
		job->unwritten.is_withheld = true;
		return;
	}
	ordering_forget(job);
	if (job->result.kind != WEFT_NEVER_STARTED)
		mark_abandoned(&job->result, WEFT_CAUSE_SIBLING);
}

/*
 * The library knows only one kind of stop.  This puts the reason why the run is ending into the
 * result, and marks a job as unfinished if it only ended because of that.
 */
static void
reinterpret(const struct runner *runner, struct job *job, weft_cause cut_short)
{
	weft_outcome *result = &job->result;

	if (result->kind == WEFT_COMPLETED && cut_short != 0)
		mark_abandoned(result, cut_short);
	if (result->cause == WEFT_CAUSE_CANCELLED && runner->state->ending != 0)
		result->cause = runner->state->ending;
	if (runner->state->ending == WEFT_CAUSE_CANCELLED && died_of_a_shutdown(result))
		mark_abandoned(result, runner->state->ending);
	if (runner->state->is_killing && runner->state->ending == WEFT_CAUSE_SIBLING &&
	    ordering_is_race(runner->ordering))
		lose_race(runner, job);
}

/* An evicted job may have ended by itself before the stop reached it.  Its try then counts. */
static bool
was_evicted(struct job *job)
{
	bool was_stopped = job->is_evicted && ended_with_run(&job->result);

	job->tries += job->is_evicted && !was_stopped;
	job->is_evicted = false;
	return was_stopped;
}

static void
queue_retry(struct runner *runner, struct job *job, int64_t wait_ms)
{
	struct job *later;

	job->retry_ms = now_ms() + wait_ms;
	needs_grow(job, runner->options);
	take(&runner->by_retrying, job);
	TAILQ_FOREACH(later, &runner->retrying, side_link)
		if (later->retry_ms > job->retry_ms) {
			TAILQ_INSERT_BEFORE(later, job, side_link);
			return;
		}
	TAILQ_INSERT_TAIL(&runner->retrying, job, side_link);
}

static void
take_outcome(struct runner *runner, const weft_outcome *outcome)
{
	struct job *job = outcome->tag;

	TAILQ_REMOVE(&runner->running, job, run_link);
	mark_slot(runner, job, false);
	hold(runner, job, false);
	give_back(&runner->by_running, job);
	runner->submitted--;
	runner->changes++;
	tries_take_outcome(&runner->options->control, job, outcome);
	feeder_finish(job);
	runner->lost_supervisor |= outcome->cause == WEFT_CAUSE_SCOPE_LOST;
	state_check_deadline(runner->state);
	reinterpret(runner, job, outcome->cut_short);
	job->ended_ms = now_ms();
	drafts_end(runner->ordering->drafts, job);
	runner->earliest_exit_ms = MAX(runner->earliest_exit_ms,
	    job->ended_ms + MIN(job->result.wall_ns / MILLISECOND, SHUTDOWN_LAST_WAIT_MS));
	if (job->linger_notice_ms != 0 && job->linger_notice_ms != NEVER)
		TAILQ_REMOVE(&runner->lingering, job, side_link);
	job->linger_notice_ms = 0;
	if (was_evicted(job))
		queue_retry(runner, job, 0);
	else if (tries_deserves_another(&runner->options->control, job))
		queue_retry(runner, job, tries_wait_ms(&runner->options->control, job));
	else
		finish(runner, job);
}

bool
runner_listen(struct runner *runner)
{
	weft_outcome *outcome;
	int status;

	runner->saw_event = false;
	if ((status = weft_next(runner->state->scope, &outcome, 0)) == 1) {
		take_outcome(runner, outcome);
		weft_outcome_free(outcome);
	} else if (status == -1 && errno == EPIPE) {
		runner->scope_is_gone = true;
		lose_scope(runner);
	} else if (status == -1 && errno != EAGAIN) {
		err(EXIT_TROUBLE, "cannot follow the jobs");
	}
	return status == 1 || runner->saw_event;
}
