/*
 * The main loop.  A job goes from the feed to the waiting queue, to the crew, which runs it, and
 * to the relay, which holds its output until its turn.  The delivery then sees that output
 * written, and only then counts and logs the job.
 *
 * Two bounds keep memory flat: the number and weight of jobs in hand, and the outbox's backlog.
 * Past the first no input is read.  Past the second no output is taken from jobs, which wait; if
 * they have a time limit they are paused, so that a slow reader cannot use it up.
 */
#include "run/batch.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/quote.h"
#include "output/bar.h"
#include "output/writer.h"
#include "run/committer.h"
#include "run/job_maker.h"
#include "run/runner.h"
#include "run/shutdown.h"
#include "run/signals.h"

enum {
	MAX_JOBS = 20000,
	MAX_WEIGHT = 8 << 20,
	MAX_LEAVING_WEIGHT = 1 << 20,
	HIGH_BACKLOG = 4 << 20,
	LOW_BACKLOG = 1 << 20,
	ECHO_MS = 200,         /* timeout(1) and a lost terminal each send their signal twice */
	STEPS_PER_ROUND = 256, /* between looks at the signals */
	PATIENCE_MS = 500
};

enum { POLL_SIGNALS, POLL_CREW, POLL_INPUT, POLL_OUTPUT, POLL_COUNT };

struct batch {
	const struct options *options;
	struct feed feed;
	struct crew crew;
	struct relay relay;
	struct account account;
	struct joblog log;
	struct delivery delivery;
	struct shutdown shutdown;
	struct bar bar;

	struct job_queue waiting;
	size_t count, weight; /* of those */
	uint64_t jobs_made;
	enum pull supply; /* what the feed last said */
	bool congested, warned_of_order;
	bool is_summed_up;
	bool broken; /* by an error of weft's own */
	int signal_fd, interrupt;
	int64_t interrupted_ms, patience_ends_ms;
	uint64_t last_reached; /* in the outbox, when patience began */
};

static void
break_down(struct batch *b, const char *what, int error)
{
	if (!b->broken)
		outbox_say("%s: %s", what, strerror(error));
	b->broken = true;
	crew_stop(&b->crew, WEFT_CAUSE_CANCELLED);
}

static void
notice_errors(struct batch *b)
{
	static const char *const names[] = { "standard output", "standard error" };

	if (b->log.error != 0)
		break_down(b, "job log", b->log.error);
	if (b->delivery.undo.error != 0)
		break_down(b, quoted(b->delivery.undo.file.path.data), b->delivery.undo.error);
	for (int i = 0; i < STREAMS; i++) {
		int error = outbox_error((enum stream)i);

		if (error == EPIPE)
			crew_stop(&b->crew, WEFT_CAUSE_CANCELLED);
		else if (error != 0 && error != ECANCELED && b->interrupt == 0)
			break_down(b, names[i], error);
	}
	if (outbox_reader_has_left() && b->options->joblog == NULL)
		b->supply = PULL_END; /* nobody would hear of the items that are left */
	if (b->relay.spool_error != 0 && !b->broken) {
		outbox_say("cannot hold output in %s; set TMPDIR", quoted(spool_directory()));
		break_down(b, "temporary file", b->relay.spool_error);
	}
	if (b->delivery.keep_error != 0)
		break_down(b, quoted(b->delivery.kept.file.path.data), b->delivery.keep_error);
}

static void
release_finished(struct batch *b)
{
	struct job *job;

	while ((job = relay_release(&b->relay, b->delivery.weight < MAX_LEAVING_WEIGHT)) != NULL)
		delivery_add(&b->delivery, job);
}

/*
 * Once the jobs are gone, a reader gets only a moment to take the rest.  After a deadline, which
 * nobody is there to repeat, it gets another for as long as it reads on.
 */
