/* Empty functions: the cost of supervision itself. */
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"
#include "systems/profile.h"

struct child {
	pid_t pid;
	int pipe;
	size_t index;
};

static struct child
fork_child(size_t index)
{
	int ends[2];
	pid_t pid;

	require(pipe(ends) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0)
		_exit(write(ends[1], &index, sizeof(index)) != sizeof(index));
	close(ends[1]);
	return (struct child){ pid, ends[0], index };
}

/* Returns the place that has come free. */
static struct child *
collect_child(struct child *children)
{
	int status;
	pid_t pid = wait(&status);
	size_t value;

	require(pid != -1 && status == 0, "wait");
	while (children->pid != pid)
		children++;
	require(read(children->pipe, &value, sizeof(value)) == sizeof(value) &&
	        value == children->index,
	    "a child's value is its index");
	close(children->pipe);
	return children;
}

/* What one would write by hand: no timeout, and no care for orphans. */
double
bare_fork_loop(size_t count)
{
	struct child children[SLOTS] = { { 0 } };
	double start = now();

	for (size_t i = 0; i < count; i++) {
		struct child *place = i < SLOTS ? &children[i] : collect_child(children);

		*place = fork_child(i);
	}
	for (size_t i = 0; i < SLOTS && i < count; i++)
		collect_child(children);
	return now() - start;
}

static weft_step
count_right(void *seen, const weft_outcome *outcome)
{
	require_index(outcome);
	++*(size_t *)seen;
	return WEFT_CONTINUE;
}

static double
time_fold(weft_run *run, size_t count)
{
	double start = now();
	size_t seen = 0;

	require(weft_fold(run, &seen, count_right) == 0 && seen == count, "weft_fold");
	return now() - start;
}

static double
fold_plain(size_t count)
{
	return time_fold(run_of(write_index, count, SLOTS), count);
}

static double
fold_buffered(size_t count)
{
	weft_run *run = run_of(write_index, count, SLOTS);

	weft_buffer(run, WEFT_DEFAULT_MAX_BUFFER);
	return time_fold(run, count);
}

static int
pull_nothing(void *left, weft_bytes *item)
{
	*item = (weft_bytes){ "", 0 };
	return (*(size_t *)left)-- > 0;
}

static double
time_stream(weft_stream *(*map)(weft_stream *, weft_fn *, void *, const weft_run *),
    weft_run *settings, size_t count)
{
	double start = now();
	size_t left = count, seen = 0;
	weft_stream *stream =
	    map(weft_stream_new(pull_nothing, NULL, &left), write_index, NULL, settings);
	weft_outcome *outcome;

	for (; weft_stream_next(stream, &outcome) == 1; weft_outcome_free(outcome))
		count_right(&seen, outcome);
	weft_stream_close(stream);
	require(seen == count, "every element arrives");
	return now() - start;
}

static double
stream_ordered(size_t count)
{
	return time_stream(weft_map_ordered, run_of(NULL, 0, SLOTS), count);
}

static double
stream_unordered(size_t count)
{
	return time_stream(weft_map_unordered, run_of(NULL, 0, SLOTS), count);
}

static double
pool_fresh(size_t count)
{
	return python_pool("fresh", count);
}

const struct contest functions = { "functions", "an empty function, in a fresh process each",
	.contenders = {
	    { "bare fork and pipe", bare_fork_loop, 3000 },
	    { "the same, relayed", relayed_fork_loop, 3000 },
	    { "weft_start", start_plain, 3000 },
	    { "weft_fold", fold_plain, 3000 },
	    { "weft_fold, buffer 16", fold_buffered, 3000 },
	    { "weft_map_ordered", stream_ordered, 3000 },
	    { "weft_map_unordered", stream_unordered, 3000 },
	    { "Pool, one task a child", pool_fresh, 100 },
	} };

void
keep_to_one_core(void)
{
	cpu_set_t here;

	CPU_ZERO(&here);
	CPU_SET(sched_getcpu(), &here);
	require(sched_setaffinity(0, sizeof(here), &here) == 0, "sched_setaffinity");
}

