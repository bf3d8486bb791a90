/*
 * The main loop.  A job goes from the feed to the waiting queue, to the crew, which runs it, and
 * to the relay, which holds its output until its turn.  It is then "leaving" until the outbox has
 * written that output, and only then counted and logged.
 *
 * Two bounds keep memory flat: the weight of all jobs in hand, and the outbox's backlog.  Past
 * the first no input is read.  Past the second no output is taken from jobs, which then wait; if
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
#include "input/feed.h"
#include "log/joblog.h"
#include "output/account.h"
#include "output/bar.h"
#include "run/crew.h"
#include "run/signals.h"

enum {
	MAX_WEIGHT = 8 << 20,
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
	struct bar bar;

	struct job_queue waiting, leaving;
	uint64_t jobs_made;
	size_t weight;
	enum pull supply; /* what the feed last said */
	bool congested;
	bool broken; /* by an error of weft's own */
	int signal_fd, interrupt;
	int64_t interrupted_ms, patience_ends_ms;
};

static void
break_down(struct batch *b, const char *what, int error)
{
	if (!b->broken)
		outbox_say("%s: %s", what, strerror(error));
	b->broken = true;
	crew_stop(&b->crew, WEFT_CAUSE_CANCELLED);
}

static bool
reader_has_left(void)
{
	return outbox_error(STREAM_OUT) == EPIPE || outbox_error(STREAM_ERR) == EPIPE;
}

static void
notice_errors(struct batch *b)
{
	static const char *const names[] = { "standard output", "standard error" };

	for (int i = 0; i < STREAMS; i++)
		if (outbox_error((enum stream)i) == EPIPE)
			crew_stop(&b->crew, WEFT_CAUSE_CANCELLED);
		else if (outbox_error((enum stream)i) != 0 && b->interrupt == 0)
			break_down(b, names[i], outbox_error((enum stream)i));
	if (reader_has_left() && b->options->joblog == NULL)
		b->supply = PULL_END; /* nobody would hear of the items that are left */
	if (b->crew.spool_error != 0 && !b->broken) {
		outbox_say("cannot hold output in %s; set TMPDIR", quoted(spool_directory()));
		break_down(b, "temporary file", b->crew.spool_error);
	}
}

static int
output_error(const struct job *job)
{
	for (int i = 0; i < STREAMS; i++)
		if (job->streams[i].received > 0 && outbox_lost((enum stream)i, job->mark))
			return outbox_error((enum stream)i);
	return job->spool_error;
}

static void
settle(struct batch *b, struct job *job)
{
	struct result *result = &job->result;
	int error = output_error(job);

	if (error != 0 && result->kind == WEFT_COMPLETED) {
		result->kind = WEFT_CRASHED;
		result->cause = WEFT_CAUSE_SYSTEM;
		result->code = error;
		if (!reader_has_left())
			account_announce(&b->account, job);
	}
	account_count(&b->account, job);
	if (joblog_write(&b->log, job) == -1)
		break_down(b, "job log", errno);
	b->weight -= job->weight;
	job_free(job);
}

static void
release_finished(struct batch *b)
{
	struct job *job;

	while ((job = relay_release(&b->relay)) != NULL) {
		job->mark = outbox_mark();
		if (!reader_has_left())
			account_announce(&b->account, job);
		TAILQ_INSERT_TAIL(&b->leaving, job, link);
	}
}

/* After an interrupt, once the jobs are gone, a reader gets only a moment to take the rest. */
static void
lose_patience(struct batch *b)
{
	if (outbox_waiting_fd() == -1) {
		b->patience_ends_ms = NEVER;
	} else if (b->patience_ends_ms == NEVER) {
		b->patience_ends_ms = now_ms() + PATIENCE_MS;
	} else if (now_ms() >= b->patience_ends_ms) {
		outbox_give_up();
		b->patience_ends_ms = now_ms() + PATIENCE_MS; /* for the other stream */
		outbox_flush();
	}
}

static void
write_out(struct batch *b)
{
	struct job *job;

	outbox_flush();
	if (b->interrupt != 0 && b->crew.submitted == 0)
		lose_patience(b);
	notice_errors(b);
	while ((job = TAILQ_FIRST(&b->leaving)) != NULL && outbox_passed(job->mark)) {
		TAILQ_REMOVE(&b->leaving, job, link);
		settle(b, job);
	}
}

/* Jobs that are being killed are heard out regardless, since they will not say much more. */
static void
regulate(struct batch *b)
{
	const struct options *o = b->options;

	b->congested =
	    !b->crew.killing && outbox_backlog() > (b->congested ? LOW_BACKLOG : HIGH_BACKLOG);
	crew_pause(&b->crew, b->congested && (o->timeout_ms != UNSET || o->linger_ms != UNSET));
}

static bool
can_start(const struct batch *b)
{
	return b->crew.ending != 0 || (crew_has_room(&b->crew) && !b->congested);
}

/* One job is kept ready for the next free slot.  The bar reads on, to learn the total. */
static bool
wants_job(const struct batch *b)
{
	bool enough_for_all_slots = b->jobs_made - b->account.jobs > b->crew.capacity;

	if (is_final(b->supply) || (b->weight >= MAX_WEIGHT && enough_for_all_slots))
		return false;
	return TAILQ_EMPTY(&b->waiting) || (b->bar.enabled && !b->options->pipe);
}

