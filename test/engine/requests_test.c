/* What the caller asks of the scope is carried out in order, and with no further call. */
#include <sys/socket.h>

#include "engine/fixture.h"

static weft_scope *
open_with_buffer(int limit, int buffer)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_buffer(run, buffer));
	return open_run(run);
}

static int
answer_on_socket(weft_task *task, void *arg)
{
	return write(9, "x", 1) != 1;
}

START_TEST(a_task_with_a_large_input_starts_without_another_call)
{
	weft_bytes input = new_pattern(8 * MIB);
	weft_scope *scope;
	int ends[2];

	if (_i == 1)
		set_limit(RLIMIT_FSIZE, 512 * KIB);
	scope = open_run(new_run(1));
	ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	submit_spec(scope,
	    SPEC(.fn = answer_on_socket, .input = input,
	        .descriptors = &(weft_descriptor){ ends[1], 9 }, .descriptor_count = 1));
	ck_assert(readable(ends[0], LONG_MS));
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

/* They are far more than one socket holds. */
START_TEST(a_burst_that_a_stopped_scope_has_not_read_starts_without_another_call)
{
	enum { MANY = 900 };
	const weft_descriptor given = { STDERR_FILENO, 9 };
	weft_scope *scope = open_with_buffer(2, MANY);
	weft_bytes input = new_pattern(10 * KIB);
	size_t before;

	submit_spec(scope, SPEC(.fn = task_gated));
	stop_process(scope_of(0));
	before = process_descriptors(getpid());
	for (int i = 1; i < MANY; i++)
		submit_spec(scope,
		    SPEC(.fn = task_echo, .input = input, .descriptors = &given,
		        .descriptor_count = (size_t)_i));
	ck_assert_uint_le(process_descriptors(getpid()), before + 2);
	ASSERT_OK(kill(scope_of(0), SIGCONT));
	await_start(MANY - 1);
	for (int i = 1; i < MANY; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ck_assert(outcome->index == (size_t)i && is_pattern(outcome->value, input.size));
		weft_outcome_free(outcome);
	}
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

START_TEST(a_burst_from_a_caller_without_descriptors_is_not_lost)
{
	enum { MANY = 900 };
	weft_scope *scope = open_with_buffer(2, MANY);

	submit_spec(scope, SPEC(.fn = task_gated));
	stop_process(scope_of(0));
	set_limit(RLIMIT_NOFILE, 3);
	for (int i = 1; i < MANY; i++)
		submit_spec(scope, SPEC(.fn = task_index));
	set_limit(RLIMIT_NOFILE, 256);
	for (int i = 1; i < MANY; i++)
		ASSERT_NEXT(scope, i, COMPLETED);
	weft_close(scope);
}
END_TEST

static void
count_bytes(void *context, const weft_event *event)
{
	*(size_t *)context += event->piece.size;
}

START_TEST(a_hold_cannot_overtake_its_task)
{
	weft_bytes input = new_pattern(4 * MIB);
	const weft_spec spec = { .argv = SH(": >started; cat"), .input = input };
	weft_run *run = new_run(1);
	weft_outcome *outcome;
	weft_scope *scope;
	size_t bytes = 0;

	weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_INHERIT);
	weft_watch(run, count_bytes, &bytes);
	scope = open_run(run);
	ASSERT_OK((_i == 0 ? weft_submit : weft_submit_nocopy)(scope, &spec));
	ASSERT_OK(weft_hold(scope, 0, true));
	while (access("started", F_OK) == -1)
		ASSERT_ERRNO(weft_next(scope, &outcome, 1), EAGAIN);
	ASSERT_ERRNO(weft_next(scope, &outcome, 3 * SHORT_MS), EAGAIN);
	ck_assert_uint_lt(bytes, input.size);
	ASSERT_OK(weft_hold(scope, 0, false));
	ASSERT_NEXT(scope, 0, COMPLETED);
	ck_assert_uint_eq(bytes, input.size);
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

/* The queue is in the scope, in a reused worker, or in the run's list. */
START_TEST(dropping_the_queue_spares_what_is_running_and_what_comes_later)
{
	enum { COUNT = 20 };
	weft_run *run = new_run(1);
	weft_scope *scope;

	weft_buffer(run, _i == 2 ? 2 : COUNT);
	weft_reuse(run, _i == 1 ? 100 : 1);
	add_tasks(run, task_gated, COUNT);
	scope = open_run(run);
	await_start(0);
	ASSERT_OK(weft_drop_queued(scope));
	for (int i = 1; i < COUNT; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ASSERT_ENDING(outcome, NEVER_STARTED(CANCELLED));
		weft_outcome_free(outcome);
	}
	submit_spec(scope, SPEC(.fn = task_index));
	release_all();
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_NEXT(scope, COUNT, COMPLETED);
	ck_assert_int_eq(roll->starts, 2);
	weft_close(scope);
}
END_TEST

START_TEST(the_caller_can_tell_which_tasks_have_started)
{
	weft_scope *scope = open_with_buffer(1, 2);
	int64_t before = now_ms(), started;

	for (int i = 0; i < 2; i++)
		submit_spec(scope, SPEC(.fn = task_gated));
	await_start(0);
	ck_assert_int_eq(weft_running(scope, 0, &started), 1);
	ck_assert(before <= started / 1000000 && started / 1000000 <= now_ms());
	ck_assert_int_eq(weft_running(scope, 1, NULL), 0);
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	await_start(1);
	ck_assert_int_eq(weft_running(scope, submit_spec(scope, SPEC(.fn = task_index)), NULL), 0);
	ck_assert_int_eq(weft_running(scope, 1, NULL), 1);
	ASSERT_ERRNO(weft_running(scope, 0, NULL), ESRCH);
	weft_close(scope);
}
END_TEST

START_TEST(a_task_that_was_overtaken_is_never_started_when_the_scope_is_lost)
{
	weft_bytes input = { calloc(512, MIB), 512 * MIB };
	weft_scope *scope = open_run(new_run(2));

	ASSERT_OK(weft_submit_nocopy(scope, SPEC(.fn = task_hang, .input = input)));
	submit_spec(scope, SPEC(.fn = task_hang));
	ASSERT_OK(kill(scope_of(1), SIGKILL));
	ASSERT_NEXT(scope, 0, NEVER_STARTED(SCOPE_LOST));
	ASSERT_NEXT(scope, 1, CRASHED(SCOPE_LOST, 0));
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

SUITE(LOOP(a_task_with_a_large_input_starts_without_another_call, 2),
    LOOP(a_burst_that_a_stopped_scope_has_not_read_starts_without_another_call, 2),
    ONCE(a_burst_from_a_caller_without_descriptors_is_not_lost),
    LOOP(a_hold_cannot_overtake_its_task, 2),
    LOOP(dropping_the_queue_spares_what_is_running_and_what_comes_later, 3),
    ONCE(the_caller_can_tell_which_tasks_have_started),
    ONCE(a_task_that_was_overtaken_is_never_started_when_the_scope_is_lost))