const struct contest one_core = { "one-core", "the same, all on one core",
	.set_up = keep_to_one_core,
	.contenders = {
	    { "bare fork and pipe", bare_fork_loop, 3000 },
	    { "weft_start", start_plain, 3000 },
	} };

static void
enter_container(void)
{
	profile_load(false);
}

const struct contest container = { "container", "the same, under a container's seccomp filter",
	.set_up = enter_container,
	.contenders = {
	    { "bare fork and pipe", bare_fork_loop, 3000 },
	    { "weft_start", start_plain, 3000 },
	} };

static weft_run *
reusing_run(size_t count, int buffer)
{
	weft_run *run = run_of(write_index, count, SLOTS);

	weft_reuse(run, SIZE_MAX);
	if (buffer > 0)
		weft_buffer(run, buffer);
	return run;
}

static double
start_reused(size_t count)
{
	return time_start(reusing_run(count, 0));
}

static double
fold_reused(size_t count)
{
	return time_fold(reusing_run(count, 1024), count);
}

static double
stream_reused(size_t count)
{
	return time_stream(weft_map_ordered, reusing_run(0, 1024), count);
}

static double
pool_reused(size_t count)
{
	return python_pool("reused", count);
}

const struct contest reused = { "reused", "an empty function, in reused workers", "Pool",
	.contenders = {
	    { "bare fork and pipe", bare_fork_loop, 3000 },
	    { "weft_start", start_reused, 300000 },
	    { "weft_fold, buffer 1024", fold_reused, 300000 },
	    { "ordered map, buffer 1024", stream_reused, 300000 },
	    { "Pool", pool_reused, 10000 },
	} };

enum { CHUNK = 1000 };

static int
write_chunk(weft_task *task, void *arg)
{
	for (size_t i = 0; i < CHUNK; i++)
		weft_write(task, &(size_t){ weft_index(task) * CHUNK + i }, sizeof(size_t));
	return 0;
}

static double
start_chunks(size_t count)
{
	weft_run *run = run_of(write_chunk, count / CHUNK, SLOTS);
	double start = now();
	weft_account *account;

	weft_reuse(run, SIZE_MAX);
	require((account = weft_start(run)) != NULL, "weft_start");
	for (size_t i = 0; i < count; i++) {
		weft_bytes value = weft_at(account, i / CHUNK)->value;

		require(
		    value.size == CHUNK * sizeof(i) && ((const size_t *)value.data)[i % CHUNK] == i,
		    "an item's value is its index");
	}
	weft_account_free(account);
	return now() - start;
}

static double
pool_chunks(size_t count)
{
	return python_pool("chunks", count);
}

const struct contest chunks = { "chunks", "an empty item, against Pool choosing its own chunks",
	.contenders = {
	    { "Pool", pool_chunks, 300000 },
	    { "a task's checks alone", bare_checks, 300000 },
	    { "weft_start, a task an item", start_reused, 300000 },
	    { "weft_start, 1,000 a task", start_chunks, 300000 },
	} };

static double
bare_singly(size_t count)
{
	double total = 0;

	while (count-- > 0)
		total += bare_fork_loop(1);
	return total;
}

/* The last of so many generations writes, and each of the others waits for its child. */
static bool
write_from_descendant(int fd, int generations)
{
	int status;
	pid_t pid;

	for (int depth = 0; depth < generations; depth++) {
		if ((pid = fork()) == 0)
			continue;
		status = pid == -1 || waitpid(pid, &status, 0) == -1 || status != 0;
		if (depth > 0)
			_exit(status);
		return status == 0;
	}
	_exit(write(fd, "", 1) != 1);
}

/* As many processes as a run of one task has, with none of their work. */
static double
nested_singly(size_t count)
{
	double start = now();
	int ends[2];
	char byte;

	while (count-- > 0) {
		require(pipe(ends) == 0 && write_from_descendant(ends[1], 3) &&
		        read(ends[0], &byte, 1) == 1,
		    "three generations");
		close(ends[0]);
		close(ends[1]);
	}
	return now() - start;
}

