/*
 * The main loop.  A job goes from the job maker to the waiting queue, to the runner, which runs it,
 * and to the ordering, which holds its output until its turn.  The committer then sees that output
 * written, and only then counts and logs the job.
 *
 * Two bounds keep memory flat.  Once there are too many jobs in memory, or their items are too
 * large, no input is read.  Once the writer's backlog is too large, no output is taken from jobs,
 * which then wait.  If they have a time limit they are paused, so that a slow reader cannot use it
 * up.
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
#include "common/jobserver.h"
#include "output/uplink.h"
#include "output/writer.h"
#include "run/node.h"
#include "run/report.h"
#include "run/shutdown.h"
#include "run/takeover.h"

enum {
	MAX_JOBS = 20000,
	MAX_ITEM_BYTES = 8 << 20,
	MAX_UNLOGGED_BYTES = 1 << 20,
	HIGH_BACKLOG = 4 << 20,
	LOW_BACKLOG = 1 << 20,
	REPEATED_SIGNAL_MS = 200, /* timeout(1) and a lost terminal each send their signal twice */
	STEPS_PER_ROUND = 256,    /* between checks for signals */
	OUTCOME_WAIT_MS = 500,    /* for an outcome that is known to be on its way */
	DRAIN_MS = 500
};

enum { POLL_SIGNALS, POLL_LAUNCHER, POLL_RUNNER, POLL_INPUT, POLL_OUTPUT, POLL_TOKEN, POLL_COUNT };

static void
fail_run(struct batch *b, const char *what, int error)
{
	if (!b->broken)
		writer_say("%s: %s", what, strerror(error));
	b->broken = true;
	state_stop(&b->state, WEFT_CAUSE_CANCELLED);
}

/* A reader that was given up is no error of weft's. */
static void
notice_outlet(struct batch *b, const struct outlet *outlet, const char *name)
{
	if (outlet->error != 0 && outlet->error != ECANCELED)
		fail_run(b, name != NULL ? quoted(name) : "job log", outlet->error);
}

static void
notice_errors(struct batch *b)
{
	static const char *const names[] = { "standard output", "standard error" };
	const struct output_options *o = &b->options->output;

	notice_outlet(b, &b->log.outlet, NULL);
	notice_outlet(b, &b->records.table.file.outlet, o->results);
	notice_outlet(b, &b->records.json.outlet, o->json);
	if (b->records.results.error != 0)
		fail_run(b, quoted(o->results), b->records.results.error);
	if (b->drafts.error != 0)
		fail_run(b, quoted(o->output), b->drafts.error);
	if (b->committer.undo.error != 0)
		fail_run(b, quoted(b->committer.undo.file.path.data), b->committer.undo.error);
	for (int i = 0; i < STREAMS; i++) {
		int error = writer_error((enum std_stream)i);

		if (error == EPIPE)
			state_stop(&b->state, WEFT_CAUSE_CANCELLED);
		else if (error != 0 && error != ECANCELED && b->interrupt == 0)
			fail_run(b, names[i], error);
	}
	if (writer_reader_has_left() && b->options->output.joblog == NULL)
		b->supply = PULL_END; /* nobody would hear of the items that are left */
	if (b->ordering.spool_error != 0 && !b->broken) {
		writer_say("cannot hold output in %s; set TMPDIR", quoted(spool_directory()));
		fail_run(b, "temporary file", b->ordering.spool_error);
	}
	if (b->committer.keep_error != 0)
		fail_run(b, quoted(b->committer.kept.file.path.data), b->committer.keep_error);
}

/*
 * Slurm adds its own line to the output file when it ends a job, after which nothing can be cut off
 * there.  So while other jobs run, a share prints none that a shutdown could still take back.
 * Returns when the next may be printed, or NEVER if none has to wait.
 */
