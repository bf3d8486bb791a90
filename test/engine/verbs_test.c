/* start, fold, race, first_ok, map and the views of an account. */
#include "engine/fixture.h"

enum { FIELD = 12 }; /* tasks in a race */

static int
end_after_the_next(weft_task *task, void *arg)
{
	size_t index = weft_index(task);

	task_gated(task, NULL);
	if (index > 0) {
		usleep(5000);
		release_task(index - 1);
	}
	return 0;
}

START_TEST(start_sorts_by_index_and_can_be_repeated)
{
	weft_run *run = new_run(4);

	add_tasks(run, end_after_the_next, 4);
	release_task(3);
	for (int round = 1; round <= 2; round++) {
		weft_account *account = weft_start(run);

		ck_assert_uint_eq(weft_count(account), 4);
		for (size_t i = 0; i < 4; i++)
			ck_assert_int_eq(number_in(weft_at(account, i)->value), i);
		ck_assert_ptr_null(weft_at(account, 4));
		ck_assert_int_eq(roll->starts, 4 * round);
		weft_account_free(account);
	}
	weft_free(run);
}
END_TEST

struct tally {
	size_t seen[8], count, halt_at;
};

static weft_step
release_the_previous(void *accumulator, const weft_outcome *outcome)
{
	struct tally *tally = accumulator;

	ASSERT_ENDING(outcome, COMPLETED);
	tally->seen[tally->count++] = outcome->index;
	if (tally->count == tally->halt_at)
		return WEFT_HALT;
	release_task(outcome->index - 1);
	return WEFT_CONTINUE;
}

START_TEST(fold_reduces_as_tasks_finish)
{
	weft_run *run = new_run(4);
	struct tally tally = { 0 };

	add_tasks(run, task_gated, 4);
	release_task(3);
	ck_assert_int_eq(weft_fold(run, &tally, release_the_previous), 0);
	ck_assert_uint_eq(tally.count, 4);
	ck_assert_mem_eq(tally.seen, ((size_t[]){ 3, 2, 1, 0 }), 4 * sizeof(size_t));
	weft_free(run);
}
END_TEST

static void
assert_all_gone(size_t count)
{
	for (size_t i = 0; i < count; i++)
		ASSERT_DEAD(roll->task[i].pid);
	ASSERT_NO_CHILDREN();
}

START_TEST(halt_cancels_the_rest_waits_for_it_and_reports_none)
{
	struct tally tally = { .halt_at = 1 };
	weft_run *run = new_run(4);

	add_tasks(run, task_gated, 100);
	release_task(3);
	ck_assert_int_eq(weft_fold(run, &tally, release_the_previous), 1);
	ck_assert_uint_eq(tally.count, 1);
	ck_assert_int_le(roll->starts, 4);
	assert_all_gone(4);
	weft_free(run);
}
END_TEST

START_TEST(an_empty_run_has_an_empty_account_and_no_race)
{
	struct tally tally = { 0 };
	weft_run *run = new_run(2);
	weft_account *accounts[3] = { weft_start(run), weft_map(NULL, 0, 1, 2, task_echo, NULL) };
	weft_outcome *winner;

	ck_assert_int_eq(weft_first_ok(run, &winner, &accounts[2]), 0);
	for (size_t i = 0; i < COUNT(accounts); i++) {
		ck_assert_ptr_nonnull(accounts[i]);
		ck_assert_uint_eq(weft_count(accounts[i]), 0);
		weft_account_free(accounts[i]);
	}
	ck_assert_int_eq(weft_fold(run, &tally, release_the_previous), 0);
	ck_assert_uint_eq(tally.count, 0);
	ASSERT_NULL_ERRNO(weft_race(run), EINVAL);
	weft_free(run);
}
END_TEST

static int
return_once_all_started(weft_task *task, void *code)
{
	while (roll->starts < FIELD)
		usleep(1000);
	return (int)(intptr_t)code;
}

START_TEST(race_gives_every_task_a_slot_and_returns_the_earliest_of_any_kind)
{
	weft_run *run = weft_new();
	weft_outcome *winner;

	roll_open();
	add_tasks(run, task_hang, FIELD);
	winner = run_one(run, SPEC(.fn = return_once_all_started, .arg = (void *)1));
	ck_assert_uint_eq(winner->index, FIELD);
	ASSERT_ENDING(winner, FAILED(1));
	assert_all_gone(FIELD);
	weft_outcome_free(winner);
}
END_TEST

START_TEST(race_keeps_to_a_limit_that_was_set)
{
	weft_run *run = new_run(1);

	add_tasks(run, task_fail, 3);
	ASSERT_ONE(run, SPEC(.fn = task_index), FAILED(FAILURE_CODE), "why");
	ck_assert_int_eq(roll->starts, 1);
}
END_TEST

