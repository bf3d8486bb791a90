/* The event-loop handle: credits, readiness, abandoning, and never blocking. */
#include "engine/fixture.h"

static weft_scope *
open_buffered(int limit, int buffer)
{
	weft_run *run = new_run(limit);

	if (buffer > limit)
		ASSERT_OK(weft_buffer(run, buffer));
	return open_run(run);
}

#define NEXT_NOW(scope) weft_next(scope, &(weft_outcome *){ NULL }, 0)
#define ASSERT_IDLE(scope) ck_assert_int_eq(NEXT_NOW(scope), 0)
#define ASSERT_NOT_READY(scope) ASSERT_ERRNO(NEXT_NOW(scope), EAGAIN)
#define ASSERT_LOST(scope) ASSERT_ERRNO(NEXT_NOW(scope), EPIPE)

/* As an event loop does it: never waits anywhere but in poll. */
static weft_outcome *
next_by_polling(weft_scope *scope)
{
	weft_outcome *outcome;
	int result;

	do {
		ck_assert(readable(weft_fd(scope), -1));
		result = weft_next(scope, &outcome, 0);
	} while (result == -1 && errno == EAGAIN);
	ck_assert_int_eq(result, 1);
	return outcome;
}

/* Takes count outcomes, which may come in any order, and checks each against its place. */
static void
assert_endings(weft_scope *scope, const struct ending *endings, size_t count)
{
	unsigned seen = 0;

	for (size_t i = 0; i < count; i++) {
		weft_outcome *outcome = next_by_polling(scope);

		ck_assert_uint_lt(outcome->index, count);
		ASSERT_ENDING(outcome, endings[outcome->index]);
		seen |= 1U << outcome->index;
		weft_outcome_free(outcome);
	}
	ck_assert_uint_eq(seen, (1U << count) - 1);
}

#define ASSERT_ENDINGS(scope, ...)                                                                 \
	assert_endings(                                                                            \
	    scope, (struct ending[]){ __VA_ARGS__ }, COUNT(((struct ending[]){ __VA_ARGS__ })))

START_TEST(submit_gives_eagain_exactly_when_the_buffer_is_full)
{
	const size_t buffer = _i == 0 ? 2 : 5;
	weft_scope *scope = open_buffered(2, buffer);

	for (size_t i = 0; i < buffer; i++)
		ck_assert_uint_eq(submit_spec(scope, SPEC(.fn = task_index)), i);
	EVENTUALLY(roll->starts == buffer);
	for (size_t i = buffer; i < 20; i++) {
		ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_index)), EAGAIN);
		weft_outcome_free(next_outcome(scope));
		ck_assert_uint_eq(submit_spec(scope, SPEC(.fn = task_index)), i);
	}
	weft_close(scope);
}
END_TEST

START_TEST(listed_tasks_count_as_submitted_and_the_run_is_a_snapshot)
{
	weft_run *run = new_run(2);
	weft_scope *scope;

	add_tasks(run, task_index, 1);
	ck_assert_ptr_nonnull(scope = weft_open(run));
	add_tasks(run, task_fail, 1);
	ASSERT_OK(weft_deadline(run, 0));
	weft_free(run);
	ck_assert_uint_eq(submit_spec(scope, SPEC(.fn = task_index)), 1);
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_index)), EAGAIN);
	ASSERT_ENDINGS(scope, COMPLETED, COMPLETED);
	ASSERT_IDLE(scope);
	weft_close(scope);
}
END_TEST

START_TEST(next_waits_as_long_as_it_is_told)
{
	weft_scope *scope = open_buffered(1, 1);
	weft_outcome *outcome;
	int64_t began;

	ASSERT_IDLE(scope);
	submit_spec(scope, SPEC(.fn = task_gated));
	ASSERT_NOT_READY(scope);
	began = now_ms();
	ASSERT_ERRNO(weft_next(scope, &outcome, 30), EAGAIN);
	ck_assert_int_ge(now_ms() - began, 30);
	release_task(0);
	ck_assert_int_eq(weft_next(scope, &outcome, INT64_MAX), 1);
	weft_outcome_free(outcome);
	ASSERT_IDLE(scope);
	weft_close(scope);
}
END_TEST

