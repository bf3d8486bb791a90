/*
 * The loop of --once.  The job has weft's own streams, so none of its bytes come through here,
 * except at a terminal (relay.c) and for an input that another try will need again (replay.c).
 *
 * The job is in another session, where no signal for weft's process group reaches it.  So weft
 * passes those on, and in turn sends its own group what the job's terminal has made of a key.
 */
#include "once/once.h"

#include <err.h>
#include <errno.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "common/clock.h"
#include "common/file.h"
#include "job/needs.h"
#include "job/reason.h"
#include "job/tries.h"
#include "once/ending.h"
#include "once/group.h"
#include "once/keyboard.h"
#include "once/replay.h"
#include "output/json.h"
#include "output/refusals.h"
#include "output/summary.h"
#include "output/writer.h"
#include "run/report.h"
#include "run/settings.h"
#include "run/spec.h"

enum { STANDARD_STREAMS = 3 };

enum {
	POLL_SIGNALS,
	POLL_SCOPE,
	POLL_MESSAGES,
	POLL_RECORD,
	POLL_REPLAY,
	POLL_RELAY = POLL_REPLAY + REPLAY_POLL_COUNT,
	POLL_COUNT = POLL_RELAY + RELAY_POLL_COUNT
};

enum phase {
	IDLE,     /* before, between and after the tries */
	STARTING, /* the command's process is not known yet */
	RUNNING,
	LINGERING /* the command has exited, and its background processes have not */
};

struct once {
	const struct options *options;
	struct template *template;
	struct job *job;
	weft_scope *scope;
	struct spec_maker specs;
	weft_descriptor streams[STANDARD_STREAMS];
	bool has_terminal;
	struct relay relay;
	struct keyboard keyboard;
	struct replay replay;
	struct refusals refusals;
	struct record_file json;

	enum phase phase;
	pid_t command;
	int signal_fd;
	sigset_t unsent; /* signals that came while it was starting */
	int interrupt;   /* the last signal that was meant to end the job, or 0 */
	bool is_stopping;
	bool is_impatient; /* a signal has come with no job to pass it to, so weft waits no more */
};

static struct once the_run; /* static for the sake of restore_terminal */

static void
restore_terminal(void)
{
	console_give_back(&the_run.relay.console);
}

/* ---- Signals ---- */

/* A second weft_stop would skip the grace, and timeout(1) sends its signal twice. */
static void
stop_job(struct once *once, int signal)
{
	once->interrupt = signal;
	if (!once->is_stopping)
		weft_stop(once->scope);
	once->is_stopping = true;
}

/* Returns once weft has been continued.  Time until then does not count against the job. */
static void
suspend(struct once *once, bool with_group)
{
	weft_pause(once->scope);
	if (once->has_terminal) {
		relay_drain(&once->relay);
		console_give_back(&once->relay.console);
		once->relay.has_passed_keys = false;
	}
	if (with_group)
		kill(0, SIGTSTP);
	signals_yield_to(SIGTSTP);
	if (once->has_terminal)
		relay_resize(&once->relay);
	weft_resume(once->scope);
	/* If weft could not be stopped, the library may never have seen the pause. */
	group_signal(once->command, SIGCONT, true);
}

/* SIGUSR1 and SIGUSR2 are for a program that expects them, and would kill its children. */
static void
pass_on(struct once *once, int signal)
{
	bool is_interrupt = signal != SIGUSR1 && signal != SIGUSR2;

	if (is_interrupt)
		once->interrupt = signal;
	if (once->phase == IDLE)
		once->is_impatient |= is_interrupt;
	else if (signal == SIGTERM || (is_interrupt && once->phase == LINGERING))
		stop_job(once, signal);
	else if (once->phase == STARTING)
		sigaddset(&once->unsent, signal);
	else
		group_signal(once->command, signal, is_interrupt);
}