static void
lose_patience(struct batch *b)
{
	bool reads_on = b->interrupt == 0 && outbox_reached() != b->last_reached;

	b->last_reached = outbox_reached();
	if (!outbox_awaits_reader()) {
		b->patience_ends_ms = NEVER;
	} else if (b->patience_ends_ms == NEVER || reads_on) {
		b->patience_ends_ms = now_ms() + PATIENCE_MS;
	} else if (now_ms() >= b->patience_ends_ms) {
		outbox_give_up();
		b->patience_ends_ms = now_ms() + PATIENCE_MS; /* for the other stream */
	}
}

static bool
is_in_doubt(const struct batch *b)
{
	return b->shutdown.omens != 0;
}

/* Only a log that can be resumed has anything to gain from the wait. */
static void
hear_omen(struct batch *b, enum omen omen)
{
	if (b->delivery.is_resumable && !b->is_summed_up && shutdown_hear(&b->shutdown, omen))
		delivery_take_back(&b->delivery, b->shutdown.since_ms - SHUTDOWN_WINDOW_MS);
}

static void
write_out(struct batch *b)
{
	if (is_in_doubt(b))
		return;
	delivery_work(&b->delivery);
	if ((b->interrupt != 0 || b->crew.is_overdue) && b->crew.submitted == 0)
		lose_patience(b);
	notice_errors(b);
}

/* Jobs that are being killed are heard out regardless, since they will not say much more. */
static void
regulate(struct batch *b)
{
	const struct options *o = b->options;

	b->congested = !b->crew.killing && !b->crew.is_overdue &&
	    outbox_backlog() > (b->congested ? LOW_BACKLOG : HIGH_BACKLOG);
	crew_pause(&b->crew, b->congested && (o->timeout_ms != UNSET || o->linger_ms != UNSET));
}

static bool
can_start(const struct batch *b)
{
	return b->crew.ending != 0 || (crew_has_room(&b->crew) && !b->congested);
}

static size_t
jobs_in_hand(const struct batch *b)
{
	return b->count + b->relay.count + b->delivery.count;
}

static bool
has_hands_full(const struct batch *b)
{
	return jobs_in_hand(b) > b->crew.capacity &&
	    (jobs_in_hand(b) >= MAX_JOBS + b->crew.capacity ||
	        b->weight + b->relay.weight + b->delivery.weight >= MAX_WEIGHT);
}

/* One job is kept ready for the next free slot.  The bar reads on, to learn the total. */
static bool
wants_job(const struct batch *b)
{
	if (is_final(b->supply) || has_hands_full(b))
		return false;
	return TAILQ_EMPTY(&b->waiting) || (b->bar.enabled && !b->options->pipe);
}

static void
warn_of_order(struct batch *b)
{
	if (b->feed.is_out_of_order && !b->warned_of_order)
		outbox_say("-k cannot put the output of jobs that run again in its place; "
		           "it follows what was printed before");
	b->warned_of_order = b->feed.is_out_of_order;
}

static bool
take_job(struct batch *b)
{
	struct job *job;

	if (!wants_job(b) || (b->supply = feed_next(&b->feed, &job)) == PULL_WAIT)
		return false;
	if (b->supply == PULL_ERROR)
		outbox_say("%s", product_error(b->feed.product));
	warn_of_order(b);
	if (job == NULL)
		return false;
	TAILQ_INSERT_TAIL(&b->waiting, job, link);
	b->count++;
	b->weight += job->weight;
	b->jobs_made += job->kept == NULL;
	return true;
}

static bool
start_job(struct batch *b)
{
	struct job *job = TAILQ_FIRST(&b->waiting);

	if (job == NULL || !can_start(b))
		return false;
	TAILQ_REMOVE(&b->waiting, job, link);
	b->count--;
	b->weight -= job->weight;
	if (job->kept != NULL)
		delivery_fetch(&b->delivery, job);
	crew_start(&b->crew, job);
	release_finished(b);
	return true;
}

/* Returns true if there is more to do without waiting. */
static bool
start_jobs(struct batch *b)
{
	crew_retry(&b->crew);
	release_finished(b);
	for (int step = 0; step < STEPS_PER_ROUND; step++) {
		if (b->crew.ending != 0)
			feed_cut(&b->feed);
		if (!start_job(b) && !take_job(b))
			return false;
	}
	return true;
}

