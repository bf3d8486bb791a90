/* One call after another, against the same written by hand. */
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"

/* Long enough for the machine to go idle.  It is not timed. */
enum { PAUSE_US = 5000, WARM_UP = 4 };

static double
socket_round_trips(size_t count)
{
	double start;
	size_t value;
	int ends[2];
	pid_t pid;

	require(socketpair(AF_UNIX, SOCK_STREAM, 0, ends) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0) {
		close(ends[0]);
		while (read(ends[1], &value, sizeof(value)) > 0 &&
		    write(ends[1], &value, sizeof(value)) > 0)
			continue;
		_exit(0);
	}
	start = now();
	for (size_t i = 0; i < count; i++)
		require(write(ends[0], &i, sizeof(i)) > 0 &&
		        read(ends[0], &value, sizeof(value)) > 0 && value == i,
		    "a round trip");
	start = now() - start;
	close(ends[0]);
	wait(NULL);
	return start;
}

static void
call_once(weft_scope *scope, weft_worker *worker)
{
	weft_outcome *outcome =
	    weft_call(scope, &(weft_spec){ .fn = write_index, .worker = worker });

	require(outcome != NULL, "weft_call");
	require_index(outcome);
	weft_outcome_free(outcome);
}

static double
kept_calls(size_t count)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = run_of(NULL, 0, SLOTS);
	weft_worker *worker;
	weft_scope *scope;
	double start;

	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_confine(run, sandbox);
	weft_timeout(run, 10000);
	if (weft_missing(run) != NULL)
		return SKIPPED;
	require((worker = weft_worker_open(scope = weft_open(run))) != NULL, "weft_worker_open");
	call_once(scope, worker);
	start = now();
	while (count-- > 0)
		call_once(scope, worker);
	start = now() - start;
	weft_close(scope);
	return start;
}

const struct contest kept = { "kept", "a call to a kept, confined worker",
	.contenders = {
	    { "a socket pair", socket_round_trips, 10000 },
	    { "weft_call", kept_calls, 30000 },
	} };

const struct contest kept_one_core = { "kept-one-core", "the same, all on one core",
	.set_up = keep_to_one_core,
	.contenders = {
	    { "a socket pair", socket_round_trips, 20000 },
	    { "weft_call", kept_calls, 20000 },
	} };

/* scope is NULL for a bare fork. */
static double
time_fresh(weft_scope *scope, size_t count, useconds_t pause)
{
	double total = 0;

	for (size_t i = 0; i < WARM_UP + count; i++) {
		double start;

		if (pause > 0)
			usleep(pause);
		start = now();
		if (scope != NULL)
			call_once(scope, NULL);
		else
			bare_fork_loop(1);
		total += i >= WARM_UP ? now() - start : 0;
	}
	weft_close(scope);
	return total;
}

static double
bare_calls(size_t count)
{
	return time_fresh(NULL, count, 0);
}

static double
fresh_calls(size_t count)
{
	return time_fresh(weft_open(run_of(NULL, 0, SLOTS)), count, 0);
}

static double
bare_calls_after_pauses(size_t count)
{
	return time_fresh(NULL, count, PAUSE_US);
}

static double
fresh_calls_after_pauses(size_t count)
{
	return time_fresh(weft_open(run_of(NULL, 0, SLOTS)), count, PAUSE_US);
}

const struct contest calls = { "calls", "a call in a fresh process, back to back",
	.contenders = {
	    { "bare fork and pipe", bare_calls, 1000 },
	    { "weft_call", fresh_calls, 1000 },
	} };

const struct contest idle_calls = { "idle-calls", "the same, after a pause of 5 ms",
	.contenders = {
	    { "bare fork and pipe", bare_calls_after_pauses, 60 },
	    { "weft_call", fresh_calls_after_pauses, 60 },
	} };