static int64_t
delay_ends_ms(const struct batch *b)
{
	const struct job *job = TAILQ_FIRST(&b->ordering.delayed);

	if (job == NULL || b->state.ending != 0 || now_ms() > job->ended_ms + SHUTDOWN_WINDOW_MS ||
	    (is_final(b->supply) && b->count == 0 && TAILQ_EMPTY(&b->ordering.jobs)))
		return NEVER;
	return job->ended_ms + SHUTDOWN_WINDOW_MS + 1;
}

static void
release_finished(struct batch *b)
{
	struct job *job;

	while (delay_ends_ms(b) == NEVER &&
	    (job = ordering_release(&b->ordering, b->committer.item_bytes < MAX_UNLOGGED_BYTES)) !=
	        NULL)
		committer_add(&b->committer, job);
}

/* Stops waiting for the reader of an outlet, or with NULL for that of the jobs' output. */
static void
give_up_reader(struct batch *b, struct outlet *outlet)
{
	if (outlet == NULL) {
		writer_give_up();
		return;
	}
	outlet_break(outlet, ECANCELED);
	b->lost_records = true;
	writer_say("gave up waiting for the reader of %s",
	    outlet == &b->log.outlet              ? "the job log" :
	        outlet == &b->records.json.outlet ? "--json" :
	                                            "--results");
}

/*
 * After a signal, a reader gets only a moment to take the rest of the output.  After a deadline
 * nobody may be there to interrupt weft, so a reader gets more time only as long as it reads on.
 */
static void
limit_drain(struct batch *b)
{
	struct outlet *outlet = records_awaiting_reader(&b->records);
	uint64_t reached = writer_retired() + records_written(&b->records);
	bool reads_on = b->interrupt == 0 && reached != b->last_retired;

	b->last_retired = reached;
	if (outlet == NULL && !writer_awaits_reader()) {
		b->drain_ends_ms = NEVER;
	} else if (b->drain_ends_ms == NEVER || reads_on) {
		b->drain_ends_ms = now_ms() + DRAIN_MS;
	} else if (now_ms() >= b->drain_ends_ms) {
		give_up_reader(b, outlet);
		b->drain_ends_ms = now_ms() + DRAIN_MS; /* for the next reader */
	}
}

/* While this holds, nothing is written or logged, as the last jobs may have to be taken back. */
static bool
suspects_shutdown(const struct batch *b)
{
	return b->shutdown_signs != 0;
}

/* With both signs the shutdown is certain, and the jobs that ended around it are taken back. */
static void
note_shutdown_sign(struct batch *b, enum shutdown_sign sign)
{
	int64_t from_ms;

	if (!b->committer.takes_back || b->is_summed_up)
		return;
	if (b->shutdown_signs == 0)
		b->first_sign_ms = now_ms();
	if ((b->shutdown_signs |= sign) != (SIGN_SIGNAL | SIGN_LOST_SUPERVISOR))
		return;
	b->shutdown_signs = 0;
	from_ms = b->first_sign_ms - SHUTDOWN_WINDOW_MS;
	drafts_take_back(&b->drafts, from_ms);
	committer_take_back(&b->committer, from_ms, TAILQ_FIRST(&b->ordering.jobs));
}

/* What the writer hands back of a job that is still running is meant to be shown now. */
static void
send_live_output(struct batch *b)
{
	struct job *job;

	TAILQ_FOREACH(job, &b->runner.running, run_link)
		if (has_unwritten(job)) {
			uplink_send_output(job);
			uplink_send(UPLINK_ROW, span_of(""));
		}
}

static void
write_out(struct batch *b)
{
	if (suspects_shutdown(b))
		return;
	committer_work(&b->committer);
	if (uplink_is_open() && b->options->output.grouping != GROUP_BY_JOB)
		send_live_output(b);
	if ((b->interrupt != 0 || b->state.is_overdue) && b->runner.submitted == 0)
		limit_drain(b);
	notice_errors(b);
}