static void
take_signals(struct once *once)
{
	for (int signal; (signal = signals_take(once->signal_fd)) != 0;) {
		if (signal == SIGTSTP) {
			suspend(once, false);
		} else if (signal ==
		    SIGCONT) { /* after SIGSTOP, a shell may have had the terminal */
			console_give_back(&once->relay.console);
			relay_resize(&once->relay);
		} else if (signal == SIGWINCH) {
			relay_resize(&once->relay);
		} else {
			pass_on(once, signal);
		}
	}
}

/* ---- News of the job ---- */

static void
note_start(struct once *once, pid_t command)
{
	once->phase = RUNNING;
	once->command = command;
	for (int signal = 1; signal < NSIG; signal++)
		if (sigismember(&once->unsent, signal) == 1)
			pass_on(once, signal);
	sigemptyset(&once->unsent);
}

/* Background processes ignore Ctrl-C, so from here on it has to reach weft itself. */
static void
note_lingering(struct once *once)
{
	once->phase = LINGERING;
	once->job->linger_notice_ms = now_ms() + LINGER_NOTICE_MS;
	console_give_back(&once->relay.console);
	if (once->interrupt != 0)
		stop_job(once, once->interrupt);
}

static void
watch(void *context, const weft_event *event)
{
	struct once *once = context;

	if (event->type == WEFT_EVENT_STARTED)
		note_start(once, event->pid);
	else if (event->type == WEFT_EVENT_LINGERING)
		note_lingering(once);
	else if (event->type == WEFT_EVENT_REFUSED)
		refusals_report(&once->refusals, once->job, event);
}

static void
listen_to_job(struct once *once)
{
	weft_outcome *outcome;

	if (weft_next(once->scope, &outcome, 0) != 1) {
		if (errno != EAGAIN)
			err(EXIT_TROUBLE, "cannot follow the job");
		return;
	}
	tries_take_outcome(&once->options->control, once->job, outcome);
	if (once->job->result.kind == WEFT_COMPLETED && outcome->cut_short != 0)
		mark_abandoned(&once->job->result, outcome->cut_short);
	weft_outcome_free(outcome);
	once->phase = IDLE;
	once->command = 0;
}

/* In the background weft stops, as a program that reads a terminal does, unless it has to time. */
static void
tend_terminal(struct once *once, const struct pollfd *events)
{
	const struct control_options *o = &once->options->control;
	bool had_traffic = relay_read(&once->relay, events);
	enum keyboard_news news = once->phase != RUNNING ?
	    KEYBOARD_NOTHING :
	    keyboard_tend(&once->keyboard, &once->relay, once->command, had_traffic);

	if (news == KEYBOARD_JOB_STOPPED)
		suspend(once, true);
	else if (news == KEYBOARD_GONE_FOR_GOOD && once->interrupt == 0)
		pass_on(once, SIGHUP);
	else if (news == KEYBOARD_NEEDED && o->timeout_ms == UNSET && o->deadline_ms == UNSET &&
	    once->interrupt == 0)
		kill(0, SIGTTIN);
	relay_write(&once->relay);
}

/* ---- Waiting ---- */

/* A message waits until the command has ended, since it would break into its lines or screen. */
static int
messages_fd(const struct once *once)
{
	bool must_wait = once->phase == STARTING || once->phase == RUNNING;

	return must_wait || once->relay.output.size > 0 ? -1 : writer_waiting_fd();
}

static void
list_events(const struct once *once, struct pollfd *events)
{
	const struct outlet *record = &once->json.outlet;

	for (int i = 0; i < POLL_COUNT; i++)
		events[i] = (struct pollfd){ .fd = -1 };
	events[POLL_SIGNALS] = (struct pollfd){ once->signal_fd, POLLIN, 0 };
	events[POLL_MESSAGES] = (struct pollfd){ messages_fd(once), POLLOUT, 0 };
	if (record->queue.size > 0)
		events[POLL_RECORD] = (struct pollfd){ record->fd, POLLOUT, 0 };
	if (once->phase != IDLE) {
		events[POLL_SCOPE] = (struct pollfd){ weft_fd(once->scope), POLLIN, 0 };
		replay_events(&once->replay, &events[POLL_REPLAY]);
	}
	if (once->has_terminal)
		relay_events(&once->relay, &events[POLL_RELAY]);
}