START_TEST(first_ok_passes_over_failures_whatever_the_policy)
{
	weft_run *run = weft_new();
	weft_outcome *winner;

	roll_open();
	ASSERT_OK(weft_on_failure(run, _i == 0 ? WEFT_KEEP_GOING : WEFT_CANCEL_SIBLINGS));
	add_tasks(run, task_fail, 1);
	add_tasks(run, task_crash, 1);
	add_tasks(run, task_hang, FIELD - 2);
	add_tasks(run, return_once_all_started, 1);
	ck_assert_int_eq(weft_first_ok(run, &winner, NULL), 1);
	ck_assert_uint_eq(winner->index, FIELD);
	ASSERT_ENDING(winner, COMPLETED);
	assert_all_gone(FIELD);
	weft_outcome_free(winner);
	weft_free(run);
}
END_TEST

START_TEST(first_ok_without_a_success_gives_the_account)
{
	weft_run *run = new_run(2);
	weft_account *account;
	weft_outcome *winner;

	add_tasks(run, task_fail, 3);
	add_tasks(run, task_crash, 2);
	ck_assert_int_eq(weft_first_ok(run, &winner, NULL), 0);
	ck_assert_int_eq(weft_first_ok(run, &winner, &account), 0);
	ck_assert_uint_eq(weft_count(account), 5);
	ASSERT_RANGE(account, 0, 3, FAILED(FAILURE_CODE));
	ASSERT_RANGE(account, 3, 5, CRASHED(SIGNAL, CRASH_SIGNAL));
	weft_account_free(account);
	weft_free(run);
}
END_TEST

static int
scale(weft_task *task, void *factor)
{
	double product = *(const double *)weft_input(task).data * *(double *)factor;

	return weft_input(task).size != sizeof(double) ||
	    weft_write(task, &product, sizeof(product));
}

START_TEST(map_gives_each_task_its_item)
{
	double items[] = { 1.5, -2, 0, 8, 1e9 }, factor = 4;
	weft_account *account = weft_map(items, COUNT(items), sizeof(*items), _i, scale, &factor);

	ck_assert_uint_eq(weft_count(account), COUNT(items));
	ASSERT_RANGE(account, 0, COUNT(items), COMPLETED);
	for (size_t i = 0; i < COUNT(items); i++)
		ck_assert_double_eq(*(const double *)weft_at(account, i)->value.data, items[i] * 4);
	weft_account_free(account);
}
END_TEST

/* Frees the view. */
static void
assert_indexes(weft_account *view, const char *digits)
{
	ck_assert_uint_eq(weft_count(view), strlen(digits));
	for (size_t i = 0; digits[i] != '\0'; i++)
		ck_assert_uint_eq(weft_at(view, i)->index, digits[i] - '0');
	weft_account_free(view);
}

START_TEST(views_keep_the_order_share_the_values_and_outlive_the_account)
{
	weft_fn *const tasks[] = { task_fail, task_index, task_crash, task_index, task_fail };
	weft_account *account, *values, *failures, *completed, *rest;
	weft_run *run = new_run(2);

	for (size_t i = 0; i < COUNT(tasks); i++)
		add_tasks(run, tasks[i], 1);
	account = start_run(run);
	values = weft_values(account);
	failures = weft_failures(account);
	ASSERT_OK(weft_partition(account, &completed, &rest));
	ck_assert_ptr_eq(weft_at(values, 1)->value.data, weft_at(account, 3)->value.data);
	assert_indexes(completed, "13");
	assert_indexes(account, "01234");
	ASSERT_TEXT(weft_at(values, 1)->value, "3");
	assert_indexes(weft_failures(rest), "04");
	assert_indexes(weft_values(rest), "");
	assert_indexes(values, "13");
	assert_indexes(failures, "04");
	assert_indexes(rest, "024");
}
END_TEST

SUITE(ONCE(start_sorts_by_index_and_can_be_repeated), ONCE(fold_reduces_as_tasks_finish),
    ONCE(halt_cancels_the_rest_waits_for_it_and_reports_none),
    ONCE(an_empty_run_has_an_empty_account_and_no_race),
    ONCE(race_gives_every_task_a_slot_and_returns_the_earliest_of_any_kind),
    ONCE(race_keeps_to_a_limit_that_was_set),
    LOOP(first_ok_passes_over_failures_whatever_the_policy, 2),
    ONCE(first_ok_without_a_success_gives_the_account), LOOP(map_gives_each_task_its_item, 3),
    ONCE(views_keep_the_order_share_the_values_and_outlive_the_account))