/* Output is always taken from jobs that are being killed, since there cannot be much more of it. */
static void
apply_backpressure(struct batch *b)
{
	const struct options *o = b->options;

	b->pace.is_congested = !b->state.is_killing && !b->state.is_overdue &&
	    writer_backlog() > (b->pace.is_congested ? LOW_BACKLOG : HIGH_BACKLOG);
	state_pause(&b->state,
	    b->pace.is_congested &&
	        (o->control.timeout_ms != UNSET || o->control.timeout_word != NULL ||
	            o->control.linger_ms != UNSET));
}

/* Once the run is ending a start takes no slot: it only has the job counted and logged. */
static bool
may_start(struct batch *b, const struct job *job)
{
	if (job == NULL || b->state.ending != 0)
		return job != NULL;
	return records_awaiting_reader(&b->records) == NULL && pace_admit(&b->pace, job);
}

static size_t
jobs_in_memory(const struct batch *b)
{
	return b->count + b->ordering.count + b->committer.count;
}

/* However large the items are, every slot can have a job. */
static bool
holds_too_many(const struct batch *b)
{
	size_t room =
	    b->options->control.slots_file != NULL ? (unsigned)b->pace.slots : b->runner.capacity;

	return jobs_in_memory(b) > room &&
	    (jobs_in_memory(b) >= MAX_JOBS + room ||
	        b->item_bytes + b->ordering.item_bytes + b->committer.item_bytes >= MAX_ITEM_BYTES);
}

/* One job is kept ready for the next free slot.  The bar, --status and --halt need the total. */
static bool
wants_job(const struct batch *b)
{
	if (is_final(b->supply))
		return false;
	if (b->state.needs_total && b->state.ending == 0)
		return true;
	if (holds_too_many(b))
		return false;
	return TAILQ_EMPTY(&b->waiting) || b->options->control.halt.percent > 0 ||
	    ((b->bar.enabled || b->committer.is_resumable || b->live.is_sent) &&
	        !b->options->input.pipe);
}

static void
warn_of_order(struct batch *b)
{
	if (b->maker.is_out_of_order && !b->warned_of_order)
		writer_say("-k cannot put the output of jobs that run again in its place; "
		           "it follows what was printed before");
	b->warned_of_order = b->maker.is_out_of_order;
}

static bool
take_job(struct batch *b)
{
	struct job *job;

	if (!wants_job(b) || (b->supply = job_maker_next(&b->maker, &job)) == PULL_WAIT)
		return false;
	if (b->supply == PULL_ERROR)
		writer_say("%s", lists_error(b->maker.lists));
	warn_of_order(b);
	b->jobs_made += job != NULL && job->kept == NULL;
	state_set_total(&b->state, b->jobs_made, is_final(b->supply));
	if (job == NULL)
		return is_final(b->supply); /* which may settle a halt */
	TAILQ_INSERT_TAIL(&b->waiting, job, link);
	b->count++;
	b->item_bytes += job->item_bytes;
	return true;
}

static bool
start_job(struct batch *b)
{
	struct job *job = TAILQ_FIRST(&b->waiting);

	if (!may_start(b, job))
		return false;
	TAILQ_REMOVE(&b->waiting, job, link);
	b->count--;
	b->item_bytes -= job->item_bytes;
	if (job->kept != NULL)
		committer_fetch(&b->committer, job);
	runner_start(&b->runner, job);
	release_finished(b);
	return true;
}

static bool
retry_job(struct batch *b)
{
	if (!may_start(b, TAILQ_FIRST(&b->runner.retrying)))
		return false;
	runner_retry(&b->runner);
	release_finished(b);
	return true;
}

static void
listen_to_jobs(struct batch *b)
{
	for (int step = 0; step < STEPS_PER_ROUND && runner_listen(&b->runner); step++) {
		release_finished(b);
		if (writer_backlog() > HIGH_BACKLOG)
			return;
	}
}

/* Jobs have no terminal, so Ctrl-Z reaches them only through weft. */
static void
suspend(struct batch *b)
{
	int64_t since = now_ms();

	state_pause(&b->state, true);
	writer_hide_status();
	write_out(b);
	if (b->launcher_fd != -1) /* its next signal is SIGCONT */
		poll(
		    (struct pollfd[]){ { b->launcher_fd, POLLIN, 0 }, { b->signal_fd, POLLIN, 0 } },
		    2, -1);
	else
		signals_yield_to(SIGTSTP);
	state_pause(&b->state, false);
	b->bar.started_ms += now_ms() - since;
}

