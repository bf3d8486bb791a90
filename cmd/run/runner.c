/*
 * Owns the scope, and each job from its start to its last try.  The ordering has the job all that
 * time too, so every job that is started must reach finish() exactly once, whether it ran or not.
 *
 * The library knows of one kind of stop.  Why the run is ending is kept here, and outcomes are put
 * in those terms before anything counts them.
 */
#include "run/runner.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "output/writer.h"
#include "run/feeder.h"
#include "run/settings.h"
#include "run/shutdown.h"

enum { LINGER_NOTICE_MS = 3000, JOBS_AHEAD = 8, LULL_MS = 20, MOST_DOUBLINGS = 6 };

/*
 * Can waiting make no room for this job?  In order, the first may itself be waiting to start again,
 * for memory or a token that only the end of another job will free.
 */
static bool
cannot_wait_for_room(const struct runner *runner, const struct job *job)
{
	const struct ordering *ordering = runner->ordering;

	if (ordering->in_order && job == TAILQ_FIRST(&ordering->jobs))
		return true;
	return job == TAILQ_FIRST(&runner->running) &&
	    (!ordering->in_order ||
	        (runner->retry_count > 0 && control_options_are_paced(&runner->options->control)));
}

static void
hold(struct runner *runner, struct job *job, bool held)
{
	if (held == job->awaits_room)
		return;
	weft_hold(runner->scope, job->index, held);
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

	runner->heard = true;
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
 * Jobs that are queued in the library start without a round trip through weft.  That will not do
 * where a start depends on how the last job ended, or on its row being in the log.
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
    struct ordering *ordering)
{
	int capacity = o->control.most_slots +
	    (may_queue_ahead(o, template) ? MAX(o->control.slots, JOBS_AHEAD) : 0);

	*runner = (struct runner){ .options = o, .template = template, .ordering = ordering };
	runner->recall_ms = NEVER;
	TAILQ_INIT(&runner->running);
	TAILQ_INIT(&runner->lingering);
	TAILQ_INIT(&runner->retrying);
	runner->capacity = (size_t)capacity;
	runner->deadline_ms =
	    o->control.deadline_ms != UNSET ? now_ms() + o->control.deadline_ms : NEVER;
	runner->scope = settings_open_scope(o, capacity, watch, runner);
	spec_maker_init(&runner->specs, o, template);
	if (template_facts(template)->uses_slot)
		runner->slot_taken = allocate((size_t)o->control.most_slots + 1);
}

/* Only a pause keeps the library from starting what is queued there, until that is recalled. */
void
runner_pause(struct runner *runner, bool paused)
{
	paused |= !runner->killing && (runner->recall_ms != NEVER || runner->recalled > 0);
	if (paused != runner->paused)
		(paused ? weft_pause : weft_resume)(runner->scope);
	runner->paused = paused;
}

void
runner_wind_down(struct runner *runner, weft_cause cause)
{
	if (runner->ending == 0)
		runner->ending = cause;
}

/* The library stops the running jobs, even those that a halt would have let finish. */
void
runner_check_deadline(struct runner *runner)
{
	if (runner->deadline_ms == NEVER || now_ms() < runner->deadline_ms)
		return;
	runner->deadline_ms = NEVER;
	runner->is_overdue = true;
	if (!runner->killing)
		runner->ending = WEFT_CAUSE_DEADLINE;
}

void
runner_stop(struct runner *runner, weft_cause cause)
{
	if (runner->killing)
		return;
	runner->ending = cause;
	runner->killing = true;
	weft_stop(runner->scope);
	runner_pause(runner, false);
}

void
runner_kill(struct runner *runner)
{
	weft_stop(runner->scope);
}

static void
check_halt(struct runner *runner)
{
	const struct halt *halt = &runner->options->control.halt;

	if (runner->ending != 0 || !halt_is_due(&runner->halt, halt))
		return;
	runner->is_halted = true;
	(halt->when == HALT_NOW ? runner_stop : runner_wind_down)(runner, WEFT_CAUSE_SIBLING);
}

void
runner_set_total(struct runner *runner, uint64_t jobs, bool is_final)
{
	runner->halt.total = jobs;
	runner->halt.is_total_final = is_final;
	check_halt(runner);
}

/* Every other job would fail in the same way. */
static bool
program_is_unusable(const struct runner *runner, const weft_outcome *result)
{
	return result->kind == WEFT_NEVER_STARTED && result->cause == WEFT_CAUSE_SYSTEM &&
	    (result->code == ENOENT || result->code == EACCES) &&
	    template_facts(runner->template)->fixed_program;
}