static double
start_singly(size_t count)
{
	double total = 0;

	while (count-- > 0) {
		weft_run *run = weft_new();

		weft_add(run, write_index, NULL);
		total += time_start(run);
	}
	return total;
}

const struct contest one_task = { "one-task", "a whole run of one empty function",
	.contenders = {
	    { "bare fork and pipe", bare_singly, 300 },
	    { "three nested bare forks", nested_singly, 300 },
	    { "weft_start", start_singly, 300 },
	} };

const struct contest many_tasks = { "many-tasks", "an empty function, by the length of the run",
	.most_rounds = 1,
	.contenders = {
	    { "10,000 tasks", start_plain, 10000 },
	    { "100,000 tasks", start_plain, 100000 },
	    { "1,000,000 tasks", start_plain, 1000000 },
	} };

static double
start_in_32_slots(size_t count)
{
	return time_start(run_of(write_index, count, 32));
}

static double
start_in_1000_slots(size_t count)
{
	return time_start(run_of(write_index, count, 1000));
}

const struct contest many_slots = { "many-slots", "an empty function, by the limit",
	.most_rounds = 3,
	.contenders = {
	    { "2 slots", start_plain, 20000 },
	    { "32 slots", start_in_32_slots, 20000 },
	    { "1,000 slots", start_in_1000_slots, 20000 },
	} };

#define LARGE_HEAP ((size_t)1 << 30)

static double
start_through_spawner(size_t count, size_t heap)
{
	weft_spawner *early = weft_spawner_new();
	weft_run *run = run_of(write_index, count, SLOTS);

	if (heap > 0)
		touched_memory(heap);
	weft_spawn_from(run, early);
	return time_start(run);
}

static double
spawner_of_tiny_host(size_t count)
{
	return start_through_spawner(count, 0);
}

static double
spawner_of_large_host(size_t count)
{
	return start_through_spawner(count, LARGE_HEAP);
}

static double
bare_from_large_host(size_t count)
{
	touched_memory(LARGE_HEAP);
	return bare_fork_loop(count);
}

const struct contest spawner = { "spawner", "an empty function, by the size of the host",
	.contenders = {
	    { "tiny host, no spawner", start_plain, 3000 },
	    { "tiny host, spawner", spawner_of_tiny_host, 3000 },
	    { "1 GiB host, spawner", spawner_of_large_host, 3000 },
	    { "1 GiB host, bare fork", bare_from_large_host, 20 },
	} };

static double
start_confined(size_t count)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = run_of(write_index, count, SLOTS);

	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_confine(run, sandbox);
	return weft_missing(run) == NULL ? time_start(run) : SKIPPED;
}

/* Output is captured in the sandbox by default, and that takes two pipes for each task. */
static double
start_captured(size_t count)
{
	weft_run *run = run_of(write_index, count, SLOTS);

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE);
	return time_start(run);
}

static double
start_reused_in(size_t count, bool is_confined)
{
	weft_run *run = run_of(write_index, count, SLOTS);
	weft_sandbox *sandbox = weft_sandbox_new();

	weft_reuse(run, count);
	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_allow(sandbox, WEFT_SHARED_WORKERS);
	if (is_confined)
		weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	return weft_missing(run) == NULL ? time_start(run) : SKIPPED;
}

static double
reuse_unconfined(size_t count)
{
	return start_reused_in(count, false);
}

static double
reuse_confined(size_t count)
{
	return start_reused_in(count, true);
}

const struct contest confined_reused = { "confined-reused", "an empty function in a reused worker",
	.contenders = {
	    { "unconfined", reuse_unconfined, 200000 },
	    { "confined", reuse_confined, 200000 },
	} };

const struct contest confined = { "confined", "an empty function in the sandbox",
	"unconfined, captured",
	.contenders = {
	    { "unconfined", start_plain, 3000 },
	    { "unconfined, captured", start_captured, 3000 },
	    { "confined", start_confined, 3000 },
	} };