static void
interrupt(struct batch *b, int signal)
{
	state_stop(&b->state, WEFT_CAUSE_CANCELLED);
	if (b->interrupt == 0) {
		b->interrupt = signal;
		b->interrupted_ms = now_ms();
		note_shutdown_sign(b, SIGN_SIGNAL);
	} else if (signal == SIGINT || now_ms() > b->interrupted_ms + REPEATED_SIGNAL_MS) {
		weft_stop(b->state.scope); /* a second stop skips the grace */
		b->supply = PULL_END;
	}
}

static void
start_no_more(struct batch *b)
{
	if (b->state.ending != 0)
		return;
	state_wind_down(&b->state, WEFT_CAUSE_CANCELLED);
	weft_drop_queued(b->state.scope);
	writer_say("starting no more jobs; those that are running may finish");
}

/*
 * The library calls a job running until its outcome is taken, which a slow reader can delay for
 * long.  So the outcomes that are ready are taken first, however large the backlog is.
 */
static void
list_running(struct batch *b)
{
	struct pollfd news = { .fd = weft_fd(b->state.scope), .events = POLLIN };
	weft_counters counters = { 0 };
	size_t submitted = b->runner.submitted;

	weft_read_counters(b->state.scope, &counters);
	while (submitted - b->runner.submitted < counters.finished &&
	    (runner_listen(&b->runner) || poll(&news, 1, OUTCOME_WAIT_MS) == 1))
		release_finished(b);
	report_running(&b->runner);
}

static void
obey(struct batch *b, int signal)
{
	if (signal == SIGTSTP)
		suspend(b);
	else if (signal == SIGUSR1)
		list_running(b);
	else if (signal == SIGUSR2)
		start_no_more(b);
	else if (signal != SIGCONT)
		interrupt(b, signal);
}

static void
obey_launcher(struct batch *b)
{
	int signal = node_take_signal(b->options, &b->launcher_fd);

	if (signal != 0)
		obey(b, signal);
}

/* Acts on the pending signals, and returns whether there were any. */
static bool
take_signals(struct batch *b)
{
	int count = 0;

	for (int signal; (signal = signals_take(b->signal_fd)) != 0; count++)
		obey(b, signal);
	return count > 0;
}

/*
 * Returns true if there is more to do without waiting.  Making a job can take long, as when a
 * resume skips many, so signals are checked before each start.  A signal ends the round, since it
 * changes what the main loop has to wait for.
 */
static bool
start_jobs(struct batch *b)
{
	bool has_more = true;

	release_finished(b);
	pace_begin_round(&b->pace);
	for (int step = 0; step < STEPS_PER_ROUND && has_more; step++) {
		if (b->state.ending == 0 && !TAILQ_EMPTY(&b->waiting) && take_signals(b))
			break;
		if (b->state.ending != 0)
			job_maker_cut(&b->maker);
		has_more = retry_job(b) || start_job(b) || take_job(b);
	}
	pace_end_round(&b->pace);
	runner_release_held(&b->runner);
	return has_more;
}

/* The descriptor that weft waits to write to.  Nothing else is written while a record waits. */
static int
awaited_fd(struct batch *b)
{
	const struct outlet *outlet = records_awaiting_reader(&b->records);

	if (suspects_shutdown(b))
		return -1;
	return outlet != NULL ? outlet->fd : writer_waiting_fd();
}

