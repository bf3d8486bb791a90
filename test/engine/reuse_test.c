/* Workers that serve many tasks: each mishap is charged to exactly one of them. */
#include <pthread.h>

#include "engine/fixture.h"

static weft_run *
reusing_run(int limit, size_t tasks_per_worker)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_reuse(run, tasks_per_worker));
	return run;
}

/* Ten tasks in one slot, all fed ahead: the spec is task 4. */
static weft_run *
run_around(const weft_spec *spec)
{
	weft_run *run = reusing_run(1, 100);

	ASSERT_OK(weft_buffer(run, 10));
	add_tasks(run, task_index, 4);
	add_spec(run, spec);
	add_tasks(run, task_index, 5);
	return run;
}

static void
assert_completed_once(const weft_outcome *outcome)
{
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_int_eq(number_in(outcome->value), outcome->index);
	ck_assert_int_eq(roll->task[outcome->index].starts, 1);
}

/* Closes the scope. */
static void
assert_only_the_fifth_is_charged(weft_scope *scope, struct ending ending)
{
	unsigned seen = 0;

	for (int i = 0; i < 10; i++) {
		weft_outcome *outcome = next_outcome(scope);

		if (outcome->index == 4)
			ASSERT_ENDING(outcome, ending);
		else
			assert_completed_once(outcome);
		seen |= 1U << outcome->index;
		weft_outcome_free(outcome);
	}
	weft_close(scope);
	ck_assert_uint_eq(seen, 0x3ff);
	ck_assert_int_le(roll->task[4].starts, 1);
}

static int
count_calls(weft_task *task, void *arg)
{
	static int calls;

	sign_in(task);
	return weft_printf(task, "%d", calls++) == -1;
}

static const size_t lifespans[] = { 1, 2, 7, SIZE_MAX };

START_TEST(a_worker_keeps_its_memory_and_is_replaced_after_its_share)
{
	weft_run *run = reusing_run(1, lifespans[_i]);
	weft_account *account;

	add_tasks(run, count_calls, 30);
	account = start_run(run);
	for (size_t i = 0; i < 30; i++) {
		size_t served = i % lifespans[_i];

		ck_assert_int_eq(number_in(weft_at(account, i)->value), served);
		ck_assert_int_eq(roll->task[i].pid, roll->task[i - served].pid);
	}
	ASSERT_DEAD(roll->task[29].pid);
	weft_account_free(account);
}
END_TEST

static int
write_too_much(weft_task *task, void *arg)
{
	return write_pattern(task, MIB);
}

static const struct {
	weft_spec spec;
	struct ending ending;
} mishaps[] = {
	{ { .fn = task_fail }, FAILED(FAILURE_CODE) },
	{ { .fn = task_crash }, CRASHED(SIGNAL, CRASH_SIGNAL) },
	{ { .fn = task_exit }, CRASHED(EXITED, 0) },
	{ { .fn = task_hang, .timeout_ms = 20 }, ABANDONED(TIMEOUT) },
	{ { .fn = write_too_much }, CRASHED(QUOTA, WEFT_OUTPUT_BYTES) },
	{ { .argv = STRINGS("false") }, FAILED(1) },
	{ { .fn = task_index, .directory = "missing" }, NOT_SET_UP(ENOENT) },
};

START_TEST(a_mishap_is_charged_to_one_task_and_the_rest_run_once)
{
	weft_run *run = run_around(&mishaps[_i].spec);

	ASSERT_OK(weft_quota(run, WEFT_OUTPUT_BYTES, KIB));
	assert_only_the_fifth_is_charged(open_run(run), mishaps[_i].ending);
}
END_TEST

START_TEST(abandoning_the_running_task_spares_those_behind_it)
{
	weft_scope *scope = open_run(run_around(SPEC(.fn = task_hang)));

	await_start(4);
	ck_assert_int_eq(roll->task[4].pid, roll->task[0].pid);
	ASSERT_OK(weft_abandon(scope, 4));
	assert_only_the_fifth_is_charged(scope, ABANDONED(CANCELLED));
}
END_TEST