START_TEST(the_descriptor_is_constant_level_triggered_and_quiet_when_idle)
{
	weft_scope *scope = open_buffered(1, 4);
	int fd = weft_fd(scope);

	ck_assert(!readable(fd, 20));
	for (int i = 0; i < 4; i++)
		submit_spec(scope, SPEC(.fn = i < 3 ? task_index : task_gated));
	await_start(3);
	ck_assert(readable(fd, -1));
	ck_assert(readable(fd, 0));
	/* One read may fetch all three; the descriptor must stay ready for each. */
	for (int i = 0; i < 3; i++)
		weft_outcome_free(next_by_polling(scope));
	ASSERT_NOT_READY(scope);
	ck_assert(!readable(fd, 20));
	release_task(3);
	weft_outcome_free(next_by_polling(scope));
	ck_assert(!readable(fd, 20));
	ck_assert_int_eq(weft_fd(scope), fd);
	ck_assert_int_eq(fcntl(fd, F_GETFD), FD_CLOEXEC);
	weft_close(scope);
}
END_TEST

START_TEST(polling_alone_drives_listed_tasks_to_their_end)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	add_tasks(run, task_index, 3);
	scope = open_run(run);
	ASSERT_ENDINGS(scope, COMPLETED, COMPLETED, COMPLETED);
	weft_close(scope);
}
END_TEST

static long
context_switches(pid_t pid)
{
	return status_field(pid, "\nvoluntary_ctxt_switches:");
}

static bool
sleeps_undisturbed(pid_t scope, pid_t keeper)
{
	long before = context_switches(scope) + context_switches(keeper);

	settle();
	return context_switches(scope) + context_switches(keeper) == before &&
	    process_state(scope) == 'S' && process_state(keeper) == 'S';
}

START_TEST(scope_and_keeper_do_not_wake_while_a_task_sleeps)
{
	weft_scope *scope = open_buffered(1, 1);
	int tries = 0;

	submit_spec(scope, SPEC(.fn = task_hang, .timeout_ms = LONG_MS));
	while (!sleeps_undisturbed(scope_of(0), keeper_of(0)))
		ck_assert_int_lt(tries++, 50);
	weft_close(scope);
}
END_TEST

START_TEST(a_tag_comes_back_with_every_kind_of_outcome)
{
	weft_fn *const tasks[] = { task_index, task_fail, task_crash, task_hang, task_hang };
	weft_scope *scope = open_buffered(1, COUNT(tasks));
	char tags[COUNT(tasks)];

	for (size_t i = 0; i < COUNT(tasks); i++)
		submit_spec(scope, SPEC(.fn = tasks[i], .tag = &tags[i]));
	await_start(3);
	ASSERT_OK(weft_stop(scope));
	for (size_t i = 0; i < COUNT(tasks); i++) {
		weft_outcome *outcome = next_outcome(scope);

		ck_assert_int_eq(outcome->kind, WEFT_COMPLETED + outcome->index);
		ck_assert_ptr_eq(outcome->tag, &tags[outcome->index]);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

START_TEST(abandon_ends_one_task_running_or_queued_and_each_still_has_an_outcome)
{
	weft_scope *scope = open_buffered(2, 4);

	for (int i = 0; i < 4; i++)
		submit_spec(scope, SPEC(.fn = task_gated));
	await_start(0);
	ASSERT_OK(weft_abandon(scope, 2));
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_OK(weft_abandon(scope, 0));
	await_start(3);
	release_all();
	ASSERT_ENDINGS(scope, ABANDONED(CANCELLED), COMPLETED, NEVER_STARTED(CANCELLED), COMPLETED);
	ck_assert_int_eq(roll->task[2].starts, 0);
	ASSERT_IDLE(scope);
	weft_close(scope);
}
END_TEST

START_TEST(abandon_reaches_a_listed_task_beyond_the_buffer)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	add_tasks(run, task_index, 4);
	scope = open_run(run);
	ASSERT_OK(weft_abandon(scope, 2));
	ASSERT_ENDINGS(scope, COMPLETED, COMPLETED, NEVER_STARTED(CANCELLED), COMPLETED);
	ck_assert_int_eq(roll->starts, 3);
	weft_close(scope);
}
END_TEST

START_TEST(abandon_leaves_a_finished_task_alone_and_refuses_an_unknown_one)
{
	weft_scope *scope = open_buffered(1, 2);

	ASSERT_ERRNO(weft_abandon(scope, 0), ESRCH);
	submit_spec(scope, SPEC(.fn = task_index));
	submit_spec(scope, SPEC(.fn = task_gated));
	await_start(1);
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_ERRNO(weft_abandon(scope, 0), ESRCH);
	ASSERT_ERRNO(weft_abandon(scope, SIZE_MAX), ESRCH);
	release_task(1);
	ASSERT_NEXT(scope, 1, COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(a_task_submitted_after_a_stop_never_starts)
{
	weft_scope *scope = open_buffered(1, 1);

	ASSERT_OK(weft_stop(scope));
	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_ENDINGS(scope, NEVER_STARTED(CANCELLED));
	ck_assert_int_eq(roll->starts, 0);
	weft_close(scope);
}
END_TEST

START_TEST(a_dead_scope_gives_its_outcomes_and_then_epipe)
{
	weft_scope *scope = open_buffered(1, 2);

	signal(SIGPIPE, SIG_DFL);
	submit_spec(scope, SPEC(.fn = task_index));
	ck_assert(readable(weft_fd(scope), -1));
	submit_spec(scope, SPEC(.fn = task_hang));
	ASSERT_OK(kill(scope_of(1), SIGKILL));
	EVENTUALLY(!process_alive(await_start(1)));
	weft_abandon(scope, 1);
	weft_stop(scope);
	ASSERT_ENDINGS(scope, COMPLETED, CRASHED(SCOPE_LOST, 0));
	ck_assert(readable(weft_fd(scope), 0));
	ASSERT_LOST(scope);
	ASSERT_LOST(scope);
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_index)), EPIPE);
	weft_close(scope);
	ASSERT_NO_CHILDREN();
}
END_TEST

