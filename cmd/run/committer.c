/*
 * To settle a job is to write its output, then its records, and last its row in the log.  Jobs are
 * settled one at a time, and no byte of the next is written meanwhile.  So an output file always
 * holds the output of the logged jobs, and after that only a tail that the undo record describes.
 *
 * A finished job's output is written, or else kept beside the log.  If neither is possible, the job
 * counts as unfinished.  Under -k a job that will run again leaves a gap in the output, so the
 * output of all later jobs is kept for the resume.
 *
 * A node of --slurm writes nothing.  It holds on to the output until the job can no longer be taken
 * back, and then sends it to its launcher with the row.
 */
#include "run/committer.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "common/clock.h"
#include "output/uplink.h"
#include "output/writer.h"
#include "run/shutdown.h"

enum { STEPS_PER_ROUND = 512 /* two for each job */ };

/* What settling a job added to the log, the output files and the records. */
struct commit {
	TAILQ_ENTRY(commit) link;
	struct job *job;
	struct log_position before;
	struct tail tails[STREAMS];
	struct job_records records;
};

static void
check_kept(const struct committer *c)
{
	for (size_t i = 0; i < c->log->position.kept_rows; i++)
		if (!kept_has(&c->kept, c->log->history->kept[i].row.key))
			errx(EXIT_TROUBLE,
			    "%s is missing or lacks output of finished jobs; put it back, or have "
			    "them run again by deleting the log's rows that have 1 under Kept",
			    quoted(c->kept.file.path.data));
}

void
committer_open(struct committer *c, const struct options *o, struct joblog *log,
    struct summary *summary, struct records *records)
{
	bool whole_jobs = o->output.grouping == GROUP_BY_JOB;

	*c = (struct committer){ .options = o, .summary = summary, .log = log, .records = records };
	c->shutdown_ms = NEVER;
	TAILQ_INIT(&c->unlogged);
	TAILQ_INIT(&c->recent);
	c->is_resumable = log->path != NULL;
	c->takes_back = c->is_resumable || o->output.output != NULL ||
	    (uplink_is_open() && o->output.joblog != NULL);
	if (!c->is_resumable && log->position.kept_rows > 0)
		errx(EXIT_TROUBLE, "%s: output cannot go to the job log", quoted(o->output.joblog));
	if (c->is_resumable) {
		kept_open(&c->kept, log->path, log->position.kept_rows > 0);
		check_kept(c);
		printed_check(&c->printed, log);
		undo_open(&c->undo, log, whole_jobs);
		printed_start(&c->printed, log);
		writer_prepare_resume(&c->undo, whole_jobs);
	}
	records_start(records, log);
	joblog_renew(log);
}

void
committer_fetch(struct committer *c, struct job *job)
{
	job->result = (weft_outcome){ .kind = WEFT_COMPLETED, .cause = WEFT_CAUSE_RETURNED };
	for (int i = 0; i < STREAMS; i++)
		if (kept_load(
		        &c->kept, job->kept->key, (enum std_stream)i, &job->streams[i].held) == -1)
			job->unwritten.error = c->keep_error = errno;
}

static void
count_in(struct committer *c, const struct job *job)
{
	c->count++;
	c->item_bytes += job->item_bytes;
}

void
committer_add(struct committer *c, struct job *job)
{
	summary_announce(c->summary, job);
	job->output_end = writer_queued();
	TAILQ_INSERT_TAIL(&c->unlogged, job, link);
	count_in(c, job);
}

/* The exit status of such a job may only be its answer to the signal, so it proves nothing. */
static bool
ended_in_shutdown(const struct committer *c, const struct job *job)
{
	return job->ended_ms >= c->shutdown_ms && job->result.kind != WEFT_NEVER_STARTED &&
	    !ended_with_run(&job->result);
}

static void
warn_of_leftover(const char *file)
{
	if (file != NULL)
		writer_say("%s has changed or cannot be cut, so it keeps output of a job that will "
		           "run again",
		    quoted(file));
}

/*
 * A file is to get all of a job's output or none, so a part that was written is cut off and kept
 * with the rest.  If it cannot be cut off, it is not kept, or the resume would print it twice.
 */
