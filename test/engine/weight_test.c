/* A task takes as many slots as its weight.  unit/scheduler_test.c has the rule at random. */
#include <pthread.h>

#include "engine/fixture.h"

static weft_scope *
open_slots(int limit, size_t reuse)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_buffer(run, 64));
	ASSERT_OK(weft_reuse(run, reuse));
	return open_run(run);
}

static void
submit_gated(weft_scope *scope, uint32_t weight)
{
	submit_spec(scope, SPEC(.fn = task_gated, .weight = weight));
}

static void
finish(weft_scope *scope, size_t index)
{
	await_start(index);
	release_task(index);
	ASSERT_NEXT(scope, index, COMPLETED);
}

#define ASSERT_STARTS(count)                                                                       \
	do {                                                                                       \
		EVENTUALLY(roll->starts >= (count));                                               \
		settle();                                                                          \
		ck_assert_int_eq(roll->starts, count);                                             \
	} while (0)

START_TEST(weights_fill_the_slots_and_none_overtakes)
{
	weft_scope *scope = open_slots(4, 1);

	submit_gated(scope, 2);
	submit_gated(scope, 0);
	submit_gated(scope, 3);
	submit_gated(scope, 1);
	ASSERT_STARTS(2);
	finish(scope, 0);
	await_start(2);
	ASSERT_STARTS(3);
	finish(scope, 1);
	finish(scope, 3);
	finish(scope, 2);
	weft_close(scope);
}
END_TEST

/* The second round has reused workers, to which the light tasks could be sent ahead. */
START_TEST(a_task_above_the_limit_runs_alone)
{
	weft_scope *scope = open_slots(2, _i == 0 ? 1 : 100);

	submit_gated(scope, 1);
	submit_gated(scope, UINT32_MAX);
	submit_gated(scope, 1);
	submit_gated(scope, 1);
	ASSERT_STARTS(1);
	finish(scope, 0);
	await_start(1);
	ASSERT_STARTS(2);
	finish(scope, 1);
	ASSERT_STARTS(4);
	weft_close(scope);
}
END_TEST

START_TEST(a_heavy_task_that_is_abandoned_lets_the_next_start)
{
	weft_scope *scope = open_slots(2, 1);

	submit_gated(scope, 1);
	submit_gated(scope, 2);
	submit_gated(scope, 1);
	ASSERT_STARTS(1);
	ASSERT_OK(weft_abandon(scope, 1));
	ASSERT_NEXT(scope, 1, NEVER_STARTED(CANCELLED));
	finish(scope, 2);
	weft_close(scope);
}
END_TEST

START_TEST(a_new_limit_counts_the_whole_weight)
{
	weft_scope *scope = open_slots(2, 1);

	submit_gated(scope, 4);
	submit_gated(scope, 2);
	ASSERT_OK(weft_set_limit(scope, 5));
	ASSERT_STARTS(1);
	ASSERT_OK(weft_set_limit(scope, 6));
	ASSERT_STARTS(2);
	ASSERT_OK(weft_set_limit(scope, 2));
	submit_gated(scope, 1);
	finish(scope, 0);
	ASSERT_STARTS(2);
	finish(scope, 1);
	finish(scope, 2);
	weft_close(scope);
}
END_TEST

START_TEST(a_heavy_task_is_not_sent_ahead_to_a_reused_worker)
{
	weft_scope *scope = open_slots(2, 100);

	submit_gated(scope, 1);
	submit_gated(scope, 1);
	submit_gated(scope, 2);
	ASSERT_STARTS(2);
	finish(scope, 0);
	ASSERT_STARTS(2);
	finish(scope, 1);
	finish(scope, 2);
	weft_close(scope);
}
END_TEST

/* Task 0 never ends, so whatever was sent ahead to its worker has to be taken back. */
START_TEST(slots_do_not_idle_while_a_heavy_task_waits_for_reused_workers)
{
	weft_scope *scope = open_slots(2, 100);

	submit_gated(scope, 1);
	submit_gated(scope, 1);
	for (int i = 0; i < 8; i++)
		submit_spec(scope, SPEC(.fn = task_index));
	submit_gated(scope, 2);
	ASSERT_STARTS(2);
	release_task(1);
	ASSERT_STARTS(10);
	weft_close(scope);
}
END_TEST

START_TEST(reused_workers_are_not_fed_above_a_lowered_limit)
{
	weft_scope *scope = open_slots(2, 100);

	submit_gated(scope, 1);
	submit_gated(scope, 1);
	ASSERT_STARTS(2);
	ASSERT_OK(weft_set_limit(scope, 1));
	for (int i = 0; i < 8; i++)
		submit_gated(scope, 1);
	settle();
	finish(scope, 0);
	ASSERT_STARTS(2);
	weft_close(scope);
}
END_TEST

