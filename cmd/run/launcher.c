/*
 * Starts a weft on each node through one srun, and writes what they send back.
 *
 * When Slurm ends a job it kills srun at once, with whatever output was on its way.  A node that
 * wrote its own log would then have rows for output that never arrived.  So a node sends each job's
 * row after its output, and the launcher settles the job as a batch would its own, with a committer
 * for each share.  It takes in nothing new until the last job has been settled, so the nodes wait
 * for a slow reader, and only one committer at a time has bytes in the output.
 */
#include "run/batch.h"

#include <err.h>
#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "common/clock.h"
#include "output/live.h"
#include "output/uplink.h"
#include "output/writer.h"
#include "run/committer.h"
#include "run/job_maker.h"
#include "run/node.h"
#include "run/srun.h"
#include "run/takeover.h"

enum { DRAIN_MS = 500, UPKEEP_MS = 100 };

struct node {
	char *log_name;
	struct joblog log;
	struct records records;
	struct committer committer;
	struct live live;
	struct snapshot snapshot;
	struct job *job; /* takes the output that comes ahead of a row */
	struct frame frame;
	bool has_ended;
};

struct launcher {
	const struct options *options;
	struct node *nodes;
	size_t count;
	struct summary summary;
	struct bar bar;

	struct srun srun;
	struct text line;
	struct node *settling; /* the one that has a job in its committer, or NULL */

	int64_t due_ms; /* of the next upkeep */
	int signal_fd, interrupt, interrupts;
	int64_t progress_ms; /* when the output last moved on, or weft was interrupted */
	uint64_t retired;
	uint64_t old_failures;
	int code;       /* the worst exit status so far */
	bool has_begun; /* a node has been heard from */
	bool is_stopping, has_lost_nodes;
};

static void
stop_nodes(struct launcher *l)
{
	if (!l->is_stopping)
		node_signal(&l->srun.input, SIGTERM);
	l->is_stopping = true;
}

static void
fail_on(struct launcher *l, int error, const char *what)
{
	if (error == 0 || error == ECANCELED)
		return;
	if (error != EPIPE && l->code != EXIT_TROUBLE)
		writer_say("%s: %s", what, strerror(error));
	l->code = error != EPIPE ? EXIT_TROUBLE : MAX(l->code, EXIT_FAILURE);
	stop_nodes(l);
}

/* A message of srun or of a node that exits in trouble, or what a site's prolog has printed. */
static void
pass_line_on(struct launcher *l, enum std_stream stream)
{
	struct span line;

	text_putc(&l->line, '\n');
	line = text_span(&l->line);
	take_label(&line);
	if (line.size > 1)
		writer_write_line(stream, line);
}

static void
print_output(struct job *job, struct unwritten *owner)
{
	for (int i = 0; i < STREAMS; i++) {
		enum std_stream stream = (enum std_stream)i;

		if (owner != NULL && (is_unfinished(&job->result) || owner->error != 0) &&
		    writer_is_once_only(stream))
			continue;
		/* The node could not know that its remark on the job would follow an open line. */
		if (owner != NULL && stream == STREAM_ERR && job->result.kind != WEFT_COMPLETED)
			writer_end_line();
		writer_move(stream, &job->streams[i].held, owner);
	}
}

static void
take_row(struct launcher *l, struct node *node)
{
	struct job *job = node->job;

	node->job = job_new(0);
	if (node->frame.bytes.size == 0) {
		print_output(job, NULL);
		job_free(job);
	} else if (log_give_row(job, node->frame.bytes.data)) {
		writer_use_undo(node->committer.is_resumable ? &node->committer.undo : NULL);
		print_output(job, &job->unwritten);
		committer_add(&node->committer, job);
		l->settling = node;
	} else {
		fail_on(l, EPROTO, "srun");
		job_free(job);
	}
}

static void
take_snapshot(struct node *node)
{
	text_resize(&node->snapshot.jobs, 0);
	if (live_parse(&node->snapshot, text_span(&node->frame.bytes)))
		live_write(&node->live, text_span(&node->frame.bytes));
}

static void
take_end(struct launcher *l, struct node *node)
{
	char *rest;
	long code = strtol(text_string(&node->frame.bytes), &rest, 10);

	l->code = (int)MAX(l->code, code);
	l->old_failures += strtoull(rest, NULL, 10);
	node->has_ended = true;
	node_release(&l->srun.input, (size_t)(node - l->nodes));
}

static void
take_frame(struct launcher *l, struct node *node)
{
	enum uplink_part part = node->frame.part;

	l->has_begun = true;
	if (part == UPLINK_ROW)
		take_row(l, node);
	else if (part == UPLINK_MESSAGE)
		writer_write_line(STREAM_ERR, text_span(&node->frame.bytes));
	else if (part == UPLINK_SNAPSHOT)
		take_snapshot(node);
	else if (part == UPLINK_END)
		take_end(l, node);
	else if (spool_add(&node->job->streams[part].held, text_span(&node->frame.bytes),
	             SPOOL_FOR_LATER) == -1)
		fail_on(l, node->job->unwritten.error = errno, "temporary file");
}