static void
keep_output(struct committer *c, struct job *job)
{
	struct unwritten *unwritten = &job->unwritten;
	const char *stuck =
	    undo_awaits_row(&c->undo) ? undo_withdraw_output(&c->undo, unwritten) : NULL;
	uint64_t key = job->kept != NULL ? job->kept->key : log_key_of_job(job);

	if (unwritten->error == 0 && kept_save(&c->kept, key, unwritten->spools) == -1)
		unwritten->error = c->keep_error = errno;
	if (unwritten->error != 0)
		warn_of_leftover(stuck);
}

/* A job counts as unfinished if any of its output or results is lost. */
static void
settle_results(struct committer *c, struct job *job)
{
	weft_outcome *result = &job->result;

	results_settle(&c->records->results, job);
	if (is_unfinished(result) || job->unwritten.error == 0)
		return;
	result->kind = WEFT_CRASHED;
	result->cause = WEFT_CAUSE_SYSTEM;
	result->code = job->unwritten.error;
	summary_announce(c->summary, job);
}

static void
decide_result(struct committer *c, struct job *job)
{
	if (ended_in_shutdown(c, job)) {
		mark_abandoned(&job->result, WEFT_CAUSE_CANCELLED);
		summary_announce(c->summary, job);
	}
	if (!is_unfinished(&job->result)) {
		if (c->is_resumable && job->unwritten.error == 0)
			job->unwritten.error = c->log->outlet.error;
		if (job->unwritten.error == 0 && has_unwritten(job) && !uplink_is_open())
			keep_output(c, job);
	}
	settle_results(c, job);
}

static void
check_records(struct committer *c, struct job *job)
{
	int error = records_error(c->records);

	if (error == 0 || job->kept != NULL)
		return;
	records_withdraw(c->records, &c->added);
	if (!c->is_resumable)
		return;
	writer_restrict(WRITE_NONE);
	if (job->unwritten.error == 0)
		job->unwritten.error = error;
	settle_results(c, job);
}

/*
 * Under -k, holds back the output of all jobs after an unfinished one.  A job that could not be
 * started may never be, so nothing waits for it.  After a halt the later output is shown as well as
 * kept, since it holds the failure or the result that the user was waiting for.
 */
static void
leave_gap(const struct committer *c, const weft_outcome *result)
{
	if (c->options->output.keep_order &&
	    (result->kind != WEFT_NEVER_STARTED || ended_with_run(result)))
		writer_restrict(result->cause == WEFT_CAUSE_SIBLING ? WRITE_PREVIEW : WRITE_NONE);
}

static void
drop_output(struct committer *c, struct job *job)
{
	if (undo_awaits_row(&c->undo))
		warn_of_leftover(undo_withdraw_output(&c->undo, NULL));
	for (int i = 0; i < STREAMS; i++)
		spool_clear(&job->unwritten.spools[i]);
}

static void
write_row(struct committer *c, struct job *job)
{
	if (job->kept == NULL)
		joblog_write(c->log, job, has_unwritten(job));
	else if (!is_unfinished(&job->result) && !has_unwritten(job))
		joblog_mark(c->log, job->kept, false);
}

static void
let_go(const struct committer *c, struct job *job)
{
	struct text row = { 0 };

	if (uplink_is_open()) {
		log_put_row(&row, job, c->options, c->summary->template, false);
		uplink_send_output(job);
		uplink_send(UPLINK_ROW, text_span(&row));
		text_free(&row);
	}
	job_free(job);
}

int64_t
committer_forget(struct committer *c, int64_t before_ms)
{
	struct commit *commit, *next;

	TAILQ_FOREACH_SAFE(commit, &c->recent, link, next) {
		if (commit->job->ended_ms >= before_ms)
			return commit->job->ended_ms;
		TAILQ_REMOVE(&c->recent, commit, link);
		let_go(c, commit->job);
		free(commit);
	}
	return NEVER;
}

static void
commit_output(struct committer *c, struct commit *commit)
{
	struct job *job = commit->job;

	if (is_unfinished(&job->result)) {
		drop_output(c, job);
		leave_gap(c, &job->result);
	} else if (job->unwritten.is_withheld && c->options->output.keep_order) {
		writer_restrict(WRITE_PREVIEW);
	}
	write_row(c, job);
	if (c->log->outlet.error != 0) {
		drop_output(c, job);
		records_withdraw(c->records, &commit->records);
		writer_restrict(WRITE_NONE);
	} else if (undo_awaits_row(&c->undo) ||
	    (writer_mode() == WRITE_ALL && !is_unfinished(&job->result))) {
		undo_commit(&c->undo, commit->tails);
	}
}

