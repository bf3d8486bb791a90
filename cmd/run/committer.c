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
struct receipt {
	TAILQ_ENTRY(receipt) link;
	struct job *job;
	struct log_position before;
	struct tail tails[STREAMS];
};

static void
check_kept(const struct delivery *d)
{
	for (size_t i = 0; i < d->log->position.kept_rows; i++)
		if (!kept_has(&d->kept, history_kept_row(d->log->history, i)->key))
			errx(EXIT_TROUBLE,
			    "%s is missing or lacks output of finished jobs; put it back, or have "
			    "them run again by deleting the log's rows that have 1 under Kept",
			    quoted(d->kept.file.path.data));
}

void
delivery_open(
    struct delivery *d, const struct options *o, struct joblog *log, struct account *account)
{
	bool whole_jobs = o->grouping == GROUP_BY_JOB;

	*d = (struct delivery){ .options = o, .account = account, .log = log };
	d->void_from_ms = NEVER;
	TAILQ_INIT(&d->leaving);
	TAILQ_INIT(&d->recent);
	d->is_resumable = log->path != NULL;
	if (!d->is_resumable && log->position.kept_rows > 0)
		errx(EXIT_TROUBLE, "%s: output cannot go to the job log", quoted(o->joblog));
	if (!d->is_resumable)
		return;
	kept_open(&d->kept, log->path, log->position.kept_rows > 0);
	check_kept(d);
	undo_open(&d->undo, log, whole_jobs);
	outbox_prepare_resume(&d->undo, whole_jobs);
}

void
delivery_fetch(struct delivery *d, struct job *job)
{
	job->result = (struct result){ .kind = WEFT_COMPLETED, .cause = WEFT_CAUSE_RETURNED };
	for (int i = 0; i < STREAMS; i++)
		if (kept_load(&d->kept, job->kept->key, (enum stream)i, &job->streams[i].held) ==
		    -1)
			job->shortfall.error = d->keep_error = errno;
}

static void
count_in(struct delivery *d, const struct job *job)
{
	d->count++;
	d->weight += job->weight;
}

void
delivery_add(struct delivery *d, struct job *job)
{
	account_announce(d->account, job);
	job->mark = outbox_mark();
	TAILQ_INSERT_TAIL(&d->leaving, job, link);
	count_in(d, job);
}

static bool
has_unwritten(const struct job *job)
{
	return job->shortfall.unwritten[STREAM_OUT].size > 0 ||
	    job->shortfall.unwritten[STREAM_ERR].size > 0;
}

static bool
is_void(const struct delivery *d, const struct job *job)
{
	return job->ended_ms >= d->void_from_ms && job->result.kind != WEFT_NEVER_STARTED &&
	    !is_bystander(&job->result);
}

static void
warn_of_leftover(const char *file)
{
	if (file != NULL)
		outbox_say("%s has changed or cannot be cut, so it keeps output of a job that will "
		           "run again",
		    quoted(file));
}

/* A file gets all of a job's output or none.  What cannot be taken out is not kept a second time.
 */
static void
keep_output(struct delivery *d, struct job *job)
{
	struct shortfall *shortfall = &job->shortfall;
	const char *stuck = undo_awaits_row(&d->undo) ? undo_withdraw(&d->undo, shortfall) : NULL;
	uint64_t key = job->kept != NULL ? job->kept->key : joblog_key(job);

	if (shortfall->error == 0 && kept_save(&d->kept, key, shortfall->unwritten) == -1)
		shortfall->error = d->keep_error = errno;
	if (shortfall->error != 0)
		warn_of_leftover(stuck);
}

static void
decide_result(struct delivery *d, struct job *job)
{
	struct result *result = &job->result;

	if (is_void(d, job)) {
		disown(result, WEFT_CAUSE_CANCELLED);
		account_announce(d->account, job);
	}
	if (is_unfinished(result))
		return;
	if (d->is_resumable && job->shortfall.error == 0)
		job->shortfall.error = d->log->error;
	if (job->shortfall.error == 0 && has_unwritten(job))
		keep_output(d, job);
	if (job->shortfall.error == 0)
		return;
	result->kind = WEFT_CRASHED;
	result->cause = WEFT_CAUSE_SYSTEM;
	result->code = job->shortfall.error;
	account_announce(d->account, job);
}

/*
 * A job that could not be started may never be, so nothing waits for it.  What a halt was waiting
 * for, a failure or a result, must be seen now.
 */
static void
leave_gap(const struct delivery *d, const struct result *result)
{
	if (d->options->keep_order && (result->kind != WEFT_NEVER_STARTED || is_bystander(result)))
		outbox_restrict(
		    result->cause == WEFT_CAUSE_SIBLING ? PASSAGE_PREVIEW : PASSAGE_CLOSED);
}