START_TEST(a_heavy_task_does_not_wait_for_kept_workers)
{
	weft_scope *scope = open_slots(3, 1);
	weft_worker *worker = weft_worker_open(scope);

	ck_assert_ptr_nonnull(worker);
	ASSERT_ERRNO(
	    weft_submit(scope, SPEC(.fn = task_index, .worker = worker, .weight = 2)), EINVAL);
	submit_gated(scope, 1);
	submit_gated(scope, 3);
	submit_gated(scope, 1);
	submit_spec(scope, SPEC(.fn = task_gated, .worker = worker, .weight = 1));
	ASSERT_STARTS(2);
	finish(scope, 1);
	await_start(2);
	ASSERT_STARTS(3);
	ASSERT_NULL_ERRNO(
	    weft_call(scope, SPEC(.fn = task_index, .worker = worker, .weight = 2)), EINVAL);
	finish(scope, 2);
	finish(scope, 3);
	finish(scope, 4);
	weft_worker_close(worker);
	weft_close(scope);
}
END_TEST

static void *
call_heavy(void *scope)
{
	return weft_call(scope, SPEC(.fn = task_gated, .weight = 2));
}

START_TEST(a_call_takes_its_weight)
{
	weft_scope *scope = open_slots(2, 1);
	pthread_t thread;
	void *outcome;

	ck_assert_int_eq(pthread_create(&thread, NULL, call_heavy, scope), 0);
	await_start(0);
	submit_gated(scope, 1);
	ASSERT_STARTS(1);
	release_task(0);
	ck_assert_int_eq(pthread_join(thread, &outcome), 0);
	ASSERT_ENDING(outcome, COMPLETED);
	weft_outcome_free(outcome);
	finish(scope, 1);
	weft_close(scope);
}
END_TEST

START_TEST(a_race_starts_all_at_once_whatever_they_weigh)
{
	weft_run *run = weft_new();
	weft_outcome *winner;

	roll_open();
	add_spec(run, SPEC(.fn = task_hang, .weight = 3));
	add_spec(run, SPEC(.fn = task_hang, .weight = UINT32_MAX));
	add_spec(run, SPEC(.fn = task_index, .weight = 2));
	if (_i == 0)
		winner = weft_race(run);
	else
		ck_assert_int_eq(weft_first_ok(run, &winner, NULL), 1);
	ASSERT_TEXT(winner->value, "2");
	weft_outcome_free(winner);
	weft_free(run);
}
END_TEST

START_TEST(a_race_with_a_limit_counts_weights)
{
	weft_run *run = new_run(2);
	weft_outcome *winner;

	add_spec(run, SPEC(.fn = task_hang, .weight = 2, .timeout_ms = SHORT_MS));
	add_spec(run, SPEC(.fn = task_index));
	winner = weft_race(run);
	ASSERT_ENDING(winner, ABANDONED(TIMEOUT));
	weft_outcome_free(winner);
	weft_free(run);
}
END_TEST

/* The weight travels between the limits and the descriptors. */
START_TEST(the_rest_of_a_heavy_spec_arrives)
{
	const weft_descriptor descriptor = { create_file("file", "text "), 5 };

	ASSERT_ONE(new_run(1),
	    SPEC(.argv = SH("cat <&5; cat; echo $PWD"), .input = TEXT("input "), .directory = "/",
	        .descriptors = &descriptor, .descriptor_count = 1, .weight = 7,
	        .cpu_seconds = _i == 0 ? 0 : 100),
	    COMPLETED, "text input /\n");
}
END_TEST

SUITE(ONCE(weights_fill_the_slots_and_none_overtakes), LOOP(a_task_above_the_limit_runs_alone, 2),
    ONCE(a_heavy_task_that_is_abandoned_lets_the_next_start),
    ONCE(a_new_limit_counts_the_whole_weight),
    ONCE(a_heavy_task_is_not_sent_ahead_to_a_reused_worker),
    ONCE(slots_do_not_idle_while_a_heavy_task_waits_for_reused_workers),
    ONCE(reused_workers_are_not_fed_above_a_lowered_limit),
    ONCE(a_heavy_task_does_not_wait_for_kept_workers), ONCE(a_call_takes_its_weight),
    LOOP(a_race_starts_all_at_once_whatever_they_weigh, 2),
    ONCE(a_race_with_a_limit_counts_weights), LOOP(the_rest_of_a_heavy_spec_arrives, 2))