/* The job has had its last try. */
static void
finish(struct runner *runner, struct job *job)
{
	weft_outcome *result = &job->result;

	/* An earlier try did start. */
	if (job->has_run && result->kind == WEFT_NEVER_STARTED && ended_with_run(result))
		result->kind =
		    result->cause == WEFT_CAUSE_SCOPE_LOST ? WEFT_CRASHED : WEFT_ABANDONED;
	if (runner->ending == 0) {
		halt_count_job(&runner->halt, result);
		job->counts_for_halt = halts_on_failure(&runner->options->control.halt) &&
		    went_wrong(result->kind, result->cause);
	}
	check_halt(runner);
	if (runner->ending == 0 && program_is_unusable(runner, result)) {
		job->counts_for_halt = runner->is_halted = true;
		runner_wind_down(runner, WEFT_CAUSE_SIBLING);
	}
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
	runner->has_loss = true;
	runner_wind_down(runner, WEFT_CAUSE_SCOPE_LOST);
}

static void
mark_slot(struct runner *runner, const struct job *job, bool taken)
{
	if (runner->slot_taken != NULL)
		runner->slot_taken[job->slot] = taken;
}

/* The library starts jobs in order as slots come free, so weft can tell which are running. */
static void
note_submitted(struct runner *runner, struct job *job)
{
	bool has_slot = runner->submitted++ < (size_t)runner->options->control.most_slots;

	TAILQ_INSERT_TAIL(&runner->running, job, run_link);
	mark_slot(runner, job, true);
	runner->changes++;
	job->started_ms = has_slot ? now_ms() : 0;
	if (!has_slot && runner->first_queued == NULL)
		runner->first_queued = job;
}

static void
note_ended(struct runner *runner, struct job *job)
{
	struct job *next = runner->first_queued;

	if (next != NULL && (next == job || job->started_ms != 0)) {
		next->started_ms = now_ms();
		runner->first_queued = TAILQ_NEXT(next, run_link);
	}
	if (runner->recall_ms != NEVER)
		runner->recall_ms = now_ms() + LULL_MS;
	TAILQ_REMOVE(&runner->running, job, run_link);
	mark_slot(runner, job, false);
	hold(runner, job, false);
	runner->submitted--;
	runner->recalled -= runner->recalled > 0 && job->started_ms == 0;
	runner->changes++;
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
	} else if ((index = feeder_submit(runner->scope, &spec, job, o->slots)) != -1) {
		job->index = (size_t)index;
		note_submitted(runner, job);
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
	if (job->kept == NULL && runner->ending == 0)
		results_claim(runner->ordering->results, job);
	if (job->kept != NULL)
		ordering_finish(runner->ordering, job);
	else if (job->refusal != NULL)
		finish_unstarted(runner, job, WEFT_CAUSE_SYSTEM, EINVAL);
	else if (runner->ending != 0)
		finish_unstarted(runner, job, runner->ending, 0);
	else
		submit(runner, job);
}

void
runner_retry(struct runner *runner)
{
	struct job *job = TAILQ_FIRST(&runner->retrying);

	TAILQ_REMOVE(&runner->retrying, job, side_link);
	runner->retry_count--;
	if (runner->ending == 0) {
		ordering_forget(job);
		submit(runner, job);
		return;
	}
	/* It has not had all its tries, so a resume must not pass over it. */
	if (!ended_with_run(&job->result))
		mark_abandoned(&job->result, runner->ending);
	finish(runner, job);
}

/* Slurm and systemd signal every process at once, and may reach a job before weft does. */
static bool
died_of_a_shutdown(const weft_outcome *result)
{
	return result->cause == WEFT_CAUSE_SIGNAL &&
	    (result->code == SIGTERM || result->code == SIGINT || result->code == SIGHUP);
}

/* Only the winners are seen.  A job that finished too late must still not be run again. */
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

/* Says in the run's terms what the library could only call cancelled, or took for finished. */
static void
reinterpret(const struct runner *runner, struct job *job, weft_cause cut_short)
{
	weft_outcome *result = &job->result;

	if (result->kind == WEFT_COMPLETED && cut_short != 0)
		mark_abandoned(result, cut_short);
	if (result->cause == WEFT_CAUSE_CANCELLED && runner->ending != 0)
		result->cause = runner->ending;
	if (runner->ending == WEFT_CAUSE_CANCELLED && died_of_a_shutdown(result))
		mark_abandoned(result, runner->ending);
	if (runner->killing && runner->ending == WEFT_CAUSE_SIBLING &&
	    ordering_is_race(runner->ordering))
		lose_race(runner, job);
}

static void
copy_outcome(struct job *job, const weft_outcome *outcome)
{
	bool has_run = outcome->kind != WEFT_NEVER_STARTED;

	job->result = *outcome;
	job->result.value = job->result.output = job->result.diagnostics = (weft_bytes){ 0 };
	job->result.trace = NULL;
	job->has_run |= has_run;
	if (!has_run && outcome->diagnostics.size > 0)
		job->explanation = checked(strdup(outcome->diagnostics.data));
}