START_TEST(an_outside_kill_spares_the_tasks_behind)
{
	weft_scope *scope = open_run(run_around(SPEC(.fn = task_hang)));

	ASSERT_OK(kill(_i == 0 ? await_start(4) : keeper_of(4), SIGKILL));
	assert_only_the_fifth_is_charged(
	    scope, _i == 0 ? CRASHED(SIGNAL, SIGKILL) : CRASHED(SCOPE_LOST, 0));
}
END_TEST

START_TEST(abandoning_a_task_that_was_fed_ahead_spares_the_running_one)
{
	weft_run *run = reusing_run(1, 100);
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, 3));
	add_tasks(run, task_gated, 3);
	scope = open_run(run);
	await_start(0);
	ASSERT_OK(weft_abandon(scope, 1));
	ASSERT_NEXT(scope, 1, NEVER_STARTED(CANCELLED));
	release_all();
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_NEXT(scope, 2, COMPLETED);
	ck_assert_int_eq(roll->starts, 2);
	weft_close(scope);
}
END_TEST

/* The third fork in line makes a worker: the scope and a keeper come before it. */
static void
hold_up_the_first_worker(void)
{
	static int generation;

	if (++generation != 3)
		return;
	roll->waiting++;
	while (!roll->task[0].released)
		usleep(1000);
}

START_TEST(taking_back_a_follower_spares_a_first_task_that_has_yet_to_begin)
{
	weft_run *run = reusing_run(1, 100);
	weft_scope *scope;

	pthread_atfork(NULL, NULL, hold_up_the_first_worker);
	ASSERT_OK(weft_buffer(run, 2));
	add_tasks(run, task_index, 2);
	scope = open_run(run);
	EVENTUALLY(roll->waiting > 0);
	ASSERT_OK(weft_abandon(scope, 1));
	ASSERT_NEXT(scope, 1, NEVER_STARTED(CANCELLED));
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(finished_results_do_not_wait_behind_a_slow_task)
{
	weft_scope *scope = open_run(run_around(SPEC(.fn = task_hang)));

	for (size_t i = 0; i < 4; i++)
		ASSERT_NEXT(scope, i, COMPLETED);
	await_start(4);
	weft_close(scope);
	ASSERT_DEAD(roll->task[4].pid);
	ck_assert_int_eq(roll->starts, 5);
}
END_TEST

START_TEST(cancel_siblings_stops_tasks_that_were_fed_ahead)
{
	weft_run *run = run_around(&mishaps[_i].spec);
	weft_account *account;

	ASSERT_OK(weft_quota(run, WEFT_OUTPUT_BYTES, KIB));
	ASSERT_OK(weft_on_failure(run, WEFT_CANCEL_SIBLINGS));
	account = start_run(run);
	ASSERT_RANGE(account, 0, 4, COMPLETED);
	ASSERT_RANGE(account, 4, 5, mishaps[_i].ending);
	ASSERT_RANGE(account, 5, 10, NEVER_STARTED(SIBLING));
	ck_assert_int_eq(roll->task[5].starts, 0);
	weft_account_free(account);
}
END_TEST

static int
outlast_the_next_timeout(weft_task *task, void *arg)
{
	usleep(3 * SHORT_MS * 1000);
	return 0;
}

START_TEST(a_timeout_does_not_run_while_its_task_waits_in_line)
{
	weft_run *run = reusing_run(1, 100);
	int64_t began = now_ms();
	weft_account *account;

	add_tasks(run, outlast_the_next_timeout, 1);
	add_spec(run, SPEC(.fn = task_hang, .timeout_ms = SHORT_MS));
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), COMPLETED);
	ASSERT_ENDING(weft_at(account, 1), ABANDONED(TIMEOUT));
	ck_assert_int_ge(now_ms() - began, 4 * SHORT_MS);
	weft_account_free(account);
}
END_TEST

START_TEST(tasks_are_fed_ahead_only_within_the_buffer)
{
	weft_run *run = reusing_run(2, 100);
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, 6));
	add_tasks(run, task_index, 50);
	scope = open_run(run);
	EVENTUALLY(roll->starts >= 6);
	settle();
	ck_assert_int_eq(roll->starts, 6);
	weft_close(scope);
}
END_TEST

