#include "run/runner.h"

#include <err.h>
#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/clock.h"
#include "output/writer.h"
#include "run/settings.h"

enum { LINGER_NOTICE_MS = 3000, JOBS_AHEAD = 8 };

static void
watch(void *context, const weft_event *event)
{
	struct crew *crew = context;
	struct job *job = event->tag;

	crew->heard = true;
	if (event->type != WEFT_EVENT_LINGERING) {
		relay_piece(crew->relay, job,
		    event->type == WEFT_EVENT_STDOUT ? STREAM_OUT : STREAM_ERR,
		    (struct span){ event->piece.data, event->piece.size });
	} else if (job->linger_notice_ms == 0) {
		job->linger_notice_ms = now_ms() + LINGER_NOTICE_MS;
		TAILQ_INSERT_TAIL(&crew->lingering, job, side_link);
	}
}

/*
 * Jobs that are queued in the library start without a round trip through weft.  That will not do
 * where a start depends on how the last job ended, or on its row being in the log.
 */
static bool
may_queue_ahead(const struct options *o, const struct template *template)
{
	return o->halt.when == HALT_NEVER && o->tries == 1 && o->joblog == NULL && !o->pipe &&
	    !template_facts(template)->uses_slot;
}

void
crew_open(
    struct crew *crew, const struct options *o, struct template *template, struct relay *relay)
{
	int capacity = o->slots + (may_queue_ahead(o, template) ? MAX(o->slots, JOBS_AHEAD) : 0);

	*crew = (struct crew){ .options = o, .template = template, .relay = relay };
	TAILQ_INIT(&crew->lingering);
	TAILQ_INIT(&crew->retrying);
	crew->capacity = (size_t)capacity;
	crew->deadline_ms = o->deadline_ms != UNSET ? now_ms() + o->deadline_ms : NEVER;
	crew->scope = settings_open_scope(o, capacity, watch, crew);
	crew->environment = settings_environment(o);
	if (template_facts(template)->uses_slot)
		crew->slot_taken = allocate((size_t)o->slots + 1);
}

bool
crew_has_room(const struct crew *crew)
{
	return crew->submitted < crew->capacity && TAILQ_EMPTY(&crew->retrying);
}

void
crew_pause(struct crew *crew, bool paused)
{
	if (paused != crew->paused)
		(paused ? weft_pause : weft_resume)(crew->scope);
	crew->paused = paused;
}

void
crew_wind_down(struct crew *crew, weft_cause cause)
{
	if (crew->ending == 0)
		crew->ending = cause;
}

/* The library stops the running jobs, even those that a halt would have let finish. */
void
crew_check_deadline(struct crew *crew)
{
	if (crew->deadline_ms == NEVER || now_ms() < crew->deadline_ms)
		return;
	crew->deadline_ms = NEVER;
	crew->is_overdue = true;
	if (!crew->killing)
		crew->ending = WEFT_CAUSE_DEADLINE;
}

void
crew_stop(struct crew *crew, weft_cause cause)
{
	if (crew->killing)
		return;
	crew->ending = cause;
	crew->killing = true;
	weft_stop(crew->scope);
	crew_pause(crew, false);
}

void
crew_kill(struct crew *crew)
{
	weft_stop(crew->scope);
}

static void
weigh_halt(struct crew *crew, const struct result *result)
{
	const struct halt *halt = &crew->options->halt;
	uint64_t count;

	if (crew->ending != 0 || is_bystander(result))
		return;
	crew->successes += result->kind == WEFT_COMPLETED;
	crew->failures += result->kind != WEFT_COMPLETED;
	count = (halt->on != HALT_ON_FAIL ? crew->successes : 0) +
	    (halt->on != HALT_ON_SUCCESS ? crew->failures : 0);
	if (halt->when == HALT_NEVER || count < halt->count)
		return;
	crew->goal_reached = halt->on == HALT_ON_SUCCESS || crew->failures == 0;
	(halt->when == HALT_NOW ? crew_stop : crew_wind_down)(crew, WEFT_CAUSE_SIBLING);
}