static void
commit_job(struct committer *c, struct job *job)
{
	struct commit *commit = allocate(sizeof(*commit));

	*commit = (struct commit){ .job = job, .before = c->log->position, .records = c->added };
	if (c->is_resumable)
		commit_output(c, commit);
	else
		write_row(c, job);
	TAILQ_INSERT_TAIL(&c->recent, commit, link);
	committer_forget(c, now_ms() - SHUTDOWN_WINDOW_MS);
}

static void
record(struct committer *c, struct job *job)
{
	decide_result(c, job);
	c->added = records_add(c->records, job);
	c->is_recorded = true;
}

static void
settle(struct committer *c, struct job *job)
{
	TAILQ_REMOVE(&c->unlogged, job, link);
	c->count--;
	c->item_bytes -= job->item_bytes;
	c->is_recorded = false;
	check_records(c, job);
	summary_count(c->summary, job, 1);
	if (c->takes_back) {
		commit_job(c, job);
		return;
	}
	write_row(c, job);
	let_go(c, job);
}

bool
committer_is_due(const struct committer *c)
{
	const struct job *job = TAILQ_FIRST(&c->unlogged);

	if (job == NULL || records_awaiting_reader(c->records) != NULL)
		return false;
	return c->is_recorded || writer_waiting_fd() == -1 || writer_retired() >= job->output_end;
}

void
committer_work(struct committer *c)
{
	records_flush(c->records);
	for (int step = 0; step < STEPS_PER_ROUND; step++) {
		struct job *job = TAILQ_FIRST(&c->unlogged);

		if (!c->is_recorded && records_awaiting_reader(c->records) == NULL)
			writer_flush(job != NULL ? job->output_end : writer_queued());
		if (!committer_is_due(c))
			return;
		(c->is_recorded ? settle : record)(c, job);
	}
}

/* The undo record is written before the log is cut, so that a resume is right after any kill. */
static void
take_back_row(struct committer *c, struct commit *commit)
{
	struct job *job = commit->job;
	const char *stuck;

	undo_reopen(&c->undo, commit->tails, commit->before);
	if (job->kept != NULL)
		joblog_mark(c->log, job->kept, true);
	joblog_rewind(c->log, commit->before);
	stuck = undo_withdraw(&c->undo, ended_in_shutdown(c, job) ? NULL : &job->unwritten);
	if (ended_in_shutdown(c, job))
		warn_of_leftover(stuck);
}

static void
unsettle(struct committer *c, struct commit *commit)
{
	struct job *job = commit->job;

	records_reopen(c->records, &commit->records);
	if (c->is_resumable)
		take_back_row(c, commit);
	records_withdraw(c->records, &commit->records);
	summary_count(c->summary, job, -1);
	TAILQ_INSERT_HEAD(&c->unlogged, job, link);
	count_in(c, job);
	TAILQ_REMOVE(&c->recent, commit, link);
	free(commit);
}

/* Under -k, older jobs may have been logged after those taken back.  Their output is kept. */
void
committer_take_back(struct committer *c, int64_t from_ms, struct job *running)
{
	struct job *next = TAILQ_EMPTY(&c->unlogged) ? running : TAILQ_FIRST(&c->unlogged);
	struct job *writing = undo_awaits_row(&c->undo) ? next : NULL;
	struct commit *commit, *earlier;

	c->shutdown_ms = from_ms;
	writer_restrict(WRITE_NONE);
	if (c->is_recorded)
		records_withdraw(c->records, &c->added);
	c->is_recorded = false;
	committer_forget(c, from_ms);
	if (TAILQ_EMPTY(&c->recent) || c->log->outlet.error != 0)
		return;
	if (c->is_resumable)
		undo_withdraw(&c->undo, writing != NULL ? &writing->unwritten : NULL);
	TAILQ_FOREACH_REVERSE_SAFE(commit, &c->recent, commit_queue, link, earlier)
	unsettle(c, commit);
}

void
committer_close(struct committer *c, bool will_resume, bool ended_early)
{
	committer_forget(c, NEVER);
	if (!c->is_resumable)
		return;
	sidecar_close(&c->printed, will_resume && ended_early);
	undo_close(&c->undo, will_resume);
	kept_close(&c->kept, c->log->position.kept_rows > 0);
}
