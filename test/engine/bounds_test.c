/* The limit, the buffer and the output quota are reached, and never passed. */
#include <sched.h>

#include "engine/fixture.h"

static void
assert_starts_settle_at(int expected)
{
	EVENTUALLY(roll->starts >= expected);
	settle();
	ck_assert_int_eq(roll->starts, expected);
}

static void
complete_the_rest(weft_scope *scope, int count)
{
	weft_outcome *outcome;

	release_all();
	for (int i = 0; i < count; i++) {
		outcome = next_outcome(scope);
		ASSERT_ENDING(outcome, COMPLETED);
		weft_outcome_free(outcome);
	}
	ck_assert_int_eq(weft_next(scope, &outcome, -1), 0);
	weft_close(scope);
}

static const struct {
	int limit, buffer, running;
} limits[] = { { 1, 0, 1 }, { 5, 0, 5 }, { 0, 0, 1 }, { -3, 0, 1 }, { 3, 8, 3 } };

START_TEST(the_limit_bounds_running_tasks)
{
	weft_run *run = new_run(limits[_i].limit);
	weft_scope *scope;

	if (limits[_i].buffer > 0)
		ASSERT_OK(weft_buffer(run, limits[_i].buffer));
	add_tasks(run, task_gated, 12);
	scope = open_run(run);
	assert_starts_settle_at(limits[_i].running);
	complete_the_rest(scope, 12);
	ck_assert_int_eq(roll->peak, limits[_i].running);
}
END_TEST

static int
wait_for_three(weft_task *task, void *arg)
{
	if (weft_index(task) == 2) {
		while (roll->waiting < 2)
			usleep(1000);
		settle();
		*(int *)arg = roll->starts;
		release_all();
	}
	return task_gated(task, NULL);
}

START_TEST(start_keeps_to_the_limit)
{
	int *started_beside_the_third = shared_memory(sizeof(int));
	weft_run *run = new_run(3);

	for (int i = 0; i < 30; i++)
		ASSERT_OK(weft_add(run, wait_for_three, started_beside_the_third));
	weft_account_free(start_run(run));
	ck_assert_int_eq(*started_beside_the_third, 2);
	ck_assert_int_le(roll->peak, 3);
	ck_assert_int_eq(roll->starts, 30);
}
END_TEST

static weft_step
stall_once(void *accumulator, const weft_outcome *outcome)
{
	const int *bound = accumulator;
	static int consumed;

	if (consumed == 0)
		assert_starts_settle_at(*bound);
	ck_assert_int_le(roll->starts, consumed++ + *bound);
	return WEFT_CONTINUE;
}

START_TEST(a_stalled_consumer_stalls_the_run_at_the_limit_or_the_buffer)
{
	int bound = _i == 0 ? 2 : 7;
	weft_run *run = new_run(2);

	if (bound > 2)
		ASSERT_OK(weft_buffer(run, bound));
	add_tasks(run, task_index, 50);
	ck_assert_int_eq(weft_fold(run, &bound, stall_once), 0);
	ck_assert_int_eq(roll->starts, 50);
	weft_free(run);
}
END_TEST

START_TEST(never_started_outcomes_take_no_slot)
{
	weft_run *run = new_run(1);
	weft_account *account;

	for (int i = 0; i < 20; i++)
		add_spec(run, SPEC(.argv = STRINGS("/no/such/program")));
	add_tasks(run, task_index, 1);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 20, NOT_SET_UP(ENOENT));
	ASSERT_RANGE(account, 20, 21, COMPLETED);
	weft_account_free(account);
}
END_TEST

START_TEST(the_default_limit_follows_the_affinity)
{
	weft_run *run = weft_new();
	weft_scope *scope;
	cpu_set_t cpus;

	roll_open();
	ASSERT_OK(sched_getaffinity(0, sizeof(cpus), &cpus));
	ck_assert_int_le(weft_default_limit(), CPU_COUNT(&cpus));
	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	ASSERT_OK(sched_setaffinity(0, sizeof(cpus), &cpus));
	ck_assert_int_eq(weft_default_limit(), 1);
	add_tasks(run, task_gated, 3);
	scope = open_run(run);
	assert_starts_settle_at(1);
	complete_the_rest(scope, 3);
}
END_TEST

START_TEST(a_small_buffer_lowers_the_default_limit)
{
	weft_run *run = weft_new();
	weft_scope *scope;

	roll_open();
	ASSERT_OK(weft_buffer(run, 1));
	add_tasks(run, task_gated, 3);
	scope = open_run(run);
	assert_starts_settle_at(1);
	complete_the_rest(scope, 3);
}
END_TEST

static int
write_for_ever(weft_task *task, void *arg)
{
	for (int i = 0; i < 4096; i++)
		write_pattern(task, 64 * KIB);
	hang();
}

static int
write_and_print(weft_task *task, void *arg)
{
	weft_printf(task, "12345");
	return printf("678901") < 0;
}

#define OVER_QUOTA CRASHED(QUOTA, WEFT_OUTPUT_BYTES)

static const struct {
	weft_spec spec;
	struct ending ending;
	const char *value;
} ten_bytes[] = {
	{ { .fn = task_echo, .input = { "0123456789", 10 } }, COMPLETED, "0123456789" },
	{ { .fn = task_echo, .input = { "0123456789a", 11 } }, OVER_QUOTA, "" },
	{ { .fn = write_for_ever }, OVER_QUOTA, "" },
	{ { .fn = write_and_print }, OVER_QUOTA, "" },
	{ { .argv = STRINGS("printf", "0123456789") }, COMPLETED, "0123456789" },
	{ { .argv = STRINGS("printf", "0123456789a") }, OVER_QUOTA, "0123456789" },
	{ { .argv = STRINGS("yes") }, OVER_QUOTA, "y\ny\ny\ny\ny\n" },
	{ { .argv = SH("yes >&2") }, OVER_QUOTA, "" },
};

START_TEST(the_output_quota_counts_value_and_captured_output_to_the_byte)
{
	weft_run *run = new_run(1);

	ASSERT_OK(weft_quota(run, WEFT_OUTPUT_BYTES, 10));
	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE));
	ASSERT_ONE(run, &ten_bytes[_i].spec, ten_bytes[_i].ending, ten_bytes[_i].value);
}
END_TEST

SUITE(LOOP(the_limit_bounds_running_tasks, COUNT(limits)), ONCE(start_keeps_to_the_limit),
    LOOP(a_stalled_consumer_stalls_the_run_at_the_limit_or_the_buffer, 2),
    ONCE(never_started_outcomes_take_no_slot), ONCE(the_default_limit_follows_the_affinity),
    ONCE(a_small_buffer_lowers_the_default_limit),
    LOOP(the_output_quota_counts_value_and_captured_output_to_the_byte, COUNT(ten_bytes)))