static void
take_output_line(struct launcher *l)
{
	struct span line = text_span(&l->line);
	uint64_t task = take_label(&line);
	struct node *node = task < l->count ? &l->nodes[task] : NULL;

	if (node != NULL)
		frame_add_line(&node->frame, line);
	if (node == NULL || node->frame.state == FRAME_NONE)
		pass_line_on(l, STREAM_OUT);
	else if (node->frame.state == FRAME_WHOLE)
		take_frame(l, node);
}

/* Returns true once all is written that can be, and no job is left to settle. */
static bool
write_out(struct launcher *l)
{
	struct node *node = l->settling;

	if (node != NULL) {
		committer_work(&node->committer);
		if (node->committer.count > 0)
			return false;
		l->settling = NULL;
		writer_use_undo(NULL);
		fail_on(l, node->log.outlet.error, "job log");
		fail_on(l, node->committer.undo.error, "job log");
		fail_on(l, node->committer.keep_error, "job log");
	}
	fail_on(l, writer_error(STREAM_OUT), "standard output");
	fail_on(l, writer_error(STREAM_ERR), "standard error");
	writer_flush(writer_queued());
	return writer_waiting_fd() == -1;
}

/* Returns true once it has dealt with every whole line. */
static bool
take_lines(struct launcher *l)
{
	while (write_out(l))
		if (srun_take_line(&l->srun.outputs[STREAM_OUT], &l->line))
			take_output_line(l);
		else if (srun_take_line(&l->srun.outputs[STREAM_ERR], &l->line))
			pass_line_on(l, STREAM_ERR);
		else
			return true;
	return false;
}

static struct progress
progress_of(const struct launcher *l)
{
	struct progress all = { 0 };

	for (size_t i = 0; i < l->count; i++)
		progress_add(&all, l->nodes[i].snapshot.progress, l->count);
	return all;
}

/*
 * At SIGTERM srun has its tasks killed.  That is for a step that may still be waiting for its CPUs,
 * and for nodes that have not answered two requests to stop.
 */
static void
interrupt(struct launcher *l, int signal)
{
	if (l->interrupts++ == 0) {
		l->interrupt = signal;
		l->progress_ms = now_ms();
	}
	if (l->srun.pid != 0 && (!l->has_begun || l->interrupts > 2))
		kill(l->srun.pid, SIGTERM);
}

static void
take_signals(struct launcher *l)
{
	for (int signal; (signal = signals_take(l->signal_fd)) != 0;) {
		node_signal(&l->srun.input, signal);
		if (signal == SIGTSTP) {
			signals_yield_to(SIGTSTP);
			node_signal(&l->srun.input, SIGCONT);
		} else if (signal != SIGUSR1 && signal != SIGUSR2) {
			interrupt(l, signal);
		}
	}
}

/* As in a batch, a reader gets a moment after a signal, and after the deadline while it reads on.
 */
static int64_t
limit_drain(struct launcher *l)
{
	int64_t ends_ms = l->interrupt != 0 ? 0 : l->options->control.ends_ms;

	if (writer_retired() != l->retired || !writer_awaits_reader())
		l->progress_ms = now_ms();
	l->retired = writer_retired();
	if (ends_ms == NEVER || !writer_awaits_reader())
		return NEVER;
	ends_ms = MAX(ends_ms, l->progress_ms) + DRAIN_MS;
	if (now_ms() >= ends_ms) {
		writer_give_up();
		l->code = MAX(l->code, EXIT_FAILURE);
		l->progress_ms = now_ms();
	}
	return ends_ms;
}

static void
await_events(struct launcher *l, bool is_idle, int64_t until_ms)
{
	struct pollfd fds[] = {
		{ is_idle ? l->srun.outputs[STREAM_OUT].fd : -1, POLLIN, 0 },
		{ is_idle ? l->srun.outputs[STREAM_ERR].fd : -1, POLLIN, 0 },
		{ l->signal_fd, POLLIN, 0 },
		{ writer_waiting_fd(), POLLOUT, 0 },
		{ l->srun.input.queue.size > 0 ? l->srun.input.fd : -1, POLLOUT, 0 },
	};

	if (!is_idle && writer_waiting_fd() == -1)
		until_ms = 0;
	poll(fds, LENGTH(fds), timeout_until(until_ms));
	take_signals(l);
	outlet_flush(&l->srun.input);
	for (int i = 0; i < STREAMS; i++)
		if (fds[i].revents != 0)
			srun_read(&l->srun.outputs[i]);
}

