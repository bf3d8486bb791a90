/* Bad arguments get an error, and a run that has had one starts nothing. */
#include "engine/fixture.h"

enum { CLOSED_FD = 900, BAD_ENUM = 99 };

static weft_step
ignore_outcome(void *accumulator, const weft_outcome *outcome)
{
	return WEFT_CONTINUE;
}

/* Frees the run. */
static void
assert_every_verb_refuses(weft_run *run, int error)
{
	weft_outcome *winner;

	ASSERT_NULL_ERRNO(weft_start(run), error);
	ASSERT_ERRNO(weft_fold(run, NULL, ignore_outcome), error);
	ASSERT_NULL_ERRNO(weft_race(run), error);
	ASSERT_ERRNO(weft_first_ok(run, &winner, NULL), error);
	ASSERT_NULL_ERRNO(weft_open(run), error);
	ck_assert_int_eq(roll->starts, 0);
	ASSERT_NO_CHILDREN();
	weft_free(run);
}

static weft_run *
run_with_a_task(void)
{
	weft_run *run = new_run(2);

	add_tasks(run, task_index, 1);
	return run;
}

#define ASSERT_SPOILS_RUN(call, error)                                                             \
	do {                                                                                       \
		weft_run *run = run_with_a_task();                                                 \
		ASSERT_ERRNO(call, error);                                                         \
		assert_every_verb_refuses(run, error);                                             \
	} while (0)

START_TEST(a_run_remembers_a_failed_setter)
{
	ASSERT_SPOILS_RUN(weft_add(run, NULL, NULL), EINVAL);
	ASSERT_SPOILS_RUN(weft_add_spec(run, NULL), EINVAL);
	ASSERT_SPOILS_RUN(weft_buffer(run, 0), EINVAL);
	ASSERT_SPOILS_RUN(weft_on_failure(run, BAD_ENUM), EINVAL);
	ASSERT_SPOILS_RUN(weft_timeout(run, 0), EINVAL);
	ASSERT_SPOILS_RUN(weft_grace(run, -1), EINVAL);
	ASSERT_SPOILS_RUN(weft_linger(run, -1), EINVAL);
	ASSERT_SPOILS_RUN(weft_cancel_with(run, NULL), EINVAL);
	ASSERT_SPOILS_RUN(weft_keep_fd(run, CLOSED_FD), EBADF);
	ASSERT_SPOILS_RUN(weft_quota(run, BAD_ENUM, 1), EINVAL);
	ASSERT_SPOILS_RUN(weft_quota(run, WEFT_OUTPUT_BYTES, 0), EINVAL);
	ASSERT_SPOILS_RUN(weft_route_output(run, BAD_ENUM, WEFT_ROUTE_DEFAULT), EINVAL);
	ASSERT_SPOILS_RUN(weft_route_output(run, WEFT_ROUTE_DEFAULT, BAD_ENUM), EINVAL);
	ASSERT_SPOILS_RUN(weft_watch(run, NULL, NULL), EINVAL);
	ASSERT_SPOILS_RUN(weft_spawn_from(run, NULL), EINVAL);
	ASSERT_SPOILS_RUN(weft_reuse(run, 0), EINVAL);
	ASSERT_SPOILS_RUN(weft_confine(run, NULL), EINVAL);
}
END_TEST

START_TEST(the_first_error_is_the_one_remembered)
{
	weft_run *run = run_with_a_task();

	weft_keep_fd(run, CLOSED_FD);
	weft_timeout(run, 0);
	weft_timeout(run, 1);
	assert_every_verb_refuses(run, EBADF);
}
END_TEST

START_TEST(a_buffer_below_the_limit_is_refused)
{
	weft_run *run = run_with_a_task();

	weft_buffer(run, 1);
	assert_every_verb_refuses(run, EINVAL);
}
END_TEST

START_TEST(live_output_without_a_watcher_is_refused)
{
	weft_run *run = run_with_a_task();

	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_DEFAULT, WEFT_ROUTE_LIVE));
	assert_every_verb_refuses(run, EINVAL);
}
END_TEST

static const weft_descriptor too_many[WEFT_MAX_DESCRIPTORS + 1];

#define MAPPING(fd, as) .descriptors = &(weft_descriptor){ fd, as }, .descriptor_count = 1

static const struct {
	weft_spec spec;
	int error;
} bad_specs[] = {
	{ { 0 }, EINVAL },
	{ { .fn = task_index, .argv = STRINGS("true") }, EINVAL },
	{ { .argv = STRINGS(NULL) }, EINVAL },
	{ { .fn = task_index, .input = { NULL, 1 } }, EINVAL },
	{ { .fn = task_index, .input = { "", WEFT_MAX_INPUT_BYTES + 1 } }, E2BIG },
	{ { .argv = STRINGS("true"), .input = { "", WEFT_MAX_INPUT_BYTES } }, E2BIG },
	{ { .argv = STRINGS("true"), .input = { "", SIZE_MAX } }, E2BIG },
	{ { .fn = task_index, .timeout_ms = -1 }, EINVAL },
	{ { .fn = task_index, .reserved[0] = 1 }, EINVAL },
	{ { .fn = task_index, .descriptor_count = 1 }, EINVAL },
	{ { .fn = task_index, .descriptors = too_many, .descriptor_count = COUNT(too_many) },
	    EINVAL },
	{ { .fn = task_index, MAPPING(STDERR_FILENO, -1) }, EINVAL },
	{ { .fn = task_index, MAPPING(CLOSED_FD, 5) }, EBADF },
};

