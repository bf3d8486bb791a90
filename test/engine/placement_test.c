/* What keepers do for speed must not show: settling on a CPU, and forking a worker in advance. */
#include <sched.h>
#include <seccomp.h>

#include "engine/fixture.h"

enum { STREAK = 200 };

static int
has_mask(weft_task *task, void *expected)
{
	cpu_set_t mask;

	return sched_getaffinity(0, sizeof(mask), &mask) == 0 &&
	        CPU_EQUAL(&mask, (cpu_set_t *)expected) ?
	    0 :
	    1;
}

START_TEST(every_task_may_use_all_of_the_callers_cpus)
{
	weft_account *account;
	weft_run *run;
	cpu_set_t mask;

	ASSERT_OK(sched_getaffinity(0, sizeof(mask), &mask));
	run = new_run(CPU_COUNT(&mask));
	for (int i = 0; i < STREAK; i++)
		ASSERT_OK(weft_add(run, has_mask, &mask));
	add_spec(run, SPEC(.argv = STRINGS("nproc"), .environment = STRINGS("PATH=/usr/bin:/bin")));
	account = start_run(run);
	ASSERT_RANGE(account, 0, STREAK + 1, COMPLETED);
	ck_assert_int_eq(number_in(weft_at(account, STREAK)->value), CPU_COUNT(&mask));
	weft_account_free(account);
}
END_TEST

static int
count_keepers_cpus(weft_task *task, void *arg)
{
	cpu_set_t mask;

	if (sched_getaffinity(getppid(), sizeof(mask), &mask) == -1)
		return errno;
	return weft_printf(task, "%d", CPU_COUNT(&mask));
}

/* As in a container, and as under SystemCallFilter=~@resources. */
START_TEST(keepers_settle_under_a_filter_unless_that_is_fatal)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	int fatal = _i == 0 ? SCMP_SYS(reboot) : SCMP_SYS(sched_setaffinity);
	weft_outcome *outcome;
	cpu_set_t mask;

	ASSERT_OK(sched_getaffinity(0, sizeof(mask), &mask));
	ck_assert_int_eq(seccomp_rule_add(filter, SCMP_ACT_KILL_PROCESS, fatal, 0), 0);
	if (seccomp_load(filter) != 0)
		skip("no seccomp filters");
	seccomp_release(filter);
	outcome = run_one(new_run(CPU_COUNT(&mask)), SPEC(.fn = count_keepers_cpus));
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_int_eq(number_in(outcome->value), _i == 0 ? 1 : CPU_COUNT(&mask));
	weft_outcome_free(outcome);
}
END_TEST

static void
run_streak(weft_scope *scope)
{
	for (int i = 0; i < STREAK; i++) {
		size_t index = submit_spec(scope, SPEC(.fn = task_index));

		ASSERT_NEXT(scope, index, COMPLETED);
	}
}

START_TEST(an_idle_slot_is_left_with_no_worker)
{
	weft_scope *scope = open_run(new_run(1));

	run_streak(scope);
	settle();
	EVENTUALLY(process_children(keeper_of(STREAK - 1), NULL, 0) == 0);
	weft_close(scope);
}
END_TEST

static int
write_to_seven(weft_task *task, void *arg)
{
	return write(7, "x", 1) == 1 ? 0 : errno;
}

START_TEST(any_kind_of_task_can_follow_a_streak)
{
	const weft_descriptor file = { create_file("file", ""), 7 };
	const weft_spec specs[] = {
		{ .fn = write_to_seven, .descriptors = &file, .descriptor_count = 1 },
		{ .argv = SH("printf x >&7"), .descriptors = &file, .descriptor_count = 1 },
	};
	weft_scope *scope = open_run(new_run(1));
	weft_outcome *outcome;

	run_streak(scope);
	submit_spec(scope, &specs[_i]);
	outcome = next_outcome(scope);
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_uint_eq(outcome->leftovers, 0);
	ASSERT_TEXT(file_text("file"), "x");
	weft_outcome_free(outcome);
	run_streak(scope);
	weft_close(scope);
}
END_TEST

SUITE(ONCE(every_task_may_use_all_of_the_callers_cpus),
    LOOP(keepers_settle_under_a_filter_unless_that_is_fatal, 2),
    ONCE(an_idle_slot_is_left_with_no_worker), LOOP(any_kind_of_task_can_follow_a_streak, 2))