/* Returns when to call again. */
static int64_t
keep_up(struct launcher *l)
{
	int64_t until_ms = NEVER;

	if (now_ms() < l->due_ms)
		return l->due_ms;
	for (size_t i = 0; i < l->count; i++)
		until_ms = earlier(until_ms, joblog_sync(&l->nodes[i].log));
	bar_update(&l->bar, progress_of(l));
	l->due_ms = now_ms() + UPKEEP_MS;
	return earlier(until_ms, l->bar.due_ms);
}

static void
follow_nodes(struct launcher *l)
{
	for (bool is_idle; !(is_idle = take_lines(l)) || !srun_has_ended(&l->srun);) {
		int64_t until_ms = is_idle ? keep_up(l) : NEVER;

		await_events(l, is_idle, earlier(until_ms, limit_drain(l)));
	}
}

/* srun's status is that of the worst node, or its own.  Only a node that has refused gives 2. */
static void
report_missing_nodes(struct launcher *l)
{
	int status = srun_wait(&l->srun);
	size_t missing = 0;

	for (size_t i = 0; i < l->count; i++)
		missing += !l->nodes[i].has_ended;
	if (missing == 0)
		return;
	l->has_lost_nodes = true;
	l->code =
	    MAX(l->code, status == EXIT_TROUBLE || !l->has_begun ? EXIT_TROUBLE : EXIT_FAILURE);
	writer_say("%zu of %zu nodes did not finish; srun ended with status %d", missing, l->count,
	    status);
}

static void
sum_up(struct launcher *l)
{
	uint64_t kept = 0;

	for (size_t i = 0; i < l->count; i++) {
		if (joblog_check(&l->nodes[i].log) == -1)
			fail_on(l, errno, "job log");
		kept += l->nodes[i].log.position.kept_rows;
	}
	if (kept > 0 || l->summary.by_kind[WEFT_COMPLETED] < l->summary.jobs)
		l->code = MAX(l->code, EXIT_FAILURE);
	report_missing_nodes(l);
	if (writer_reader_has_left())
		return;
	bar_finish(&l->bar, progress_of(l));
	summary_print_standing(l->old_failures, kept);
	if (l->interrupt != 0 || (l->code != EXIT_SUCCESS && l->summary.jobs > 0))
		summary_print(&l->summary);
}

/* Whatever is wrong with the lists' headers is said once, and before a log is made. */
static void
check_lists(const struct options *o, struct template *template)
{
	static struct job_maker maker;

	job_maker_open(&maker, o, template);
}

static void
open_nodes(struct launcher *l, struct template *template)
{
	const struct options *o = l->options;
	struct share share = o->slurm.share;

	if (o->output.joblog != NULL)
		history_free(takeover(o, template));
	l->nodes = checked(calloc(l->count, sizeof(*l->nodes)));
	for (struct node *node = l->nodes; node < l->nodes + l->count; node++) {
		share.in_step.index = (uint64_t)(node - l->nodes);
		if (o->output.joblog != NULL)
			node->log_name = share_path(o->output.joblog, share);
		joblog_open(&node->log, node->log_name, o, template);
		records_open_none(&node->records, o, template);
		committer_open(&node->committer, o, &node->log, &l->summary, &node->records);
		live_open(&node->live, &node->log);
		node->job = job_new(0);
	}
	writer_use_undo(NULL);
}

static void
close_nodes(struct launcher *l)
{
	bool ended_early = l->interrupt != 0 || l->has_lost_nodes || l->summary.unfinished > 0;

	for (struct node *node = l->nodes; node < l->nodes + l->count; node++) {
		committer_close(&node->committer, ended_early, ended_early);
		sidecar_close(
		    &node->live.file, !node->has_ended && node->snapshot.progress.total > 0);
		records_end(&node->records);
		joblog_close(&node->log);
	}
}

struct exit_status
launcher_run(const struct options *o, struct template *template)
{
	static struct launcher l;
	struct rlimit files;

	l.options = o;
	l.count = (size_t)o->slurm.share.in_step.count;
	l.summary = (struct summary){ .options = o, .template = template };
	node_pack_lists(o, &l.srun.input.queue);
	check_lists(o, template);
	fd_raise_limit(&files); /* each log takes several */
	writer_open();
	open_nodes(&l, template);
	srun_start(&l.srun, node_command(o), node_environment(), files);
	l.signal_fd = signals_open();
	bar_init(&l.bar, o->output.bar, o->output.progress);
	follow_nodes(&l);
	sum_up(&l);
	while (!write_out(&l))
		await_events(&l, false, limit_drain(&l));
	close_nodes(&l);
	if (l.interrupt == 0 && writer_reader_has_left())
		l.interrupt = SIGPIPE;
	return (struct exit_status){ l.code, l.interrupt };
}