/* Waits until something can be done or the given time has come, and does it. */
static void
take_events(struct once *once, int64_t until_ms)
{
	struct pollfd events[POLL_COUNT];

	list_events(once, events);
	if (once->has_terminal && once->phase == RUNNING)
		until_ms = earlier(until_ms, once->keyboard.due_ms);
	if (poll(events, POLL_COUNT, timeout_until(until_ms)) == -1 && errno != EINTR)
		err(EXIT_TROUBLE, "poll");
	if (events[POLL_SIGNALS].revents != 0)
		take_signals(once);
	if (events[POLL_SCOPE].revents != 0)
		listen_to_job(once);
	if (events[POLL_MESSAGES].revents != 0)
		writer_flush(writer_queued());
	if (events[POLL_RECORD].revents != 0)
		outlet_flush(&once->json.outlet);
	replay_move(&once->replay, &events[POLL_REPLAY]);
	if (once->has_terminal)
		tend_terminal(once, &events[POLL_RELAY]);
}

static void
await_end(struct once *once)
{
	int64_t *notice_ms = &once->job->linger_notice_ms;

	for (*notice_ms = NEVER; once->phase != IDLE; take_events(once, *notice_ms))
		if (now_ms() >= *notice_ms) {
			report_lingering_job(once->job, once->options);
			*notice_ms = NEVER;
		}
}

static void
await_screen(struct once *once)
{
	while (!relay_drain(&once->relay) && !once->is_impatient)
		take_events(once, NEVER);
}

static void
await_readers(struct once *once)
{
	writer_flush(writer_queued());
	while (
	    (writer_waiting_fd() != -1 || once->json.outlet.queue.size > 0) && !once->is_impatient)
		take_events(once, NEVER);
}

/* ---- Tries ---- */

static void
show_command(const struct once *once, FILE *stream)
{
	struct text line = { 0 };

	job_show(once->job, once->template, isatty(fileno(stream)) ? QUOTE_VISIBLE : QUOTE_PORTABLE,
	    &line);
	fprintf(stream, "%s\n", text_string(&line));
	text_free(&line);
}

static void
start_try(struct once *once)
{
	const struct options *o = once->options;
	bool is_last = ++once->job->tries == o->control.tries;
	weft_spec spec = spec_for_job(&once->specs, once->job);
	int input = replay_begin_try(&once->replay, is_last);

	if (spec.directory != NULL && access(spec.directory, X_OK) == -1)
		err(EXIT_TROUBLE, "cannot start in %s", quoted(spec.directory));
	if (o->output.traces)
		show_command(once, stderr);
	if (once->has_terminal)
		relay_begin_try(&once->relay);
	if (input != STDIN_FILENO)
		once->streams[STDIN_FILENO].fd = input;
	spec.descriptors = once->streams;
	spec.descriptor_count = STANDARD_STREAMS;
	if (weft_submit(once->scope, &spec) == -1)
		err(EXIT_TROUBLE, "cannot start the job");
	if (input != STDIN_FILENO)
		close(input);
	if (is_last) /* the library's processes then end with the job, and not after weft's word */
		weft_drain(once->scope);
	once->phase = STARTING;
}

static void
leave_terminal(struct once *once)
{
	const weft_outcome *result = &once->job->result;
	struct relay *relay = &once->relay;

	await_screen(once);
	if (result->cause != WEFT_CAUSE_RETURNED)
		modes_undo(&relay->modes, &relay->output);
	if (!ending_is_ordinary(result) && relay->is_mid_line)
		text_puts(&relay->output, "\r\n");
	await_screen(once);
	console_give_back(&relay->console);
	relay->is_mid_line = false;
	if (once->interrupt == 0)
		once->interrupt = relay->typed_signal;
}

/* Returns false if there is to be no other try after all. */
static bool
await_next_try(struct once *once)
{
	const struct control_options *o = &once->options->control;
	int64_t due_ms = earlier(now_ms() + tries_wait_ms(o, once->job), o->ends_ms);

	while (now_ms() < due_ms && !once->is_impatient)
		take_events(once, due_ms);
	if (!once->is_impatient && now_ms() < o->ends_ms)
		return true;
	mark_abandoned(
	    &once->job->result, once->is_impatient ? WEFT_CAUSE_CANCELLED : WEFT_CAUSE_DEADLINE);
	return false;
}