/* Every other job would fail in the same way. */
static bool
program_is_unusable(const struct crew *crew, const struct result *result)
{
	return result->kind == WEFT_NEVER_STARTED && result->cause == WEFT_CAUSE_SYSTEM &&
	    (result->code == ENOENT || result->code == EACCES) &&
	    template_facts(crew->template)->fixed_program;
}

static void
finish(struct crew *crew, struct job *job)
{
	struct result *result = &job->result;

	/* An earlier try did start. */
	if (job->has_run && result->kind == WEFT_NEVER_STARTED && is_bystander(result))
		result->kind =
		    result->cause == WEFT_CAUSE_SCOPE_LOST ? WEFT_CRASHED : WEFT_ABANDONED;
	weigh_halt(crew, result);
	if (program_is_unusable(crew, result))
		crew_wind_down(crew, WEFT_CAUSE_SIBLING);
	if (!is_bystander(result)) {
		crew->done++;
		crew->failed += result->kind != WEFT_COMPLETED;
	}
	job->ended_ms = now_ms();
	text_free(&job->input);
	relay_finish(crew->relay, job);
}

static void
finish_unstarted(struct crew *crew, struct job *job, weft_cause cause, int code)
{
	job->result = (struct result){ .kind = WEFT_NEVER_STARTED, .cause = cause, .code = code };
	finish(crew, job);
}

static void
lose_scope(struct crew *crew)
{
	crew->has_loss = true;
	crew_wind_down(crew, WEFT_CAUSE_SCOPE_LOST);
}

static void
mark_slot(struct crew *crew, const struct job *job, bool taken)
{
	if (crew->slot_taken != NULL)
		crew->slot_taken[job->slot] = taken;
}

static void
submit(struct crew *crew, struct job *job)
{
	weft_spec spec = { .tag = job, .environment = crew->environment };

	for (job->slot = 1; crew->slot_taken != NULL && crew->slot_taken[job->slot];)
		job->slot++;
	spec.argv = job_command(job, crew->template);
	spec.input = (weft_bytes){ job->input.data, job->input.size };
	if (weft_submit(crew->scope, &spec) != -1) {
		crew->submitted++;
		mark_slot(crew, job, true);
		if (++job->tries == crew->options->tries)
			text_free(&job->input);
	} else if (errno == EPIPE) {
		lose_scope(crew);
		finish_unstarted(crew, job, WEFT_CAUSE_SCOPE_LOST, 0);
	} else {
		finish_unstarted(crew, job, WEFT_CAUSE_SYSTEM, errno);
	}
}

void
crew_start(struct crew *crew, struct job *job)
{
	relay_admit(crew->relay, job);
	if (job->kept != NULL)
		relay_finish(crew->relay, job);
	else if (job->refusal != NULL)
		finish_unstarted(crew, job, WEFT_CAUSE_SYSTEM, EINVAL);
	else if (crew->ending != 0)
		finish_unstarted(crew, job, crew->ending, 0);
	else
		submit(crew, job);
}

void
crew_retry(struct crew *crew)
{
	struct job *job;

	while ((job = TAILQ_FIRST(&crew->retrying)) != NULL) {
		TAILQ_REMOVE(&crew->retrying, job, side_link);
		if (crew->ending != 0) {
			/* It has not had all its tries, so a resume must not pass over it. */
			if (!is_bystander(&job->result))
				disown(&job->result, crew->ending);
			finish(crew, job);
			continue;
		}
		relay_forget(job);
		submit(crew, job);
	}
}

/* Slurm and systemd signal every process at once, and may reach a job before weft does. */
static bool
died_of_a_shutdown(const struct result *result)
{
	return result->cause == WEFT_CAUSE_SIGNAL &&
	    (result->code == SIGTERM || result->code == SIGINT || result->code == SIGHUP);
}

