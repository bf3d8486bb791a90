#include "run/report.h"

#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "common/clock.h"
#include "output/writer.h"

void
report_lingering_job(const struct job *job, const struct options *o)
{
	writer_say("%s: has exited; waiting for its background processes%s", job_name(job),
	    o->control.linger_ms == UNSET ? " (--linger limits this)" : "");
}

int64_t
report_lingering(struct runner *runner)
{
	struct job *job;

	while (
	    (job = TAILQ_FIRST(&runner->lingering)) != NULL && job->linger_notice_ms <= now_ms()) {
		TAILQ_REMOVE(&runner->lingering, job, side_link);
		job->linger_notice_ms = NEVER;
		report_lingering_job(job, runner->options);
	}
	return job != NULL ? job->linger_notice_ms : NEVER;
}

void
report_running(const struct runner *runner)
{
	const struct job *job;
	int64_t started_ns;
	size_t count = 0;

	TAILQ_FOREACH(job, &runner->running, run_link)
		if (weft_running(runner->state->scope, job->index, &started_ns) == 1) {
			writer_say("%s: running for %.1fs", job_name(job),
			    (double)(clock_now() - started_ns) / SECOND);
			count++;
		}
	TAILQ_FOREACH(job, &runner->retrying, side_link)
		writer_say("%s: waiting for try %d", job_name(job), job->tries + 1);
	writer_say("%zu running, %" PRIu64 " done, %" PRIu64 " of them failed", count, runner->done,
	    runner->failed);
}

/* Of the jobs that the library has, the oldest are running, as many as have room. */
static uint64_t
running_count(const struct runner *runner)
{
	uint64_t slots = (uint64_t)runner->options->control.most_slots, taken = 0, count = 0;
	const struct job *job;

	if (runner->by_running.slots == runner->submitted)
		return MIN(runner->submitted, slots);
	TAILQ_FOREACH(job, &runner->running, run_link) {
		if ((taken += job->needs[NEED_SLOTS]) > slots && count > 0)
			break;
		count++;
	}
	return count;
}

static struct progress
progress_of(const struct batch *b)
{
	return (struct progress){ .done = b->runner.done,
		.failed = b->runner.failed,
		.running = running_count(&b->runner),
		.total = b->jobs_made,
		.part =
		    is_final(b->supply) && !b->maker.unread ? 1 : lists_progress(b->maker.lists) };
}

int64_t
report_progress(struct batch *b)
{
	struct progress progress = progress_of(b);
	uint64_t changes = b->runner.changes + b->runner.done + b->jobs_made + is_final(b->supply);

	bar_update(&b->bar, progress);
	return earlier(live_update(&b->live, changes, progress, &b->runner.running), b->bar.due_ms);
}

static bool
had_trouble(const struct batch *b)
{
	return b->summary.by_kind[WEFT_COMPLETED] < b->summary.jobs || b->maker.unread ||
	    b->maker.old_failures > 0 || b->log.position.kept_rows > 0;
}

void
report_end(struct batch *b)
{
	uint64_t end_of_jobs = writer_queued();

	b->is_summed_up = true;
	if (writer_reader_has_left()) {
		writer_hide_status();
		return;
	}
	bar_finish(&b->bar, progress_of(b));
	if (b->maker.unread)
		writer_say("the input was not read to its end");
	if (b->options->slurm.role != SLURM_NODE)
		summary_print_standing(b->maker.old_failures, b->log.position.kept_rows);
	if (b->interrupt != 0 || (had_trouble(b) && b->summary.jobs > 0))
		summary_print(&b->summary);
	if (b->options->confine.explain)
		refusals_advise(&b->runner.refusals, &b->options->confine);
	if (b->state.is_halted)
		summary_repeat_failure(&b->summary, end_of_jobs);
}

/* A halt on success is no success if the result could not be written. */
static bool
reached_goal(const struct batch *b)
{
	return b->state.goal_reached && writer_mode() != WRITE_NONE;
}

/* Lost records fail the run by themselves, since their jobs were already counted as completed. */
static bool
lost_records(const struct batch *b)
{
	const struct record_file *json = &b->records.json;

	return b->lost_records || (json->is_shared && writer_error(json->stream) != 0);
}

struct exit_status
report_exit_status(const struct batch *b)
{
	struct exit_status status = { .signal = b->interrupt };

	if (status.signal == 0 && writer_reader_has_left())
		status.signal = SIGPIPE;
	if (b->broken || b->maker.state == PULL_ERROR)
		status.code = EXIT_TROUBLE;
	else if (status.signal != 0 || lost_records(b) || (had_trouble(b) && !reached_goal(b)))
		status.code = EXIT_FAILURE;
	return status;
}
