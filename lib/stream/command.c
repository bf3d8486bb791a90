/*
 * The source over a command's records.  Its stdout is a pipe that the caller reads, so the command
 * waits for a slow consumer.  Of its stderr only the end is kept: it may run for months.
 */
#include <argz.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/error.h"
#include "stream/splitter.h"
#include "stream/stage.h"

enum { DIAGNOSTICS_KEPT = 64 << 10 };

struct command {
	weft_stream stream;
	struct stage stage;
	struct splitter splitter;
	char *words; /* as argz_create joins them */
	size_t words_size;
	struct buffer diagnostics;
	bool has_outcome; /* in outcome, until that is delivered */
	weft_outcome outcome;
};

static bool
keeps_diagnostics(const struct command *command)
{
	return command->stage.run->settings.routes[1] == WEFT_ROUTE_DEFAULT;
}

static void
on_event(void *context, const weft_event *event)
{
	struct command *command = context;
	struct buffer *kept = &command->diagnostics;
	const weft_run *run = command->stage.run;

	if (event->type == WEFT_EVENT_STDERR && keeps_diagnostics(command)) {
		if (buffer_append(kept, event->piece.data, event->piece.size) == -1)
			stage_fail(&command->stage, errno);
		if (buffer_size(kept) > DIAGNOSTICS_KEPT)
			buffer_consume(kept, buffer_size(kept) - DIAGNOSTICS_KEPT);
	} else if (run->watcher != NULL) {
		run->watcher(run->context, event);
	}
}

static int
submit(struct command *command, int output)
{
	char **argv = calloc(argz_count(command->words, command->words_size) + 1, sizeof(*argv));
	const weft_spec spec = {
		.argv = (const char *const *)argv,
		.descriptors = &(weft_descriptor){ output, STDOUT_FILENO },
		.descriptor_count = 1,
	};
	ssize_t index;

	if (argv == NULL)
		return -1;
	argz_extract(command->words, command->words_size, argv);
	index = handle_submit(command->stage.scope, &spec, INPUT_COPIED);
	free(argv);
	return index == -1 ? -1 : 0;
}

static int
start(struct command *command)
{
	const struct handle_options options = { .default_limit = 1, .has_only_commands = true };
	weft_run run = *command->stage.run;
	int ends[2], result;

	run.watcher = on_event;
	run.context = command;
	if (keeps_diagnostics(command))
		run.settings.routes[1] = WEFT_ROUTE_LIVE;
	if (stage_open(&command->stage, &run, options) == -1 || pipe2(ends, O_CLOEXEC) == -1)
		return -1;
	result = (command->splitter.fd = fd_lift(ends[0])) != -1 ? submit(command, ends[1]) : -1;
	fd_close(&ends[1]);
	return result;
}

static void
look_for_outcome(struct command *command)
{
	weft_outcome *outcome = &command->outcome;

	if (command->has_outcome || !stage_take(&command->stage, outcome))
		return;
	command->has_outcome = true;
	/* Those jobs may have been writing the records. */
	if (outcome->cut_short != 0) {
		outcome->kind = WEFT_ABANDONED;
		outcome->cause = outcome->cut_short;
		outcome->code = 0;
	}
	stage_heed_cause(&command->stage, outcome->cause);
}

/* torn is what a command that was killed had written of a record. */
static enum step
tell_failure(struct command *command, struct element *element, weft_bytes torn)
{
	const struct buffer *kept = &command->diagnostics;
	weft_outcome *outcome = &command->outcome;

	if (bytes_copy(&outcome->value, torn) == -1 ||
	    bytes_copy(
	        &outcome->diagnostics, (weft_bytes){ buffer_data(kept), buffer_size(kept) }) == -1)
		return STEP_ERROR;
	outcome->output = outcome->value;
	outcome->index = command->splitter.position - (torn.size > 0);
	*element = (struct element){ .outcome = *outcome, .is_last = true };
	command->has_outcome = false;
	command->stage.is_done = true;
	return stage_deliver(&command->stage, element);
}

static enum step
finish(struct command *command, struct element *element)
{
	bool has_rest = splitter_finish(&command->splitter, element) == STEP_ELEMENT;

	if (has_rest && command->outcome.cause == WEFT_CAUSE_RETURNED)
		return STEP_ELEMENT;
	if (command->outcome.kind == WEFT_COMPLETED)
		return stage_end(&command->stage);
	return tell_failure(command, element, has_rest ? element->outcome.value : no_bytes);
}

static enum step
command_pull(weft_stream *stream, struct element *element)
{
	struct command *command = (struct command *)stream;
	enum step step;
	int was_read;

	if (command->stage.is_done)
		return stage_end(&command->stage);
	if (command->stage.scope == NULL && start(command) == -1)
		return STEP_ERROR;
	do {
		if ((step = splitter_cut(&command->splitter, element)) != STEP_WAIT)
			return step;
		look_for_outcome(command);
		if ((was_read = splitter_read(&command->splitter)) == -1)
			return STEP_ERROR;
	} while (was_read && command->has_outcome);
	/* Its writers are dead by the outcome, so an empty pipe is the end, whoever holds it. */
	if (command->has_outcome)
		return finish(command, element);
	return splitter_cut(&command->splitter, element);
}

static enum step
command_pull_at_hand(weft_stream *stream, struct element *element)
{
	return splitter_cut(&((struct command *)stream)->splitter, element);
}

static void
command_watch(const weft_stream *stream, struct wait *wait)
{
	const struct command *command = (const struct command *)stream;

	stage_watch(&command->stage, wait);
	if (!command->splitter.is_at_end)
		wait_for(wait, command->splitter.fd);
}

static void
command_marshal(weft_stream *stream, struct marshal *marshal)
{
	struct command *command = (struct command *)stream;

	stage_marshal(&command->stage, marshal);
	command->words = marshal_block(marshal, command->words, command->words_size);
}

static void
command_halt(weft_stream *stream)
{
	struct command *command = (struct command *)stream;

	stage_halt(&command->stage);
	splitter_close(&command->splitter);
	buffer_free(&command->diagnostics);
	if (command->has_outcome)
		outcome_clear(&command->outcome);
}

static void
command_close(weft_stream *stream)
{
	struct command *command = (struct command *)stream;

	weft_free(command->stage.run);
	free(command->words);
}

static const struct stream_type command_type = {
	.size = sizeof(struct command),
	.pull = command_pull,
	.pull_at_hand = command_pull_at_hand,
	.watch = command_watch,
	.marshal = command_marshal,
	.halt = command_halt,
	.close = command_close,
};

weft_stream *
weft_stream_command(const char *const *argv, char delimiter, size_t max, const weft_run *settings)
{
	struct command *command;

	if (argv == NULL || argv[0] == NULL)
		return fail_null(EINVAL);
	if ((command = stream_new(&command_type)) == NULL)
		return NULL;
	command->stream.most_events = HANDLE_POLL_COUNT + 1;
	if (splitter_for_records(&command->splitter, delimiter, max) == 0 &&
	    stage_init(&command->stage, settings) == 0 &&
	    argz_create((char *const *)argv, &command->words, &command->words_size) == 0)
		return &command->stream;
	stream_free(&command->stream);
	return NULL;
}