/* Waits until something can be done or the given time has come, and takes in what is new. */
static void
poll_events(struct batch *b, int64_t until_ms)
{
	bool hungry = b->supply == PULL_WAIT && wants_job(b);
	bool listening = !b->pace.is_congested && !b->runner.scope_is_gone &&
	    (b->runner.submitted > 0 || b->state.ending == 0 || suspects_shutdown(b));
	struct pollfd fds[POLL_COUNT] = {
		[POLL_SIGNALS] = { .fd = b->signal_fd, .events = POLLIN },
		[POLL_LAUNCHER] = { .fd = b->launcher_fd, .events = POLLIN },
		[POLL_RUNNER] = { .fd = listening ? weft_fd(b->state.scope) : -1,
		    .events = POLLIN },
		[POLL_INPUT] = { .fd = hungry ? lists_fd(b->maker.lists) : -1, .events = POLLIN },
		[POLL_OUTPUT] = { .fd = awaited_fd(b), .events = POLLOUT },
		[POLL_TOKEN] = { .fd = b->pace.awaits_token ? jobserver_fd() : -1,
		    .events = POLLIN },
	};

	if (fds[POLL_OUTPUT].fd != -1)
		until_ms = MIN(until_ms, b->drain_ends_ms);
	if (poll(fds, POLL_COUNT, timeout_until(until_ms)) <= 0)
		return;
	if (fds[POLL_SIGNALS].revents != 0)
		take_signals(b);
	if (fds[POLL_LAUNCHER].revents != 0)
		obey_launcher(b);
	if (fds[POLL_INPUT].revents != 0)
		lists_wait(b->maker.lists, 0);
	if (fds[POLL_RUNNER].revents != 0)
		listen_to_jobs(b);
}

static bool
is_over(struct batch *b)
{
	return is_final(b->supply) && jobs_in_memory(b) == 0 && !suspects_shutdown(b) &&
	    records_awaiting_reader(&b->records) == NULL;
}

/* Forgets a sign that the other has not followed in time.  Returns when to call again. */
static int64_t
watch_for_shutdown(struct batch *b)
{
	bool awaits_loss;
	int64_t until_ms;

	if (b->runner.lost_supervisor)
		note_shutdown_sign(b, SIGN_LOST_SUPERVISOR);
	b->runner.lost_supervisor = false;
	awaits_loss = b->shutdown_signs == SIGN_SIGNAL && b->runner.submitted > 0;
	until_ms = b->first_sign_ms + (awaits_loss ? SHUTDOWN_SWEEP_MS : SHUTDOWN_WINDOW_MS);
	if (now_ms() >= until_ms)
		b->shutdown_signs = 0;
	return suspects_shutdown(b) ? until_ms : NEVER;
}

/* Lets go of the jobs that no shutdown can take back any more.  Returns when to call again. */
static int64_t
forget_old_jobs(struct batch *b)
{
	int64_t before_ms = now_ms() - SHUTDOWN_WINDOW_MS, backup_ms, commit_ms;

	if (suspects_shutdown(b))
		return NEVER;
	backup_ms = drafts_forget(&b->drafts, before_ms);
	commit_ms = uplink_is_open() ? committer_forget(&b->committer, before_ms) : NEVER;
	return earlier(backup_ms == NEVER ? NEVER : backup_ms + 2 * SHUTDOWN_WINDOW_MS,
	    commit_ms == NEVER ? NEVER : commit_ms + SHUTDOWN_WINDOW_MS + 1);
}

static void
run_jobs(struct batch *b)
{
	for (;;) {
		int64_t until_ms = watch_for_shutdown(b);
		bool busy;

		state_check_deadline(&b->state);
		write_out(b);
		apply_backpressure(b);
		busy = start_jobs(b) || b->runner.lost_supervisor;
		until_ms = earlier(until_ms, delay_ends_ms(b));
		release_finished(b);
		if (is_over(b) &&
		    (!b->committer.takes_back || now_ms() >= b->runner.earliest_exit_ms))
			return;
		busy |= !suspects_shutdown(b) && committer_is_due(&b->committer);
		until_ms = earlier(until_ms, is_over(b) ? b->runner.earliest_exit_ms : NEVER);
		until_ms = earlier(until_ms, report_lingering(&b->runner));
		until_ms = earlier(until_ms, earlier(b->pace.wake_ms, b->state.deadline_ms));
		until_ms = earlier(until_ms, forget_old_jobs(b));
		until_ms = earlier(until_ms, joblog_sync(&b->log));
		until_ms = earlier(until_ms, report_progress(b));
		poll_events(b, busy ? 0 : until_ms);
	}
}