static void
listen_to_jobs(struct batch *b)
{
	for (int step = 0; step < STEPS_PER_ROUND && crew_listen(&b->crew); step++) {
		release_finished(b);
		if (outbox_backlog() > HIGH_BACKLOG)
			return;
	}
}

static struct progress
progress_of(const struct batch *b)
{
	return (struct progress){ .done = b->crew.done,
		.failed = b->crew.failed,
		.running = MIN(b->crew.submitted, (size_t)b->options->slots),
		.total = b->jobs_made,
		.part = is_final(b->supply) && !b->feed.unread ?
		    1 :
		    product_progress(b->feed.product) };
}

static void
suspend(struct batch *b)
{
	int64_t since = now_ms();

	crew_pause(&b->crew, true);
	outbox_hide_status();
	write_out(b);
	signals_yield_to(SIGTSTP);
	crew_pause(&b->crew, false);
	b->bar.started_ms += now_ms() - since;
}

static void
interrupt(struct batch *b, int signal)
{
	crew_stop(&b->crew, WEFT_CAUSE_CANCELLED);
	if (b->interrupt == 0) {
		b->interrupt = signal;
		b->interrupted_ms = now_ms();
		hear_omen(b, OMEN_SIGNAL);
	} else if (signal == SIGINT || now_ms() > b->interrupted_ms + ECHO_MS) {
		crew_kill(&b->crew);
		b->supply = PULL_END;
	}
}

static void
take_signals(struct batch *b)
{
	for (int signal; (signal = signals_take(b->signal_fd)) != 0;)
		if (signal == SIGTSTP)
			suspend(b);
		else
			interrupt(b, signal);
}

/* Waits until something can be done or the given time has come, and takes in what is new. */
static void
await_news(struct batch *b, int64_t until_ms)
{
	bool hungry = b->supply == PULL_WAIT && wants_job(b);
	bool listening = !b->congested && !b->crew.scope_is_gone &&
	    (b->crew.submitted > 0 || b->crew.ending == 0 || is_in_doubt(b));
	struct pollfd fds[POLL_COUNT] = {
		[POLL_SIGNALS] = { .fd = b->signal_fd, .events = POLLIN },
		[POLL_CREW] = { .fd = listening ? weft_fd(b->crew.scope) : -1, .events = POLLIN },
		[POLL_INPUT] = { .fd = hungry ? product_fd(b->feed.product) : -1,
		    .events = POLLIN },
		[POLL_OUTPUT] = { .fd = is_in_doubt(b) ? -1 : outbox_waiting_fd(),
		    .events = POLLOUT },
	};

	if (fds[POLL_OUTPUT].fd != -1)
		until_ms = MIN(until_ms, b->patience_ends_ms);
	if (poll(fds, POLL_COUNT,
	        until_ms == NEVER ? -1 : (int)MIN(MAX(until_ms - now_ms(), 0), INT_MAX)) <= 0)
		return;
	if (fds[POLL_SIGNALS].revents != 0)
		take_signals(b);
	if (fds[POLL_INPUT].revents != 0)
		product_fill(b->feed.product);
	if (fds[POLL_CREW].revents != 0)
		listen_to_jobs(b);
}

static bool
is_over(const struct batch *b)
{
	return is_final(b->supply) && jobs_in_hand(b) == 0 && !is_in_doubt(b);
}

/* Returns when to look again. */
static int64_t
watch_for_shutdown(struct batch *b)
{
	if (b->crew.has_loss)
		hear_omen(b, OMEN_LOSS);
	b->crew.has_loss = false;
	return shutdown_review(&b->shutdown, b->crew.submitted > 0);
}

static void
run_jobs(struct batch *b)
{
	for (;;) {
		int64_t doubt_ends_ms = watch_for_shutdown(b), until_ms;
		bool busy;

		crew_check_deadline(&b->crew);
		write_out(b);
		regulate(b);
		busy = start_jobs(b) || b->crew.has_loss;
		if (is_over(b))
			return;
		busy |= !is_in_doubt(b) && delivery_is_due(&b->delivery);
		until_ms = crew_report_lingering(&b->crew);
		bar_update(&b->bar, progress_of(b));
		until_ms =
		    MIN(MIN(until_ms, doubt_ends_ms), MIN(b->crew.deadline_ms, b->bar.due_ms));
		await_news(b, busy ? 0 : until_ms);
	}
}