/* Says in the run's terms what the library could only call cancelled, or took for finished. */
static void
reinterpret(const struct crew *crew, struct job *job, weft_cause cut_short)
{
	struct result *result = &job->result;

	if (result->kind == WEFT_COMPLETED && cut_short != 0)
		disown(result, cut_short);
	if (result->cause == WEFT_CAUSE_CANCELLED && crew->ending != 0)
		result->cause = crew->ending;
	if (crew->ending == WEFT_CAUSE_CANCELLED && died_of_a_shutdown(result))
		disown(result, crew->ending);
	if (crew->killing && crew->ending == WEFT_CAUSE_SIBLING && relay_is_race(crew->relay)) {
		relay_forget(job);
		if (result->kind != WEFT_NEVER_STARTED)
			disown(result, WEFT_CAUSE_SIBLING);
	}
}

static void
copy_outcome(struct job *job, const weft_outcome *outcome)
{
	bool has_run = outcome->kind != WEFT_NEVER_STARTED;

	job->result = (struct result){ .kind = outcome->kind,
		.cause = outcome->cause,
		.code = outcome->code,
		.started_ns = outcome->started_ns,
		.wall_ns = outcome->wall_ns,
		.cpu_ns = outcome->cpu_ns,
		.peak_bytes = outcome->peak_rss,
		.leftovers = outcome->leftovers };
	job->has_run |= has_run;
	if (!has_run && outcome->diagnostics.size > 0)
		job->explanation = checked(strdup(outcome->diagnostics.data));
}

static bool
deserves_another_try(const struct crew *crew, const struct job *job)
{
	const struct result *result = &job->result;

	return job->tries < crew->options->tries &&
	    (standing_of(result->kind, result->cause) == STANDING_FAILED ||
	        (result->kind == WEFT_CRASHED && result->cause == WEFT_CAUSE_SCOPE_LOST));
}

static void
take_outcome(struct crew *crew, const weft_outcome *outcome)
{
	struct job *job = outcome->tag;

	crew->submitted--;
	mark_slot(crew, job, false);
	copy_outcome(job, outcome);
	crew->has_loss |= outcome->cause == WEFT_CAUSE_SCOPE_LOST;
	crew_check_deadline(crew);
	reinterpret(crew, job, outcome->cut_short);
	if (job->linger_notice_ms != 0 && job->linger_notice_ms != NEVER)
		TAILQ_REMOVE(&crew->lingering, job, side_link);
	job->linger_notice_ms = 0;
	if (deserves_another_try(crew, job))
		TAILQ_INSERT_TAIL(&crew->retrying, job, side_link);
	else
		finish(crew, job);
}

bool
crew_listen(struct crew *crew)
{
	weft_outcome *outcome;
	int status;

	crew->heard = false;
	if ((status = weft_next(crew->scope, &outcome, 0)) == 1) {
		take_outcome(crew, outcome);
		weft_outcome_free(outcome);
	} else if (status == -1 && errno == EPIPE) {
		crew->scope_is_gone = true;
		lose_scope(crew);
	} else if (status == -1 && errno != EAGAIN) {
		err(EXIT_TROUBLE, "cannot follow the jobs");
	}
	return status == 1 || crew->heard;
}

int64_t
crew_report_lingering(struct crew *crew)
{
	struct job *job;

	while ((job = TAILQ_FIRST(&crew->lingering)) != NULL && job->linger_notice_ms <= now_ms()) {
		TAILQ_REMOVE(&crew->lingering, job, side_link);
		job->linger_notice_ms = NEVER;
		outbox_say("%s: has exited; waiting for its background processes%s", job_name(job),
		    crew->options->linger_ms == UNSET ? " (--linger limits this)" : "");
	}
	return job != NULL ? job->linger_notice_ms : NEVER;
}

void
crew_close(struct crew *crew)
{
	weft_close(crew->scope);
	free(crew->environment);
	free(crew->slot_taken);
}