static bool
leaves_work(const struct batch *b)
{
	return b->summary.unfinished > 0 || b->maker.unread || b->log.position.kept_rows > 0 ||
	    b->broken || b->interrupt != 0;
}

/* The summary may wait for a slow reader too, and signals and the deadline still count. */
static void
flush_summary(struct batch *b)
{
	state_wind_down(&b->state, WEFT_CAUSE_CANCELLED);
	for (write_out(b); writer_waiting_fd() != -1; write_out(b)) {
		poll_events(b, b->state.deadline_ms);
		state_check_deadline(&b->state);
	}
}

/*
 * The launcher sums up, so a node that could tell it all exits 0, and srun has nothing to report.
 * Once its tasks have exited, srun drops what a slow reader has not taken within a minute.  So the
 * node stays until the launcher has it all.
 */
static struct exit_status
report_to_launcher(struct batch *b, struct exit_status status)
{
	struct text end = { 0 };

	b->live.due_ms = 0;
	report_progress(b);
	text_printf(&end, "%d %" PRIu64, status.code, b->maker.old_failures);
	uplink_send(UPLINK_END, text_span(&end));
	text_free(&end);
	flush_summary(b);
	while (b->launcher_fd != -1 && b->interrupt == 0 && writer_error(STREAM_OUT) == 0)
		poll_events(b, NEVER);
	return (struct exit_status){ .code = writer_error(STREAM_OUT) != 0 };
}

/* The log is opened after all else that can fail, so that a refused run leaves no log behind. */
static void
open_batch(struct batch *b, const struct options *o, struct template *template)
{
	*b = (struct batch){ .options = o, .drain_ends_ms = NEVER };
	TAILQ_INIT(&b->waiting);
	b->summary = (struct summary){ .options = o, .template = template };
	ordering_init(
	    &b->ordering, o, template, &b->records.results, &b->drafts, &b->committer.count);
	pace_init(&b->pace, &o->control, &b->runner);
	runner_open(&b->runner, o, template, &b->state, &b->ordering);
	job_maker_open(&b->maker, o, template);
	drafts_init(&b->drafts, template, o->confine.sandbox);
	records_open(&b->records, o, template, b->maker.lists);
	b->ordering.has_json_between = b->records.json.is_shared;
	takeover_open_log(&b->log, o, template);
	job_maker_resume(&b->maker, b->log.history);
	b->signal_fd = signals_open();
	b->launcher_fd = uplink_is_open() ? STDIN_FILENO : -1;
	writer_open();
	jobserver_guard();
	committer_open(&b->committer, o, &b->log, &b->summary, &b->records);
	live_open(&b->live, &b->log);
	b->runner.is_resumable = b->committer.is_resumable;
	bar_init(&b->bar, o->output.bar, o->output.progress);
}

struct exit_status
batch_run(const struct options *options, struct template *template)
{
	struct exit_status status;
	static struct batch b;
	bool ended_early;

	open_batch(&b, options, template);
	run_jobs(&b);
	committer_forget(&b.committer, NEVER);
	if (joblog_check(&b.log) == -1)
		fail_run(&b, "job log", errno);
	if (records_tidy(&b.records) == -1)
		fail_run(&b, quoted(options->output.results), errno);
	ended_early = b.state.ending != 0;
	report_end(&b);
	flush_summary(&b);
	status = report_exit_status(&b);
	if (uplink_is_open())
		status = report_to_launcher(&b, status);
	weft_close(b.state.scope);
	committer_close(&b.committer, leaves_work(&b), ended_early);
	drafts_close(&b.drafts);
	sidecar_close(&b.live.file, false);
	records_end(&b.records);
	joblog_close(&b.log);
	return status;
}
