/* Where a task's stdout and stderr go, and how fast. */
#include "engine/fixture.h"

enum { BLOCK = 64 * KIB };

static int
print_to_both(weft_task *task, void *arg)
{
	printf("out");
	fprintf(stderr, "err");
	return 0;
}

static void
append_to_file(void *context, const weft_event *event)
{
	FILE **files = context;

	ck_assert_int_le(event->type, WEFT_EVENT_STDERR);
	fwrite(event->piece.data, 1, event->piece.size, files[event->type - WEFT_EVENT_STDOUT]);
	fflush(NULL);
}

static void
assert_routed(weft_route route, const char *text, weft_bytes captured, const char *live_path)
{
	ASSERT_TEXT(captured, route == WEFT_ROUTE_CAPTURE ? text : "");
	ASSERT_TEXT(file_text(text), route == WEFT_ROUTE_INHERIT ? text : "");
	ASSERT_TEXT(file_text(live_path), route == WEFT_ROUTE_LIVE ? text : "");
}

static const struct {
	weft_spec spec;
	weft_route by_default;
} printers[] = {
	{ { .fn = print_to_both }, WEFT_ROUTE_INHERIT },
	{ { .argv = SH("printf out; printf err >&2") }, WEFT_ROUTE_CAPTURE },
};

enum { ROUTES = WEFT_ROUTE_LIVE + 1 };

START_TEST(each_stream_goes_by_its_route_and_no_other)
{
	weft_route out = _i % ROUTES, err = (_i + 1) % ROUTES;
	weft_route by_default = printers[_i / ROUTES].by_default;
	FILE *live[] = { fopen("live-out", "w"), fopen("live-err", "w") };
	weft_run *run = new_run(1);
	weft_outcome *outcome;

	redirect(STDOUT_FILENO, "out");
	redirect(STDERR_FILENO, "err");
	ASSERT_OK(weft_route_output(run, out, err));
	ASSERT_OK(weft_watch(run, append_to_file, live));
	outcome = run_one(run, &printers[_i / ROUTES].spec);
	ASSERT_ENDING(outcome, COMPLETED);
	assert_routed(out ? out : by_default, "out", outcome->output, "live-out");
	assert_routed(err ? err : by_default, "err", outcome->diagnostics, "live-err");
	ASSERT_TEXT(outcome->value, printers[_i / ROUTES].spec.fn ? "" : outcome->output.data);
	weft_outcome_free(outcome);
	fclose(live[0]);
	fclose(live[1]);
}
END_TEST

static int
write_to_all_three(weft_task *task, void *arg)
{
	weft_bytes pattern = new_pattern(10 * MIB);

	for (size_t done = 0; done < pattern.size; done += BLOCK) {
		const char *block = (const char *)pattern.data + done;

		weft_write(task, block, BLOCK);
		fwrite(block, 1, BLOCK, stdout);
		fwrite(block, 1, BLOCK, stderr);
		if (done == pattern.size / 2) {
			fflush(stdout);
			sign_in(task);
			await_release(task);
		}
	}
	free((void *)pattern.data);
	return 0;
}

/* Returns when the task is halfway, which it reaches without any help from the caller. */
static weft_scope *
start_writing_to_all_three(void)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE));
	add_tasks(run, write_to_all_three, 1);
	scope = open_run(run);
	await_start(0);
	return scope;
}

START_TEST(large_value_stdout_and_stderr_arrive_whole)
{
	weft_scope *scope = start_writing_to_all_three();
	weft_outcome *outcome;

	release_task(0);
	outcome = next_outcome(scope);
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert(is_pattern(outcome->value, 10 * MIB));
	ck_assert(is_pattern(outcome->output, 10 * MIB));
	ck_assert(is_pattern(outcome->diagnostics, 10 * MIB));
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

START_TEST(a_cancel_midway_keeps_the_output_and_drops_the_value)
{
	weft_scope *scope = start_writing_to_all_three();
	weft_outcome *outcome;

	ASSERT_OK(weft_stop(scope));
	outcome = next_outcome(scope);
	ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
	ASSERT_TEXT(outcome->value, "");
	ck_assert(is_pattern(outcome->output, 5 * MIB + BLOCK));
	ck_assert(is_pattern(outcome->diagnostics, 5 * MIB + BLOCK));
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

static weft_run *
live_run(int limit, weft_watcher *watcher, void *context)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_DISCARD));
	ASSERT_OK(weft_watch(run, watcher, context));
	return run;
}

static void
append_to_tag(void *context, const weft_event *event)
{
	FILE **streams = context;

	ck_assert_ptr_eq(event->tag, streams[event->index]);
	fwrite(event->piece.data, 1, event->piece.size, event->tag);
}