static void
drop_output(struct delivery *d, struct job *job)
{
	if (undo_awaits_row(&d->undo))
		warn_of_leftover(undo_withdraw(&d->undo, NULL));
	for (int i = 0; i < STREAMS; i++)
		spool_clear(&job->shortfall.unwritten[i]);
}

static void
write_row(struct delivery *d, struct job *job)
{
	if (job->kept == NULL)
		joblog_write(d->log, job, has_unwritten(job));
	else if (!is_unfinished(&job->result) && !has_unwritten(job))
		joblog_mark(d->log, job->kept, false);
}

static void
forget_receipts(struct delivery *d, int64_t before_ms)
{
	struct receipt *receipt, *next;

	TAILQ_FOREACH_SAFE(receipt, &d->recent, link, next) {
		if (receipt->job->ended_ms >= before_ms)
			break;
		TAILQ_REMOVE(&d->recent, receipt, link);
		job_free(receipt->job);
		free(receipt);
	}
}

static void
commit(struct delivery *d, struct job *job)
{
	struct receipt *receipt = allocate(sizeof(*receipt));

	*receipt = (struct receipt){ .job = job, .before = d->log->position };
	if (is_unfinished(&job->result)) {
		drop_output(d, job);
		leave_gap(d, &job->result);
	}
	write_row(d, job);
	if (d->log->error != 0) {
		drop_output(d, job);
		outbox_restrict(PASSAGE_CLOSED);
	} else if (undo_awaits_row(&d->undo) ||
	    (outbox_passage() == PASSAGE_OPEN && !is_unfinished(&job->result))) {
		undo_commit(&d->undo, receipt->tails);
	}
	TAILQ_INSERT_TAIL(&d->recent, receipt, link);
	forget_receipts(d, now_ms() - SHUTDOWN_WINDOW_MS);
}

static void
settle(struct delivery *d, struct job *job)
{
	TAILQ_REMOVE(&d->leaving, job, link);
	d->count--;
	d->weight -= job->weight;
	decide_result(d, job);
	account_count(d->account, job, 1);
	if (d->is_resumable) {
		commit(d, job);
		return;
	}
	write_row(d, job);
	job_free(job);
}

bool
delivery_is_due(const struct delivery *d)
{
	const struct job *job = TAILQ_FIRST(&d->leaving);

	return job != NULL && (outbox_waiting_fd() == -1 || outbox_reached() >= job->mark);
}

void
delivery_work(struct delivery *d)
{
	for (int step = 0; step < JOBS_PER_ROUND; step++) {
		struct job *job = TAILQ_FIRST(&d->leaving);

		outbox_flush(job != NULL ? job->mark : outbox_mark());
		if (!delivery_is_due(d))
			return;
		settle(d, job);
	}
}

/* The record comes first and the log next, so that a kill at any point leaves a resume right. */
static void
unsettle(struct delivery *d, struct receipt *receipt)
{
	struct job *job = receipt->job;
	const char *stuck;

	undo_reopen(&d->undo, receipt->tails, receipt->before);
	if (job->kept != NULL)
		joblog_mark(d->log, job->kept, true);
	joblog_rewind(d->log, receipt->before);
	stuck = undo_withdraw(&d->undo, is_void(d, job) ? NULL : &job->shortfall);
	if (is_void(d, job))
		warn_of_leftover(stuck);
	account_count(d->account, job, -1);
	TAILQ_INSERT_HEAD(&d->leaving, job, link);
	count_in(d, job);
	TAILQ_REMOVE(&d->recent, receipt, link);
	free(receipt);
}

/* Under -k, jobs that ended long ago may lie behind those taken back.  Their output is kept. */
void
delivery_take_back(struct delivery *d, int64_t from_ms)
{
	struct job *writing = undo_awaits_row(&d->undo) ? TAILQ_FIRST(&d->leaving) : NULL;
	struct receipt *receipt, *earlier;

	d->void_from_ms = from_ms;
	outbox_restrict(PASSAGE_CLOSED);
	forget_receipts(d, from_ms);
	if (TAILQ_EMPTY(&d->recent) || d->log->error != 0)
		return;
	undo_withdraw(&d->undo, writing != NULL ? &writing->shortfall : NULL);
	TAILQ_FOREACH_REVERSE_SAFE(receipt, &d->recent, receipt_queue, link, earlier)
	unsettle(d, receipt);
}

void
delivery_close(struct delivery *d, bool will_resume)
{
	if (!d->is_resumable)
		return;
	forget_receipts(d, NEVER);
	undo_close(&d->undo, will_resume);
	kept_close(&d->kept, d->log->position.kept_rows > 0);
}