/* Task 0 runs until it is released. */
static weft_scope *
open_and_freeze(int limit, int buffer)
{
	weft_scope *scope = open_buffered(limit, buffer);

	submit_spec(scope, SPEC(.fn = task_gated));
	stop_process(scope_of(0));
	return scope;
}

START_TEST(large_inputs_do_not_block_on_a_stopped_scope)
{
	weft_scope *scope = open_and_freeze(2, 4);
	weft_bytes input = new_pattern(16 * MIB);

	for (int i = 1; i < 4; i++) {
		submit_spec(scope, SPEC(.fn = task_echo, .input = input));
		ASSERT_NOT_READY(scope);
	}
	free((void *)input.data);
	ck_assert_int_eq(process_state(scope_of(0)), 'T');
	ASSERT_OK(kill(scope_of(0), SIGCONT));
	for (int i = 1; i < 4; i++) {
		weft_outcome *outcome = next_by_polling(scope);

		ck_assert(is_pattern(outcome->value, 16 * MIB));
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

START_TEST(a_backlog_does_not_block_on_a_stopped_scope)
{
	enum { BACKLOG = 20000 };
	weft_scope *scope = open_and_freeze(1, BACKLOG);
	static bool seen[BACKLOG];

	for (size_t i = 1; i < BACKLOG; i++)
		if (weft_submit(scope, SPEC(.fn = task_echo, .input = TEXT("text"))) == -1 ||
		    weft_abandon(scope, i) == -1)
			ck_abort_msg("task %zu: %s", i, strerror(errno));
	ASSERT_NOT_READY(scope);
	ck_assert_int_eq(process_state(scope_of(0)), 'T');
	ASSERT_OK(weft_stop(scope));
	for (size_t i = 0; i < BACKLOG; i++) {
		weft_outcome *outcome = next_outcome(scope);

		seen[outcome->index] = outcome->cause == WEFT_CAUSE_CANCELLED;
		weft_outcome_free(outcome);
	}
	ck_assert_ptr_null(memchr(seen, false, BACKLOG));
	ck_assert_int_eq(roll->starts, 1);
	weft_close(scope);
}
END_TEST

static int
write_a_large_result(weft_task *task, void *arg)
{
	sign_in(task);
	return write_pattern(task, 16 * MIB);
}

START_TEST(half_a_result_does_not_block_on_a_stopped_scope)
{
	weft_scope *scope = open_buffered(1, 1);
	weft_outcome *outcome;
	pid_t scope_pid;
	int result;

	submit_spec(scope, SPEC(.fn = write_a_large_result));
	scope_pid = scope_of(0);
	ck_assert(readable(weft_fd(scope), -1));
	stop_process(scope_pid);
	while ((result = weft_next(scope, &outcome, 0)) == -1 && readable(weft_fd(scope), 0))
		continue;
	ASSERT_OK(kill(scope_pid, SIGCONT));
	if (result != 1)
		outcome = next_by_polling(scope);
	ck_assert(is_pattern(outcome->value, 16 * MIB));
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

START_TEST(close_ends_a_stopped_scope)
{
	weft_close(open_and_freeze(1, 1));
	ASSERT_DEAD(await_start(0));
	ASSERT_NO_CHILDREN();
}
END_TEST

/* Descriptors go with a single byte, so a full channel can leave any number of bytes unsent. */
START_TEST(a_job_can_follow_one_that_is_partly_sent)
{
	const weft_descriptor given = { STDERR_FILENO, 9 };
	weft_bytes input = new_pattern(300 * KIB);
	weft_scope *scope = open_run(new_run(3));

	submit_spec(scope, SPEC(.fn = task_hang));
	stop_process(scope_of(0));
	submit_spec(scope,
	    SPEC(.fn = task_echo, .input = input, .descriptors = &given, .descriptor_count = 1));
	submit_spec(scope, SPEC(.fn = task_echo, .input = input));
	ASSERT_OK(weft_resume(scope));
	for (int i = 0; i < 2; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ck_assert(is_pattern(outcome->value, input.size));
		weft_outcome_free(outcome);
	}
	weft_close(scope);
	free((void *)input.data);
}
END_TEST

START_TEST(an_outcome_does_not_wait_for_the_tasks_behind_it)
{
	for (int quick = 20; quick < 30; quick++) {
		weft_run *run = new_run(1);
		weft_scope *scope;

		ASSERT_OK(weft_buffer(run, 100));
		add_tasks(run, task_index, quick);
		add_tasks(run, task_hang, 100 - quick);
		scope = open_run(run);
		for (int i = 0; i < quick; i++)
			ASSERT_NEXT(scope, i, COMPLETED);
		weft_close(scope);
	}
}
END_TEST

static int
kill_own_scope(weft_task *task, void *arg)
{
	kill(process_parent(getppid()), SIGKILL);
	hang();
}

START_TEST(outcomes_of_short_tasks_outlast_the_scope)
{
	for (int quick = 20; quick < 40; quick++) {
		weft_run *run = new_run(1);
		weft_account *account;

		add_tasks(run, task_index, quick);
		add_tasks(run, kill_own_scope, 1);
		add_tasks(run, task_hang, 40);
		account = start_run(run);
		ASSERT_RANGE(account, 0, quick - 1, COMPLETED);
		ck_assert_int_eq(number_in(weft_at(account, quick - 2)->value), quick - 2);
		ASSERT_ENDING(weft_at(account, quick), CRASHED(SCOPE_LOST, 0));
		weft_account_free(account);
	}
}
END_TEST

SUITE(ONCE(outcomes_of_short_tasks_outlast_the_scope),
    ONCE(an_outcome_does_not_wait_for_the_tasks_behind_it),
    ONCE(a_job_can_follow_one_that_is_partly_sent),
    LOOP(submit_gives_eagain_exactly_when_the_buffer_is_full, 2),
    ONCE(listed_tasks_count_as_submitted_and_the_run_is_a_snapshot),
    ONCE(next_waits_as_long_as_it_is_told),
    ONCE(the_descriptor_is_constant_level_triggered_and_quiet_when_idle),
    ONCE(polling_alone_drives_listed_tasks_to_their_end),
    ONCE(scope_and_keeper_do_not_wake_while_a_task_sleeps),
    ONCE(a_tag_comes_back_with_every_kind_of_outcome),
    ONCE(abandon_ends_one_task_running_or_queued_and_each_still_has_an_outcome),
    ONCE(abandon_reaches_a_listed_task_beyond_the_buffer),
    ONCE(abandon_leaves_a_finished_task_alone_and_refuses_an_unknown_one),
    ONCE(a_task_submitted_after_a_stop_never_starts),
    ONCE(a_dead_scope_gives_its_outcomes_and_then_epipe),
    ONCE(large_inputs_do_not_block_on_a_stopped_scope),
    ONCE(a_backlog_does_not_block_on_a_stopped_scope),
    ONCE(half_a_result_does_not_block_on_a_stopped_scope), ONCE(close_ends_a_stopped_scope))