START_TEST(live_pieces_come_in_order_with_their_tag_and_ahead_of_the_outcome)
{
	weft_bytes pattern = new_pattern(MIB + 7), seen[4];
	FILE *streams[COUNT(seen)];
	weft_scope *scope = open_run(live_run(COUNT(seen), append_to_tag, streams));

	for (size_t i = 0; i < COUNT(seen); i++) {
		streams[i] = open_memstream((char **)&seen[i].data, &seen[i].size);
		submit_spec(
		    scope, SPEC(.argv = STRINGS("cat"), .input = pattern, .tag = streams[i]));
	}
	for (size_t i = 0; i < COUNT(seen); i++) {
		weft_outcome *outcome = next_outcome(scope);

		fclose(outcome->tag);
		streams[outcome->index] = NULL;
		ck_assert(is_pattern(seen[outcome->index], pattern.size));
		free((void *)seen[outcome->index].data);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
	free((void *)pattern.data);
}
END_TEST

static int
prompt_and_wait(weft_task *task, void *arg)
{
	return write(STDOUT_FILENO, "?", 1) != 1 || task_gated(task, arg);
}

static void
answer(void *context, const weft_event *event)
{
	release_task(event->index);
}

START_TEST(live_output_arrives_while_the_task_runs)
{
	ASSERT_ONE(live_run(1, answer, NULL), SPEC(.fn = prompt_and_wait), COMPLETED, "0");
}
END_TEST

enum { FLOOD_BLOCKS = 8192 }; /* 512 MiB */

static struct flood {
	atomic_size_t printed;
	size_t seen;
} * flood;

static int
print_a_flood(weft_task *task, void *arg)
{
	static const char block[BLOCK];

	sign_in(task);
	for (int i = 0; i < FLOOD_BLOCKS; i++, flood->printed += BLOCK)
		if (write(STDOUT_FILENO, block, BLOCK) != BLOCK)
			return errno;
	return 0;
}

static void
count_bytes(void *context, const weft_event *event)
{
	flood->seen += event->piece.size;
}

static weft_scope *
start_flood(int64_t timeout_ms)
{
	weft_run *run = live_run(1, count_bytes, NULL);

	flood = shared_memory(sizeof(*flood));
	ASSERT_OK(weft_quota(run, WEFT_OUTPUT_BYTES, KIB));
	add_spec(run, SPEC(.fn = print_a_flood, .timeout_ms = timeout_ms));
	return open_run(run);
}

static void
await_stall(void)
{
	size_t before;

	EVENTUALLY(flood->printed > 0);
	do {
		before = flood->printed;
		settle();
	} while (flood->printed != before);
}

static size_t
peak_memory(pid_t pid)
{
	return KIB * status_field(pid, "VmHWM:");
}

START_TEST(live_output_waits_for_the_caller_and_passes_through_flat_memory)
{
	weft_scope *scope = start_flood(0);
	size_t baseline = peak_memory(getpid());
	pid_t scope_pid = scope_of(0);

	await_stall();
	ck_assert_uint_lt(flood->printed, 8 * MIB);
	ASSERT_NEXT(scope, 0, COMPLETED);
	ck_assert_uint_eq(flood->seen, (size_t)FLOOD_BLOCKS * BLOCK);
	ck_assert_uint_lt(peak_memory(getpid()), baseline + 16 * MIB);
	ck_assert_uint_lt(peak_memory(scope_pid), baseline + 16 * MIB);
	weft_close(scope);
}
END_TEST

START_TEST(a_task_that_waits_for_the_caller_can_be_abandoned_and_loses_no_output)
{
	weft_scope *scope = start_flood(0);

	await_stall();
	ASSERT_OK(weft_abandon(scope, 0));
	EVENTUALLY(!process_alive(await_start(0)));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	ck_assert_uint_ge(flood->seen, flood->printed);
	weft_close(scope);
}
END_TEST

START_TEST(a_timeout_keeps_running_while_a_task_waits_for_the_caller)
{
	weft_scope *scope = start_flood(SHORT_MS);

	ck_assert(readable(weft_fd(scope), -1));
	EVENTUALLY(!process_alive(roll->task[0].pid));
	ASSERT_NEXT(scope, 0, ABANDONED(TIMEOUT));
	weft_close(scope);
}
END_TEST

START_TEST(close_does_not_wait_for_unread_output)
{
	weft_scope *scope = start_flood(0);

	await_stall();
	weft_close(scope);
	ASSERT_DEAD(await_start(0));
	ck_assert_uint_eq(flood->seen, 0);
}
END_TEST

SUITE(LOOP(each_stream_goes_by_its_route_and_no_other, COUNT(printers) * ROUTES),
    ONCE(large_value_stdout_and_stderr_arrive_whole),
    ONCE(a_cancel_midway_keeps_the_output_and_drops_the_value),
    ONCE(live_pieces_come_in_order_with_their_tag_and_ahead_of_the_outcome),
    ONCE(live_output_arrives_while_the_task_runs),
    ONCE(live_output_waits_for_the_caller_and_passes_through_flat_memory),
    ONCE(a_task_that_waits_for_the_caller_can_be_abandoned_and_loses_no_output),
    ONCE(a_timeout_keeps_running_while_a_task_waits_for_the_caller),
    ONCE(close_does_not_wait_for_unread_output))