static bool
take_job(struct batch *b)
{
	struct job *job;

	if (!wants_job(b) || (b->supply = feed_next(&b->feed, &job)) == PULL_WAIT)
		return false;
	if (b->supply == PULL_ERROR)
		outbox_say("%s", product_error(b->feed.product));
	if (job == NULL)
		return false;
	TAILQ_INSERT_TAIL(&b->waiting, job, link);
	b->weight += job->weight;
	b->jobs_made++;
	return true;
}

static bool
start_job(struct batch *b)
{
	struct job *job = TAILQ_FIRST(&b->waiting);

	if (job == NULL || !can_start(b))
		return false;
	TAILQ_REMOVE(&b->waiting, job, link);
	crew_start(&b->crew, job);
	release_finished(b);
	return true;
}

/* Returns true if there is more to do without waiting. */
static bool
start_jobs(struct batch *b)
{
	crew_check_deadline(&b->crew);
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
	outbox_flush();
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
	bool listening = !b->congested && (b->crew.submitted > 0 || b->crew.ending == 0);
	struct pollfd fds[POLL_COUNT] = {
		[POLL_SIGNALS] = { .fd = b->signal_fd, .events = POLLIN },
		[POLL_CREW] = { .fd = listening ? weft_fd(b->crew.scope) : -1, .events = POLLIN },
		[POLL_INPUT] = { .fd = hungry ? product_fd(b->feed.product) : -1,
		    .events = POLLIN },
		[POLL_OUTPUT] = { .fd = outbox_waiting_fd(), .events = POLLOUT },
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
	return is_final(b->supply) && b->weight == 0;
}

static void
run_jobs(struct batch *b)
{
	for (;;) {
		int64_t until_ms;
		bool busy;

		write_out(b);
		regulate(b);
		busy = start_jobs(b);
		if (is_over(b))
			return;
		busy |= !TAILQ_EMPTY(&b->leaving) && outbox_passed(TAILQ_FIRST(&b->leaving)->mark);
		until_ms = crew_report_lingering(&b->crew);
		bar_update(&b->bar, progress_of(b));
		await_news(b, busy ? 0 : MIN(until_ms, MIN(b->crew.deadline_ms, b->bar.due_ms)));
	}
}

static bool
had_trouble(const struct batch *b)
{
	return b->account.by_kind[WEFT_COMPLETED] < b->account.jobs || b->feed.unread ||
	    b->feed.standing_failures > 0;
}

static void
sum_up(struct batch *b)
{
	uint64_t standing = b->feed.standing_failures;

	if (reader_has_left()) {
		outbox_hide_status();
		return;
	}
	bar_finish(&b->bar, progress_of(b));
	if (b->feed.unread)
		outbox_say("the input was not read to its end");
	if (standing > 0)
		outbox_say("%" PRIu64 " %s in the log; --resume-failed tries again", standing,
		    standing == 1 ? "failure stands" : "failures stand");
	if (b->interrupt != 0 || (had_trouble(b) && b->account.jobs > 0))
		account_sum_up(&b->account);
}

static void
write_last_words(struct batch *b)
{
	crew_wind_down(&b->crew, WEFT_CAUSE_CANCELLED);
	for (write_out(b); outbox_waiting_fd() != -1; write_out(b))
		await_news(b, NEVER);
}

static struct verdict
verdict_of(const struct batch *b)
{
	struct verdict verdict = { .signal = b->interrupt };

	if (verdict.signal == 0 && reader_has_left())
		verdict.signal = SIGPIPE;
	if (b->broken || b->feed.state == PULL_ERROR)
		verdict.status = EXIT_TROUBLE;
	else if (verdict.signal != 0 || (had_trouble(b) && !b->crew.goal_reached))
		verdict.status = EXIT_FAILURE;
	return verdict;
}

/* The log comes after all else that can be refused, so that a refusal leaves no log behind. */
static void
open_batch(struct batch *b, const struct options *o, struct template *template)
{
	*b = (struct batch){ .options = o, .patience_ends_ms = NEVER };
	TAILQ_INIT(&b->waiting);
	TAILQ_INIT(&b->leaving);
	b->account = (struct account){ .options = o, .template = template };
	relay_init(&b->relay, o);
	crew_open(&b->crew, o, template, &b->relay);
	feed_open(&b->feed, o, template);
	joblog_open(&b->log, o, template);
	feed_resume(&b->feed, b->log.history);
	b->signal_fd = signals_open();
	outbox_open();
	bar_init(&b->bar, o->bar);
}

struct verdict
batch_run(const struct options *options, struct template *template)
{
	struct verdict verdict;
	struct batch b;

	open_batch(&b, options, template);
	run_jobs(&b);
	if (joblog_close(&b.log) == -1)
		break_down(&b, "job log", errno);
	sum_up(&b);
	write_last_words(&b);
	verdict = verdict_of(&b);
	crew_close(&b.crew);
	feed_close(&b.feed);
	history_free(b.log.history);
	relay_free(&b.relay);
	close(b.signal_fd);
	return verdict;
}