START_TEST(what_a_task_left_running_is_still_dead_before_its_outcome)
{
	weft_scope *scope =
	    open_run(run_around(SPEC(.fn = _i == 0 ? task_leaving_child : task_leaving_daemon)));

	release_task(4);
	for (size_t i = 0; i < 10; i++) {
		weft_outcome *outcome = next_outcome(scope);

		ASSERT_DEAD(roll->task[outcome->index].offspring);
		ck_assert_uint_eq(outcome->leftovers, outcome->index == 4);
		assert_completed_once(outcome);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
}
END_TEST

START_TEST(a_task_with_surroundings_of_its_own_gets_a_fresh_worker)
{
	const weft_spec special[] = {
		{ .fn = task_index, .directory = "/" },
		{ .fn = task_index, .environment = STRINGS("A=a") },
		{ .fn = task_index,
		    .descriptors = &(weft_descriptor){ 2, 9 },
		    .descriptor_count = 1 },
	};

	assert_only_the_fifth_is_charged(open_run(run_around(&special[_i])), COMPLETED);
	ck_assert_int_ne(roll->task[4].pid, roll->task[3].pid);
	ck_assert_int_ne(roll->task[4].pid, roll->task[5].pid);
}
END_TEST

START_TEST(inputs_and_results_of_mixed_sizes_stay_apart)
{
	const size_t sizes[] = { 0, 3 * MIB, 1, 70 * KIB, 4096, 0, 200 * KIB, 17 };
	weft_bytes pattern = new_pattern(3 * MIB);
	weft_run *run = reusing_run(2, 100);
	weft_account *account;

	for (size_t i = 0; i < 3 * COUNT(sizes); i++)
		add_spec(
		    run, SPEC(.fn = task_echo, .input = { pattern.data, sizes[i % COUNT(sizes)] }));
	account = start_run(run);
	ASSERT_RANGE(account, 0, 3 * COUNT(sizes), COMPLETED);
	for (size_t i = 0; i < 3 * COUNT(sizes); i++)
		ck_assert(is_pattern(weft_at(account, i)->value, sizes[i % COUNT(sizes)]));
	weft_account_free(account);
	free((void *)pattern.data);
}
END_TEST

START_TEST(thousands_of_tasks_with_crashes_among_them_each_run_once)
{
	weft_run *run = reusing_run(3, 50);
	weft_account *account;

	for (size_t i = 0; i < ROLL_SIZE; i++)
		add_tasks(run, i % 97 < 2 ? task_crash : task_index, 1);
	account = start_run(run);
	for (size_t i = 0; i < ROLL_SIZE; i++)
		if (i % 97 < 2)
			ASSERT_ENDING(weft_at(account, i), CRASHED(SIGNAL, CRASH_SIGNAL));
		else
			assert_completed_once(weft_at(account, i));
	ck_assert_int_eq(roll->starts, ROLL_SIZE);
	weft_account_free(account);
}
END_TEST

START_TEST(an_idle_worker_that_was_killed_costs_no_task)
{
	weft_scope *scope = open_run(reusing_run(1, 100));

	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_OK(kill(await_start(0), SIGKILL));
	EVENTUALLY(!process_alive(await_start(0)));
	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 1, COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(reuse_with_a_sandbox_is_refused)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = reusing_run(1, 100);

	ASSERT_OK(weft_allow(sandbox, WEFT_CALLER_MEMORY));
	weft_confine(run, sandbox);
	ASSERT_NULL_ERRNO(weft_open(run), EINVAL);
	weft_free(run);
	weft_sandbox_free(sandbox);
}
END_TEST

START_TEST(a_lost_scope_never_calls_a_task_that_ran_never_started)
{
	weft_scope *scope = open_run(run_around(SPEC(.fn = task_hang)));

	ASSERT_OK(kill(scope_of(4), SIGKILL));
	for (int i = 0; i < 10; i++) {
		weft_outcome *outcome = next_outcome(scope);

		if (outcome->kind == WEFT_COMPLETED)
			assert_completed_once(outcome);
		else if (outcome->index <= 4)
			ASSERT_ENDING(outcome, CRASHED(SCOPE_LOST, 0));
		else
			ck_assert_int_eq(outcome->cause, WEFT_CAUSE_SCOPE_LOST);
		weft_outcome_free(outcome);
	}
	ASSERT_DEAD(roll->task[4].pid);
	ck_assert_int_eq(roll->starts, 5);
	weft_close(scope);
}
END_TEST

START_TEST(a_pause_holds_a_shared_worker_and_loses_nothing)
{
	weft_scope *scope = open_run(run_around(SPEC(.fn = task_gated)));
	pid_t worker = await_start(4);

	ASSERT_OK(weft_pause(scope));
	EVENTUALLY(process_state(worker) == 'T');
	release_task(4);
	settle();
	ck_assert_int_eq(roll->starts, 5);
	ASSERT_OK(weft_resume(scope));
	assert_only_the_fifth_is_charged(scope, COMPLETED);
}
END_TEST

static void
assert_honest(const weft_outcome *outcome, bool was_abandoned)
{
	if (!was_abandoned || outcome->kind == WEFT_COMPLETED) {
		assert_completed_once(outcome);
		return;
	}
	ck_assert_int_eq(outcome->cause, WEFT_CAUSE_CANCELLED);
	ck_assert_int_le(roll->task[outcome->index].starts, outcome->kind == WEFT_ABANDONED);
}

/* Each abandon races with its task's start, its end and its neighbours'. */
START_TEST(abandons_at_full_speed_harm_no_other_task)
{
	enum { TASKS = 600, AHEAD = 8 };
	weft_run *run = reusing_run(2, lifespans[_i]);
	static bool abandoned[TASKS + AHEAD];
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, AHEAD));
	add_tasks(run, task_index, TASKS);
	scope = open_run(run);
	for (size_t i = 0; i < TASKS; i++) {
		weft_outcome *outcome = next_outcome(scope);
		size_t victim = i + i % AHEAD;

		assert_honest(outcome, abandoned[outcome->index]);
		weft_outcome_free(outcome);
		if (i % 5 == 0)
			abandoned[victim] |= weft_abandon(scope, victim) == 0;
	}
	weft_close(scope);
}
END_TEST