static void
run_tries(struct once *once)
{
	do {
		start_try(once);
		await_end(once);
		if (once->has_terminal)
			leave_terminal(once);
		needs_grow(once->job, once->options);
	} while (once->interrupt == 0 &&
	    tries_deserves_another(&once->options->control, once->job) && await_next_try(once));
}

/* ---- The whole ---- */

static void
choose_streams(struct once *once)
{
	for (int fd = 0; fd < STANDARD_STREAMS; fd++) {
		once->streams[fd] = (weft_descriptor){ fd, fd };
		if (once->has_terminal && console_is(&once->relay.console, fd))
			once->streams[fd].fd = once->relay.slave;
		else if (once->has_terminal && once->options->confine.sandbox && isatty(fd))
			errx(EXIT_TROUBLE,
			    "the standard streams lead to two terminals, and a job in the sandbox gets "
			    "only one; put cat(1) between weft and the other");
	}
}

static void
open_record(struct once *once)
{
	static struct joblog no_log;
	const struct options *o = once->options;

	record_file_open(&once->json, "--json", o->output.json, o, once->template, NULL);
	if (once->json.outlet.is_file && is_same_file(once->json.outlet.fd, STDIN_FILENO))
		errx(EXIT_TROUBLE, "--json %s would overwrite the input", quoted(o->output.json));
	record_file_start(&once->json, &no_log, SIDECAR_JSON_UNDO, true);
}

static void
open_scope(struct once *once)
{
	const struct options *o = once->options;
	weft_run *run = settings_new_run(o);

	weft_route_output(
	    run, WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD); /* the spec has the streams */
	weft_watch(run, watch, once);
	weft_watch_starts(run);
	if (once->has_terminal)
		weft_terminal(run, once->relay.slave);
	once->scope = settings_open(run);
}

static void
open_run(struct once *once)
{
	const struct options *o = once->options;

	once->has_terminal = relay_open(&once->relay);
	choose_streams(once);
	replay_open(&once->replay, o->control.tries);
	spec_maker_init(&once->specs, o, once->template);
	open_scope(once);
	open_record(once);
	once->signal_fd = signals_open();
	if (once->has_terminal) {
		signals_add(once->signal_fd, SIGWINCH);
		signals_add(once->signal_fd, SIGCONT);
		atexit(restore_terminal);
	}
	writer_open();
}

static void
report(struct once *once)
{
	const struct job *job = once->job;
	struct text reason = { 0 };

	if (!ending_is_ordinary(&job->result)) {
		reason_put(&reason, job, once->options, once->template);
		writer_say("%s: %s", reason_kind(job->result.kind), text_string(&reason));
		text_free(&reason);
	}
	summary_announce_leftovers(job, NULL);
	if (once->options->confine.explain)
		refusals_advise(&once->refusals, &once->options->confine);
	json_add(&once->json, job);
	await_readers(once);
}

static int
record_error(const struct once *once)
{
	return once->json.is_shared ? writer_error(once->json.stream) : once->json.outlet.error;
}

struct exit_status
once_run(const struct options *options, struct template *template)
{
	struct once *once = &the_run;
	struct exit_status status;

	*once = (struct once){ .options = options, .template = template, .job = job_new(1) };
	job_add_item(once->job, item_new(span_of(""), NULL));
	if (options->command.dry_run) {
		show_command(once, stdout);
		flush_stdout();
		return (struct exit_status){ 0 };
	}
	open_run(once);
	run_tries(once);
	report(once);
	weft_close(once->scope);
	if (record_error(once) != 0)
		errx(EXIT_TROUBLE, "%s: %s", quoted(once->json.path), strerror(record_error(once)));
	status = ending_status(&once->job->result, once->interrupt);
	if (status.signal != 0 && status.signal == once->relay.typed_signal)
		kill(0, status.signal);
	return status;
}
