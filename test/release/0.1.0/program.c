/*
 * A program as it was written for 0.1.0, whose header lies beside it.  It passes every public
 * structure across the interface.  Leave both files as they are: its users cannot change theirs.
 */
#include <assert.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "weft.h"

#define ARGV(...) ((const char *const[]){ __VA_ARGS__, NULL })

static bool
is(weft_bytes bytes, const char *text)
{
	return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static int
obey(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);

	(void)arg;
	if (is(input, "crash"))
		raise(SIGKILL);
	while (is(input, "hang"))
		pause();
	weft_printf(task, "%zu:%s", weft_index(task), (const char *)input.data);
	return is(input, "fail") ? 7 : 0;
}

static weft_spec
order(const char *word)
{
	return (weft_spec){ .fn = obey, .input = { word, strlen(word) } };
}

static void
expect(const weft_outcome *outcome, weft_kind kind, weft_cause cause, int code)
{
	assert(outcome->kind == kind && outcome->cause == cause && outcome->code == code);
}

/* The specs lie side by side, so a library that read past the end of one would refuse it. */
static void
endings(weft_spawner *spawner)
{
	weft_spec specs[] = { order("work"), order("fail"), order("crash"), order("hang"),
		order("far too much to fit in the quota") };
	weft_run *run = weft_new();
	weft_account *account;

	specs[3].timeout_ms = 1;
	weft_spawn_from(run, spawner);
	weft_quota(run, WEFT_OUTPUT_BYTES, 16);
	for (size_t i = 0; i < 5; i++)
		assert(weft_add_spec(run, &specs[i]) != -1);
	assert((account = weft_start(run)) != NULL && weft_count(account) == 5);
	expect(weft_at(account, 0), WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0);
	expect(weft_at(account, 1), WEFT_FAILED, WEFT_CAUSE_RETURNED, 7);
	expect(weft_at(account, 2), WEFT_CRASHED, WEFT_CAUSE_SIGNAL, SIGKILL);
	assert(weft_at(account, 3)->cause == WEFT_CAUSE_TIMEOUT);
	assert(weft_at(account, 4)->cause == WEFT_CAUSE_QUOTA);
	assert(weft_at(account, 4)->code == WEFT_OUTPUT_BYTES);
	assert(weft_at(account, 1)->index == 1 && is(weft_at(account, 1)->value, "1:fail"));
	weft_account_free(account);
	weft_free(run);
}

/* It would take an event that it has not heard of for output. */
static void
collect(void *context, const weft_event *event)
{
	assert(event->type == WEFT_EVENT_STDOUT && event->index == 0 && event->tag == context);
	strncat(context, event->piece.data, event->piece.size);
}

static void
command_in_an_event_loop(void)
{
	char live[64] = "", passed[4] = "";
	weft_run *run = weft_new();
	weft_outcome *outcome;
	weft_scope *scope;
	int ends[2];

	assert(pipe(ends) == 0);
	weft_spec spec = {
		.argv = ARGV("/bin/sh", "-c", "read x; echo $x $Y $PWD; echo e >&2; echo fd >&5"),
		.input = { "in\n", 3 },
		.tag = live,
		.environment = ARGV("Y=env"),
		.directory = "/",
		.descriptors = &(weft_descriptor){ .fd = ends[1], .as = 5 },
		.descriptor_count = 1,
	};

	weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_CAPTURE);
	weft_watch(run, collect, live);
	assert((scope = weft_open(run)) != NULL && weft_submit(scope, &spec) == 0);
	assert(weft_next(scope, &outcome, -1) == 1);
	expect(outcome, WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0);
	assert(strcmp(live, "in env /\n") == 0 && is(outcome->diagnostics, "e\n"));
	assert(read(ends[0], passed, 3) == 3 && strcmp(passed, "fd\n") == 0);
	assert(outcome->tag == live && outcome->started_ns > 0 && outcome->wall_ns > 0);
	assert(outcome->peak_rss > 0 && outcome->leftovers == 0);
	weft_outcome_free(outcome);
	assert(weft_next(scope, &outcome, -1) == 0);
	weft_close(scope);
	weft_free(run);
}

static void
stream(void)
{
	weft_stream *lines = weft_stream_command(ARGV("printf", "a\\nb\\n"), '\n', 0, NULL);
	weft_stream *mapped = weft_map_ordered(lines, obey, NULL, NULL);
	weft_outcome *outcome;

	for (int i = 0; i < 2; i++) {
		assert(weft_stream_next(mapped, &outcome) == 1);
		assert(is(outcome->value, i == 0 ? "0:a" : "1:b"));
		weft_outcome_free(outcome);
	}
	assert(weft_stream_next(mapped, &outcome) == 0);
	weft_stream_close(mapped);
}

static void
sandbox(weft_spawner *spawner)
{
	weft_sandbox *box = weft_sandbox_new();
	weft_spec spec = order("work");
	weft_run *run = weft_new();
	weft_outcome *outcome;

	weft_spawn_from(run, spawner);
	weft_confine(run, box);
	weft_add_spec(run, &spec);
	if ((outcome = weft_race(run)) == NULL)
		assert(errno == ENOTSUP && weft_missing(run) != NULL);
	else
		assert(outcome->kind == WEFT_COMPLETED && is(outcome->value, "0:work"));
	weft_outcome_free(outcome);
	weft_sandbox_free(box);
	weft_free(run);
}

int
main(void)
{
	weft_spawner *spawner = weft_spawner_new();

	assert(spawner != NULL);
	endings(spawner);
	command_in_an_event_loop();
	stream();
	sandbox(spawner);
	weft_spawner_free(spawner);
	puts("written for " WEFT_VERSION);
	return 0;
}