/* Unlike a resume, a retry also covers a job whose supervisor was killed under it. */
static bool
deserves_another_try(const struct runner *runner, const struct job *job)
{
	const weft_outcome *result = &job->result;

	return job->tries < runner->options->control.tries &&
	    (status_of(result->kind, result->cause) == JOB_FAILED ||
	        (result->kind == WEFT_CRASHED && result->cause == WEFT_CAUSE_SCOPE_LOST));
}

/* It may have ended by itself before the stop reached it. */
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
	runner->retry_count++;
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

	note_ended(runner, job);
	copy_outcome(job, outcome);
	feeder_finish(job);
	runner->has_loss |= outcome->cause == WEFT_CAUSE_SCOPE_LOST;
	runner_check_deadline(runner);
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
	else if (deserves_another_try(runner, job))
		queue_retry(runner, job,
		    runner->options->control.retry_delay_ms << MIN(job->tries - 1, MOST_DOUBLINGS));
	else
		finish(runner, job);
}

bool
runner_listen(struct runner *runner)
{
	weft_outcome *outcome;
	int status;

	runner->heard = false;
	if ((status = weft_next(runner->scope, &outcome, 0)) == 1) {
		take_outcome(runner, outcome);
		weft_outcome_free(outcome);
	} else if (status == -1 && errno == EPIPE) {
		runner->scope_is_gone = true;
		lose_scope(runner);
	} else if (status == -1 && errno != EAGAIN) {
		err(EXIT_TROUBLE, "cannot follow the jobs");
	}
	return status == 1 || runner->heard;
}

int64_t
runner_report_lingering(struct runner *runner)
{
	struct job *job;

	while (
	    (job = TAILQ_FIRST(&runner->lingering)) != NULL && job->linger_notice_ms <= now_ms()) {
		TAILQ_REMOVE(&runner->lingering, job, side_link);
		job->linger_notice_ms = NEVER;
		writer_say("%s: has exited; waiting for its background processes%s", job_name(job),
		    runner->options->control.linger_ms == UNSET ? " (--linger limits this)" : "");
	}
	return job != NULL ? job->linger_notice_ms : NEVER;
}

/* One at a time, and never the job whose output is being printed in its turn. */
static struct job *
job_to_evict(const struct runner *runner)
{
	const struct ordering *ordering = runner->ordering;
	struct job *job, *youngest = NULL;

	TAILQ_FOREACH(job, &runner->running, run_link) {
		if (job->is_evicted)
			return NULL;
		if (!ordering->in_order || job != TAILQ_FIRST(&ordering->jobs))
			youngest = job;
	}
	return youngest;
}

/* With its try taken back, none of its output goes out even if its turn comes meanwhile. */
bool
runner_evict(struct runner *runner)
{
	struct job *job = runner->killing ? NULL : job_to_evict(runner);

	if (job == NULL || weft_abandon(runner->scope, job->index) == -1)
		return false;
	job->is_evicted = true;
	job->tries--;
	writer_say("%s: stopped for lack of memory; it will start again", job_name(job));
	return true;
}

void
runner_report_running(const struct runner *runner)
{
	const struct job *job;
	size_t count = 0;

	TAILQ_FOREACH(job, &runner->running, run_link)
		if (job->started_ms != 0) {
			writer_say("%s: running for %.1fs", job_name(job),
			    (double)(now_ms() - job->started_ms) / 1000);
			count++;
		}
	TAILQ_FOREACH(job, &runner->retrying, side_link)
		writer_say("%s: waiting for try %d", job_name(job), job->tries + 1);
	writer_say("%zu running, %" PRIu64 " done, %" PRIu64 " of them failed", count, runner->done,
	    runner->failed);
}

void
runner_drain(struct runner *runner)
{
	if (runner->ending != 0)
		return;
	runner_wind_down(runner, WEFT_CAUSE_CANCELLED);
	if (runner->first_queued != NULL) {
		runner->recall_ms = now_ms() + LULL_MS;
		runner_pause(runner, true);
	}
	writer_say("starting no more jobs; those that are running may finish");
}

/* The library starts jobs in order, so those that it still has queued are the last. */
static void
abandon_queued(struct runner *runner)
{
	weft_counters counters = { 0 };
	size_t left = runner->submitted;
	struct job *job;

	weft_read_counters(runner->scope, &counters);
	TAILQ_FOREACH(job, &runner->running, run_link)
		if (left-- <= counters.queued) {
			weft_abandon(runner->scope, job->index);
			job->started_ms = 0;
			runner->recalled++;
		} else if (job->started_ms == 0) {
			job->started_ms = now_ms();
		}
	runner->first_queued = NULL;
}

/* A job whose outcome is on its way counts as queued too, so this waits for a lull in the news. */
int64_t
runner_recall(struct runner *runner)
{
	if (runner->recall_ms == NEVER || now_ms() < runner->recall_ms)
		return runner->recall_ms;
	abandon_queued(runner);
	return runner->recall_ms = NEVER;
}
