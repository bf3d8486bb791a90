/*
 * Jobs are settled one at a time, and no byte of the next is written before that.  So an output
 * file is always what the log vouches for, plus a tail that the undo record describes.
 *
 * A finished job's output is written, or else kept beside the log; if neither can be, the job has
 * not finished.  Under -k a job that will run again leaves a gap, and all behind it is kept.
 */
#include "run/committer.h"

#include <err.h>
#include <errno.h>
#include <stdlib.h>

#include "common/clock.h"
#include "common/quote.h"
#include "output/writer.h"
#include "run/shutdown.h"

enum { JOBS_PER_ROUND = 256 };

/* What settling a job added to the log and to the output files. */
struct commit {
	TAILQ_ENTRY(commit) link;
	struct job *job;
	struct log_position before;
	struct tail tails[STREAMS];
};

static void
check_kept(const struct committer *d)
{
	for (size_t i = 0; i < d->log->position.kept_rows; i++)
		if (!kept_has(&d->kept, history_kept_row(d->log->history, i)->key))
			errx(EXIT_TROUBLE,
			    "%s is missing or lacks output of finished jobs; put it back, or have "
			    "them run again by deleting the log's rows that have 1 under Kept",
			    quoted(d->kept.file.path.data));
}

void
committer_open(
    struct committer *d, const struct options *o, struct joblog *log, struct summary *summary)
{
	bool whole_jobs = o->output.grouping == GROUP_BY_JOB;

	*d = (struct committer){ .options = o, .summary = summary, .log = log };
	d->void_from_ms = NEVER;
	TAILQ_INIT(&d->leaving);
	TAILQ_INIT(&d->recent);
	d->is_resumable = log->path != NULL;
	if (!d->is_resumable && log->position.kept_rows > 0)
		errx(EXIT_TROUBLE, "%s: output cannot go to the job log", quoted(o->output.joblog));
	if (!d->is_resumable)
		return;
	kept_open(&d->kept, log->path, log->position.kept_rows > 0);
	check_kept(d);
	undo_open(&d->undo, log, whole_jobs);
	writer_prepare_resume(&d->undo, whole_jobs);
}

void
committer_fetch(struct committer *d, struct job *job)
{
	job->result = (struct result){ .kind = WEFT_COMPLETED, .cause = WEFT_CAUSE_RETURNED };
	for (int i = 0; i < STREAMS; i++)
		if (kept_load(
		        &d->kept, job->kept->key, (enum std_stream)i, &job->streams[i].held) == -1)
			job->unwritten.error = d->keep_error = errno;
}

static void
count_in(struct committer *d, const struct job *job)
{
	d->count++;
	d->weight += job->weight;
}

void
committer_add(struct committer *d, struct job *job)
{
	summary_announce(d->summary, job);
	job->mark = writer_mark();
	TAILQ_INSERT_TAIL(&d->leaving, job, link);
	count_in(d, job);
}

static bool
has_unwritten(const struct job *job)
{
	return job->unwritten.spools[STREAM_OUT].size > 0 ||
	    job->unwritten.spools[STREAM_ERR].size > 0;
}

