/* The survey of the verbs and of what a task can do, against children that print to a pipe. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/survey.h"

enum { PIECE = 8 };

static weft_step
check(void *unused, const weft_outcome *outcome)
{
	require_payload(outcome);
	return WEFT_CONTINUE;
}

static double
fold_specs(weft_run *run, weft_spec spec, size_t count)
{
	double start = now();

	weft_limit(run, SLOTS);
	while (count-- > 0)
		weft_add_spec(run, &spec);
	require(weft_fold(run, NULL, check) == 0, "weft_fold");
	return now() - start;
}

static double
fold_function(weft_fn *fn, size_t count)
{
	return fold_specs(weft_new(), (weft_spec){ .fn = fn }, count);
}

/* ---- Inputs and values ---- */

static double
map_items(size_t count)
{
	const void *items = touched_memory(count * payload_size);
	double start = now();
	weft_account *account = weft_map(items, count, payload_size, SLOTS, echo, NULL);

	for (size_t i = 0; i < count; i++)
		require_payload(weft_at(account, i));
	weft_account_free(account);
	return now() - start;
}

static double
plain_items(size_t count)
{
	touched_memory(count * payload_size);
	return plain_echo(count);
}

static int
write_payload(weft_task *task, void *arg)
{
	return weft_write(task, payload, payload_size);
}

static double
whole_values(size_t count)
{
	return fold_function(write_payload, count);
}

static int
write_pieces(weft_task *task, void *arg)
{
	for (size_t at = 0; at < payload_size; at += PIECE)
		weft_write(task, payload + at, PIECE);
	return 0;
}

static double
written_values(size_t count)
{
	return fold_function(write_pieces, count);
}

static void
fwrite_pieces(void)
{
	FILE *output = fdopen(STDOUT_FILENO, "w");

	for (size_t at = 0; at < payload_size; at += PIECE)
		fwrite(payload + at, 1, PIECE, output);
	fclose(output);
}

static double
plain_fwrite(size_t count)
{
	return plain_children(count, fwrite_pieces);
}

static int
format_pieces(weft_task *task, void *arg)
{
	for (size_t at = 0; at < payload_size; at += PIECE)
		weft_printf(task, "x%06zu\n", at % 1000000);
	return 0;
}

static double
formatted_values(size_t count)
{
	return fold_function(format_pieces, count);
}

static void
print_lines(FILE *output)
{
	for (size_t at = 0; at < payload_size; at += PIECE)
		fprintf(output, "x%06zu\n", at % 1000000);
}

static void
fprintf_pieces(void)
{
	FILE *output = fdopen(STDOUT_FILENO, "w");

	print_lines(output);
	fclose(output);
}

static double
plain_fprintf(size_t count)
{
	return plain_children(count, fprintf_pieces);
}

static int
reserve_payload(weft_task *task, void *arg)
{
	memset(weft_reserve(task, payload_size), 'x', payload_size);
	return 0;
}

static double
reserved_values(size_t count)
{
	return fold_function(reserve_payload, count);
}

/* ---- Output ---- */

static double
capture(weft_fn *fn, size_t count)
{
	weft_run *run = weft_new();

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE);
	return fold_specs(run, (weft_spec){ .fn = fn }, count);
}

static int
print_whole(weft_task *task, void *arg)
{
	write_fully(STDOUT_FILENO, payload, payload_size);
	return 0;
}

static double
captured_whole(size_t count)
{
	return capture(print_whole, count);
}

static int
print_by_line(weft_task *task, void *arg)
{
	print_lines(stdout);
	return 0;
}

static double
captured_lines(size_t count)
{
	return capture(print_by_line, count);
}

static void
count_bytes(void *total, const weft_event *event)
{
	*(size_t *)total += event->piece.size;
}

static double
live_whole(size_t count)
{
	weft_run *run = run_of(print_whole, count, SLOTS);
	double start = now();
	size_t total = 0;

	weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_LIVE);
	weft_watch(run, count_bytes, &total);
	weft_account_free(weft_start(run));
	require(total == count * payload_size, "all output arrives");
	return now() - start;
}

/* ---- Commands and surroundings ---- */

static double
cat_commands(size_t count)
{
	const char *argv[] = { "cat", NULL };

	return fold_specs(
	    weft_new(), (weft_spec){ .argv = argv, .input = { payload, payload_size } }, count);
}