static bool
leaves_work(const struct batch *b)
{
	return b->account.unfinished > 0 || b->feed.unread || b->log.position.kept_rows > 0 ||
	    b->broken || b->interrupt != 0;
}

static bool
had_trouble(const struct batch *b)
{
	return b->account.by_kind[WEFT_COMPLETED] < b->account.jobs || b->feed.unread ||
	    b->feed.standing_failures > 0 || b->log.position.kept_rows > 0;
}

static void
sum_up(struct batch *b)
{
	uint64_t standing = b->feed.standing_failures, kept = b->log.position.kept_rows;

	b->is_summed_up = true;
	if (outbox_reader_has_left()) {
		outbox_hide_status();
		return;
	}
	bar_finish(&b->bar, progress_of(b));
	if (b->feed.unread)
		outbox_say("the input was not read to its end");
	if (standing > 0)
		outbox_say("%" PRIu64 " %s in the log; --resume-failed tries again", standing,
		    standing == 1 ? "failure stands" : "failures stand");
	if (kept > 0 && outbox_passage() == PASSAGE_CLOSED)
		outbox_say("the output of %" PRIu64 " finished job%s is kept for --resume to print",
		    kept, kept == 1 ? "" : "s");
	if (b->interrupt != 0 || (had_trouble(b) && b->account.jobs > 0))
		account_sum_up(&b->account);
}

static void
write_last_words(struct batch *b)
{
	crew_wind_down(&b->crew, WEFT_CAUSE_CANCELLED);
	for (write_out(b); outbox_waiting_fd() != -1; write_out(b)) {
		await_news(b, b->crew.deadline_ms);
		crew_check_deadline(&b->crew);
	}
}

/* What the halt asked for is no use to a reader who did not get it. */
static bool
reached_goal(const struct batch *b)
{
	return b->crew.goal_reached && outbox_passage() != PASSAGE_CLOSED;
}

static struct verdict
verdict_of(const struct batch *b)
{
	struct verdict verdict = { .signal = b->interrupt };

	if (verdict.signal == 0 && outbox_reader_has_left())
		verdict.signal = SIGPIPE;
	if (b->broken || b->feed.state == PULL_ERROR)
		verdict.status = EXIT_TROUBLE;
	else if (verdict.signal != 0 || (had_trouble(b) && !reached_goal(b)))
		verdict.status = EXIT_FAILURE;
	return verdict;
}

/* The log comes after all else that can be refused, so that a refusal leaves no log behind. */
static void
open_batch(struct batch *b, const struct options *o, struct template *template)
{
	*b = (struct batch){ .options = o, .patience_ends_ms = NEVER };
	TAILQ_INIT(&b->waiting);
	b->account = (struct account){ .options = o, .template = template };
	relay_init(&b->relay, o);
	crew_open(&b->crew, o, template, &b->relay);
	feed_open(&b->feed, o, template);
	joblog_open(&b->log, o, template);
	feed_resume(&b->feed, b->log.history);
	b->signal_fd = signals_open();
	outbox_open();
	delivery_open(&b->delivery, o, &b->log, &b->account);
	bar_init(&b->bar, o->bar);
}

struct verdict
batch_run(const struct options *options, struct template *template)
{
	struct verdict verdict;
	struct batch b;

	open_batch(&b, options, template);
	run_jobs(&b);
	if (joblog_check(&b.log) == -1)
		break_down(&b, "job log", errno);
	sum_up(&b);
	write_last_words(&b);
	verdict = verdict_of(&b);
	crew_close(&b.crew);
	delivery_close(&b.delivery, leaves_work(&b));
	feed_close(&b.feed);
	joblog_close(&b.log);
	relay_free(&b.relay);
	close(b.signal_fd);
	return verdict;
}