SUITE(LOOP(a_worker_keeps_its_memory_and_is_replaced_after_its_share, COUNT(lifespans)),
    LOOP(a_mishap_is_charged_to_one_task_and_the_rest_run_once, COUNT(mishaps)),
    ONCE(abandoning_the_running_task_spares_those_behind_it),
    LOOP(an_outside_kill_spares_the_tasks_behind, 2),
    ONCE(abandoning_a_task_that_was_fed_ahead_spares_the_running_one),
    ONCE(taking_back_a_follower_spares_a_first_task_that_has_yet_to_begin),
    ONCE(finished_results_do_not_wait_behind_a_slow_task),
    LOOP(cancel_siblings_stops_tasks_that_were_fed_ahead, COUNT(mishaps)),
    ONCE(a_timeout_does_not_run_while_its_task_waits_in_line),
    ONCE(tasks_are_fed_ahead_only_within_the_buffer),
    LOOP(what_a_task_left_running_is_still_dead_before_its_outcome, 2),
    LOOP(a_task_with_surroundings_of_its_own_gets_a_fresh_worker, 3),
    ONCE(inputs_and_results_of_mixed_sizes_stay_apart),
    ONCE(thousands_of_tasks_with_crashes_among_them_each_run_once),
    ONCE(an_idle_worker_that_was_killed_costs_no_task), ONCE(reuse_with_a_sandbox_is_refused),
    ONCE(a_lost_scope_never_calls_a_task_that_ran_never_started),
    ONCE(a_pause_holds_a_shared_worker_and_loses_nothing),
    LOOP(abandons_at_full_speed_harm_no_other_task, COUNT(lifespans)))