/* Input that may not fit in the pipe needs a writer of its own. */
static void
exec_cat(void)
{
	int ends[2];

	require(pipe(ends) == 0, "pipe");
	if (payload_size <= 64 * KIB) {
		write_fully(ends[1], payload, payload_size);
	} else if (fork() == 0) {
		write_fully(ends[1], payload, payload_size);
		return;
	}
	close(ends[1]);
	dup2(ends[0], STDIN_FILENO);
	execlp("cat", "cat", (char *)NULL);
}

static double
plain_cat(size_t count)
{
	return plain_children(count, exec_cat);
}

static double
in_surroundings(size_t count)
{
	const weft_spec spec = { .fn = write_payload,
		.environment = (const char *const *)environ,
		.directory = "/usr",
		.timeout_ms = 60000,
		.descriptors = &(weft_descriptor){ STDERR_FILENO, 9 },
		.descriptor_count = 1 };

	return fold_specs(weft_new(), spec, count);
}

static double
under_limits(size_t count)
{
	return fold_specs(with_limits(weft_new()), (weft_spec){ .fn = write_payload }, count);
}

/* ---- Races and crashes ---- */

static int
win_if_last(weft_task *task, void *count)
{
	while (weft_index(task) + 1 < *(size_t *)count)
		pause();
	return write_payload(task, NULL);
}

static double
race(size_t count)
{
	double start = now();
	weft_run *run = weft_new();
	weft_outcome *winner;

	for (size_t i = 0; i < count; i++)
		weft_add(run, win_if_last, &count);
	require(weft_first_ok(run, &winner, NULL) == 1, "weft_first_ok");
	require_payload(winner);
	return now() - start;
}

static double
plain_race(size_t count)
{
	pid_t *losers = calloc(count, sizeof(*losers));
	double start = now();

	for (size_t i = 0; i + 1 < count; i++) {
		require((losers[i] = fork()) != -1, "fork");
		while (losers[i] == 0)
			pause();
	}
	plain_echo(1);
	for (size_t i = 0; i + 1 < count; i++)
		kill(losers[i], SIGKILL);
	while (wait(NULL) != -1)
		continue;
	free(losers);
	return now() - start;
}

static int
crash(weft_task *task, void *arg)
{
	abort();
}

static void
forbid_cores(void)
{
	setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
}

static double
crashes(size_t count)
{
	double start = now();
	weft_account *account;

	forbid_cores();
	account = weft_start(run_of(crash, count, SLOTS));
	for (size_t i = 0; i < count; i++)
		require(weft_crash_id(weft_at(account, i)) != 0, "a crash has an identity");
	return now() - start;
}

static double
plain_crashes(size_t count)
{
	forbid_cores();
	return plain_children(count, abort);
}

const struct comparison task_comparisons[] = {
	{ "weft_map", plain_items, map_items, { { 500, 100 }, { 30, 3 * MIB } } },
	{ "a value, written whole", plain_echo, whole_values,
	    { { 500, 20 * KIB }, { 200, 300 * KIB } } },
	{ "weft_write, 8 bytes a time", plain_fwrite, written_values,
	    { { 300, 8 * KIB }, { 4, 4 * MIB } } },
	{ "weft_printf, 8 bytes a time", plain_fprintf, formatted_values,
	    { { 300, 8 * KIB }, { 4, 2 * MIB } } },
	{ "weft_reserve", plain_echo, reserved_values, { { 500, 100 }, { 30, 3 * MIB } } },
	{ "captured output", plain_echo, captured_whole, { { 500, 100 }, { 30, 3 * MIB } } },
	{ "captured lines", plain_fprintf, captured_lines, { { 300, 80 }, { 4, 256 * KIB } } },
	{ "live output", plain_echo, live_whole, { { 500, 100 }, { 30, 3 * MIB } } },
	{ "a command with input", plain_cat, cat_commands, { { 100, 100 }, { 20, 3 * MIB } } },
	{ "a task's own surroundings", plain_echo, in_surroundings,
	    { { 500, 100 }, { 30, 3 * MIB } } },
	{ "a task under limits", plain_echo, under_limits, { { 500, 100 }, { 30, 3 * MIB } } },
	{ "weft_first_ok", plain_race, race, { { 3, 100 }, { 200, 100 } } },
	{ "a crash and its identity", plain_crashes, crashes, { { 3, 0 }, { 300, 0 } } },
	{ NULL },
};