/* It ended during a shutdown, so its status may only be its answer to the signal. */
static bool
is_void(const struct committer *d, const struct job *job)
{
	return job->ended_ms >= d->void_from_ms && job->result.kind != WEFT_NEVER_STARTED &&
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

/* A file gets all of a job's output or none.  What cannot be taken out is not kept as well. */
static void
keep_output(struct committer *d, struct job *job)
{
	struct unwritten *unwritten = &job->unwritten;
	const char *stuck = undo_awaits_row(&d->undo) ? undo_withdraw(&d->undo, unwritten) : NULL;
	uint64_t key = job->kept != NULL ? job->kept->key : joblog_key(job);

	if (unwritten->error == 0 && kept_save(&d->kept, key, unwritten->spools) == -1)
		unwritten->error = d->keep_error = errno;
	if (unwritten->error != 0)
		warn_of_leftover(stuck);
}

static void
decide_result(struct committer *d, struct job *job)
{
	struct result *result = &job->result;

	if (is_void(d, job)) {
		mark_abandoned(result, WEFT_CAUSE_CANCELLED);
		summary_announce(d->summary, job);
	}
	if (is_unfinished(result))
		return;
	if (d->is_resumable && job->unwritten.error == 0)
		job->unwritten.error = d->log->error;
	if (job->unwritten.error == 0 && has_unwritten(job))
		keep_output(d, job);
	if (job->unwritten.error == 0)
		return;
	result->kind = WEFT_CRASHED;
	result->cause = WEFT_CAUSE_SYSTEM;
	result->code = job->unwritten.error;
	summary_announce(d->summary, job);
}

/*
 * A job that could not be started may never be, so nothing waits for it.  What a halt was waiting
 * for, a failure or a result, must be seen now.
 */
static void
leave_gap(const struct committer *d, const struct result *result)
{
	if (d->options->output.keep_order &&
	    (result->kind != WEFT_NEVER_STARTED || ended_with_run(result)))
		writer_restrict(result->cause == WEFT_CAUSE_SIBLING ? WRITE_PREVIEW : WRITE_NONE);
}

static void
drop_output(struct committer *d, struct job *job)
{
	if (undo_awaits_row(&d->undo))
		warn_of_leftover(undo_withdraw(&d->undo, NULL));
	for (int i = 0; i < STREAMS; i++)
		spool_clear(&job->unwritten.spools[i]);
}

static void
write_row(struct committer *d, struct job *job)
{
	if (job->kept == NULL)
		joblog_write(d->log, job, has_unwritten(job));
	else if (!is_unfinished(&job->result) && !has_unwritten(job))
		joblog_mark(d->log, job->kept, false);
}

static void
forget_commits(struct committer *d, int64_t before_ms)
{
	struct commit *commit, *next;

	TAILQ_FOREACH_SAFE(commit, &d->recent, link, next) {
		if (commit->job->ended_ms >= before_ms)
			break;
		TAILQ_REMOVE(&d->recent, commit, link);
		job_free(commit->job);
		free(commit);
	}
}

static void
commit_job(struct committer *d, struct job *job)
{
	struct commit *commit = allocate(sizeof(*commit));

	*commit = (struct commit){ .job = job, .before = d->log->position };
	if (is_unfinished(&job->result)) {
		drop_output(d, job);
		leave_gap(d, &job->result);
	}
	write_row(d, job);
	if (d->log->error != 0) {
		drop_output(d, job);
		writer_restrict(WRITE_NONE);
	} else if (undo_awaits_row(&d->undo) ||
	    (writer_mode() == WRITE_ALL && !is_unfinished(&job->result))) {
		undo_commit(&d->undo, commit->tails);
	}
	TAILQ_INSERT_TAIL(&d->recent, commit, link);
	forget_commits(d, now_ms() - SHUTDOWN_WINDOW_MS);
}

static void
settle(struct committer *d, struct job *job)
{
	TAILQ_REMOVE(&d->leaving, job, link);
	d->count--;
	d->weight -= job->weight;
	decide_result(d, job);
	summary_count(d->summary, job, 1);
	if (d->is_resumable) {
		commit_job(d, job);
		return;
	}
	write_row(d, job);
	job_free(job);
}

bool
committer_is_due(const struct committer *d)
{
	const struct job *job = TAILQ_FIRST(&d->leaving);

	return job != NULL && (writer_waiting_fd() == -1 || writer_reached() >= job->mark);
}

void
committer_work(struct committer *d)
{
	for (int step = 0; step < JOBS_PER_ROUND; step++) {
		struct job *job = TAILQ_FIRST(&d->leaving);

		writer_flush(job != NULL ? job->mark : writer_mark());
		if (!committer_is_due(d))
			return;
		settle(d, job);
	}
}

/* The record comes first and the log next, so that a kill at any point leaves a resume right. */
static void
unsettle(struct committer *d, struct commit *commit)
{
	struct job *job = commit->job;
	const char *stuck;

	undo_reopen(&d->undo, commit->tails, commit->before);
	if (job->kept != NULL)
		joblog_mark(d->log, job->kept, true);
	joblog_rewind(d->log, commit->before);
	stuck = undo_withdraw(&d->undo, is_void(d, job) ? NULL : &job->unwritten);
	if (is_void(d, job))
		warn_of_leftover(stuck);
	summary_count(d->summary, job, -1);
	TAILQ_INSERT_HEAD(&d->leaving, job, link);
	count_in(d, job);
	TAILQ_REMOVE(&d->recent, commit, link);
	free(commit);
}

/* Under -k, jobs that ended long ago may lie behind those taken back.  Their output is kept. */
void
committer_take_back(struct committer *d, int64_t from_ms)
{
	struct job *writing = undo_awaits_row(&d->undo) ? TAILQ_FIRST(&d->leaving) : NULL;
	struct commit *commit, *earlier;

	d->void_from_ms = from_ms;
	writer_restrict(WRITE_NONE);
	forget_commits(d, from_ms);
	if (TAILQ_EMPTY(&d->recent) || d->log->error != 0)
		return;
	undo_withdraw(&d->undo, writing != NULL ? &writing->unwritten : NULL);
	TAILQ_FOREACH_REVERSE_SAFE(commit, &d->recent, commit_queue, link, earlier)
	unsettle(d, commit);
}

void
committer_close(struct committer *d, bool will_resume)
{
	if (!d->is_resumable)
		return;
	forget_commits(d, NEVER);
	undo_close(&d->undo, will_resume);
	kept_close(&d->kept, d->log->position.kept_rows > 0);
}