START_TEST(adding_a_bad_spec_spoils_the_run)
{
	ASSERT_SPOILS_RUN(weft_add_spec(run, &bad_specs[_i].spec), bad_specs[_i].error);
}
END_TEST

START_TEST(submitting_a_bad_spec_takes_no_index_and_no_slot)
{
	weft_scope *scope = open_run(new_run(1));

	for (size_t i = 0; i < COUNT(bad_specs); i++)
		ASSERT_ERRNO(weft_submit(scope, &bad_specs[i].spec), bad_specs[i].error);
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_index, .arg = scope)), EINVAL);
	ASSERT_ERRNO(weft_submit(scope, NULL), EINVAL);
	ck_assert_uint_eq(submit_spec(scope, SPEC(.fn = task_index)), 0);
	ASSERT_ERRNO(weft_next(scope, NULL, 0), EINVAL);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(a_null_run_is_refused)
{
	roll_open();
	ASSERT_ERRNO(weft_add(NULL, task_index, NULL), EINVAL);
	ASSERT_ERRNO(weft_add_spec(NULL, SPEC(.fn = task_index)), EINVAL);
	ASSERT_ERRNO(weft_limit(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_buffer(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_on_failure(NULL, WEFT_KEEP_GOING), EINVAL);
	ASSERT_ERRNO(weft_deadline(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_timeout(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_grace(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_linger(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_keep_fd(NULL, STDERR_FILENO), EINVAL);
	ASSERT_ERRNO(weft_quota(NULL, WEFT_OUTPUT_BYTES, 1), EINVAL);
	ASSERT_ERRNO(weft_route_output(NULL, WEFT_ROUTE_DEFAULT, WEFT_ROUTE_DEFAULT), EINVAL);
	ASSERT_ERRNO(weft_reuse(NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_contain(NULL), EINVAL);
	assert_every_verb_refuses(NULL, EINVAL);
}
END_TEST

START_TEST(a_null_handle_is_refused)
{
	weft_outcome *outcome;

	ASSERT_ERRNO(weft_submit(NULL, SPEC(.fn = task_index)), EINVAL);
	ASSERT_ERRNO(weft_fd(NULL), EINVAL);
	ASSERT_ERRNO(weft_next(NULL, &outcome, 0), EINVAL);
	ASSERT_ERRNO(weft_abandon(NULL, 0), EINVAL);
	ASSERT_ERRNO(weft_stop(NULL), EINVAL);
	ASSERT_ERRNO(weft_pause(NULL), EINVAL);
	ASSERT_ERRNO(weft_resume(NULL), EINVAL);
}
END_TEST

START_TEST(verbs_refuse_bad_arguments_before_any_task_starts)
{
	weft_run *run = run_with_a_task();

	ASSERT_ERRNO(weft_fold(run, NULL, NULL), EINVAL);
	ASSERT_ERRNO(weft_first_ok(run, NULL, NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_map(NULL, 1, 1, 1, task_index, NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_map("a", 1, 1, 1, NULL, NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_values(NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_failures(NULL), EINVAL);
	ck_assert_int_eq(roll->starts, 0);
	weft_free(run);
}
END_TEST

START_TEST(every_destructor_accepts_null_and_keeps_errno)
{
	errno = EDOM;
	weft_free(NULL);
	weft_close(NULL);
	weft_outcome_free(NULL);
	weft_account_free(NULL);
	weft_signal_free(NULL);
	weft_spawner_free(NULL);
	weft_sandbox_free(NULL);
	ASSERT_ERRNO(-1, EDOM);
}
END_TEST

START_TEST(unknown_numbers_have_no_name)
{
	ck_assert_ptr_null(weft_kind_name(0));
	ck_assert_ptr_null(weft_kind_name(WEFT_NEVER_STARTED + 1));
	ck_assert_ptr_null(weft_cause_name(-1));
	ck_assert_ptr_null(weft_cause_name(WEFT_CAUSE_SANITIZER + 1));
}
END_TEST

START_TEST(the_largest_settings_do_not_overflow)
{
	weft_run *run = new_run(INT32_MAX);

	ASSERT_OK(weft_buffer(run, INT32_MAX));
	ASSERT_OK(weft_deadline(run, INT64_MAX));
	ASSERT_OK(weft_timeout(run, INT64_MAX));
	ASSERT_OK(weft_grace(run, INT64_MAX));
	ASSERT_OK(weft_linger(run, INT64_MAX));
	ASSERT_OK(weft_quota(run, WEFT_OUTPUT_BYTES, UINT64_MAX));
	ASSERT_ONE(run, SPEC(.argv = SH("(sleep 0.02; echo late) &")), COMPLETED, "late\n");
}
END_TEST

SUITE(ONCE(a_run_remembers_a_failed_setter), ONCE(the_first_error_is_the_one_remembered),
    ONCE(a_buffer_below_the_limit_is_refused), ONCE(live_output_without_a_watcher_is_refused),
    LOOP(adding_a_bad_spec_spoils_the_run, COUNT(bad_specs)),
    ONCE(submitting_a_bad_spec_takes_no_index_and_no_slot), ONCE(a_null_run_is_refused),
    ONCE(a_null_handle_is_refused), ONCE(verbs_refuse_bad_arguments_before_any_task_starts),
    ONCE(every_destructor_accepts_null_and_keeps_errno), ONCE(unknown_numbers_have_no_name),
    ONCE(the_largest_settings_do_not_overflow))
