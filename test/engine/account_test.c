/* Every task has one outcome, which says honestly how it ended. */
#include <limits.h>
#include <stdalign.h>
#include <time.h>

#include "engine/fixture.h"

static int
return_argument(weft_task *task, void *arg)
{
	return *(int *)arg;
}

static int
exit_at_once(weft_task *task, void *arg)
{
	weft_printf(task, "partial");
	_exit(3);
}

static int
become_a_command(weft_task *task, void *arg)
{
	return execlp("true", "true", NULL);
}

static const struct {
	weft_spec spec;
	struct ending ending;
	const char *value;
} endings[] = {
	{ { .fn = task_index }, COMPLETED, "0" },
	{ { .fn = task_fail }, FAILED(FAILURE_CODE), "why" },
	{ { .fn = return_argument, .arg = &(int){ 256 } }, FAILED(256), "" },
	{ { .fn = return_argument, .arg = &(int){ INT_MIN } }, FAILED(INT_MIN), "" },
	{ { .fn = task_crash }, CRASHED(SIGNAL, CRASH_SIGNAL), "" },
	{ { .fn = task_exit }, CRASHED(EXITED, 0), "" },
	{ { .fn = exit_at_once }, CRASHED(EXITED, 3), "" },
	{ { .fn = become_a_command }, CRASHED(EXITED, 0), "" },
	{ { .fn = task_hang, .timeout_ms = 1 }, ABANDONED(TIMEOUT), "" },
	{ { .argv = SH("echo out") }, COMPLETED, "out\n" },
	{ { .argv = SH("echo out; exit 7") }, FAILED(7), "out\n" },
	{ { .argv = SH("exit 127") }, FAILED(127), "" },
	{ { .argv = SH("exit 137") }, FAILED(137), "" },
	{ { .argv = SH("echo out; kill -KILL $$") }, CRASHED(SIGNAL, SIGKILL), "out\n" },
	{ { .argv = SH("kill -TERM 0") }, CRASHED(SIGNAL, SIGTERM), "" },
	{ { .argv = STRINGS("missing"), .environment = STRINGS("PATH=.") }, NOT_SET_UP(ENOENT),
	    "" },
	{ { .argv = STRINGS("/dev/null") }, NOT_SET_UP(EACCES), "" },
};

START_TEST(an_ending_has_its_kind_cause_code_and_value)
{
	ASSERT_ONE(new_run(1), &endings[_i].spec, endings[_i].ending, endings[_i].value);
}
END_TEST

START_TEST(outcomes_pair_up_with_tasks_by_position)
{
	const size_t count = 10 * COUNT(endings);
	weft_run *run = new_run(4);
	weft_account *account;

	for (size_t i = 0; i < count; i++)
		add_spec(run, &endings[i % COUNT(endings)].spec);
	account = start_run(run);
	ck_assert_uint_eq(weft_count(account), count);
	for (size_t i = 0; i < count; i++) {
		ck_assert_uint_eq(weft_at(account, i)->index, i);
		ASSERT_ENDING(weft_at(account, i), endings[i % COUNT(endings)].ending);
	}
	weft_account_free(account);
}
END_TEST

static const size_t sizes[] = { 0, 1, 4095, 4096, 4097, 64 * KIB - 1, 64 * KIB, 64 * KIB + 1,
	5 * MIB + 3 };

static void
assert_well_formed(weft_bytes bytes)
{
	ck_assert_ptr_nonnull(bytes.data);
	ck_assert_uint_eq((uintptr_t)bytes.data % alignof(max_align_t), 0);
	ck_assert_int_eq(((const char *)bytes.data)[bytes.size], '\0');
}

static int
echo_well_formed_input(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);

	if ((uintptr_t)input.data % alignof(max_align_t) != 0 ||
	    ((const char *)input.data)[input.size] != '\0')
		return 1;
	return task_echo(task, arg);
}

START_TEST(input_and_value_of_any_size_arrive_whole_aligned_and_terminated)
{
	weft_spec spec = { .input = new_pattern(sizes[_i / 2]) };
	const char *const *cat = STRINGS("cat");
	weft_outcome *outcome;

	if (_i % 2 == 0)
		spec.fn = echo_well_formed_input;
	else
		spec.argv = cat;
	outcome = run_one(new_run(1), &spec);
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert(is_pattern(outcome->value, spec.input.size));
	assert_well_formed(outcome->value);
	assert_well_formed(outcome->output);
	assert_well_formed(outcome->diagnostics);
	weft_outcome_free(outcome);
	free((void *)spec.input.data);
}
END_TEST

static int
write_in_pieces(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);
	size_t done = 0;

	for (size_t size = 0; done + size < input.size; done += size, size = size * 2 + 1)
		weft_write(task, (const char *)input.data + done, size);
	return weft_write(task, (const char *)input.data + done, input.size - done);
}

START_TEST(writes_append_in_order)
{
	weft_bytes input = new_pattern(MIB + 5);
	weft_outcome *outcome = run_one(new_run(1), SPEC(.fn = write_in_pieces, .input = input));

	ck_assert(is_pattern(outcome->value, input.size));
	weft_outcome_free(outcome);
	free((void *)input.data);
}
END_TEST

static int
die_halfway(weft_task *task, void *arg)
{
	write_pattern(task, 4 * MIB);
	raise(SIGKILL);
	return write_pattern(task, 4 * MIB);
}

START_TEST(a_task_killed_halfway_through_its_result_spoils_no_other)
{
	weft_run *run = new_run(4);
	weft_account *account;

	add_tasks(run, task_index, 50);
	add_tasks(run, die_halfway, 1);
	add_tasks(run, task_index, 49);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 50), CRASHED(SIGNAL, SIGKILL));
	ASSERT_TEXT(weft_at(account, 50)->value, "");
	ASSERT_RANGE(account, 0, 50, COMPLETED);
	ASSERT_RANGE(account, 51, 100, COMPLETED);
	for (size_t i = 51; i < 100; i++)
		ck_assert_int_eq(number_in(weft_at(account, i)->value), i);
	weft_account_free(account);
}
END_TEST

START_TEST(an_outside_kill_is_a_crash)
{
	weft_scope *scope = open_run(new_run(1));

	submit_spec(scope, SPEC(.fn = task_hang));
	ASSERT_OK(kill(await_start(0), SIGKILL));
	ASSERT_NEXT(scope, 0, CRASHED(SIGNAL, SIGKILL));
	weft_close(scope);
}
END_TEST

START_TEST(a_command_keeps_its_output_when_it_is_abandoned)
{
	weft_scope *scope = open_run(new_run(1));
	weft_outcome *outcome;

	submit_spec(scope, SPEC(.argv = SH("echo out; echo err >&2; : >ready; sleep 100")));
	EVENTUALLY(access("ready", F_OK) == 0);
	ASSERT_OK(weft_stop(scope));
	outcome = next_outcome(scope);
	ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
	ASSERT_TEXT(outcome->value, "out\n");
	ASSERT_TEXT(outcome->output, "out\n");
	ASSERT_TEXT(outcome->diagnostics, "err\n");
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

static int64_t
clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * INT64_C(1000000000) + now.tv_nsec;
}

enum { BUSY_NS = 30000000 };

static int
work_in_a_child(weft_task *task, void *arg)
{
	if (fork() == 0) {
		weft_bytes ballast = new_pattern(32 * MIB);

		while (clock_ns(CLOCK_PROCESS_CPUTIME_ID) < BUSY_NS)
			continue;
		_exit(ballast.data == NULL);
	}
	return wait(NULL) == -1;
}

START_TEST(times_and_memory_cover_the_processes_of_that_task_alone)
{
	int64_t before = clock_ns(CLOCK_REALTIME);
	weft_run *run = new_run(1);
	const weft_outcome *busy, *idle;
	weft_account *account;

	add_tasks(run, work_in_a_child, 1);
	add_tasks(run, task_index, 1);
	account = start_run(run);
	busy = weft_at(account, 0);
	idle = weft_at(account, 1);
	ck_assert_int_ge(busy->started_ns, before);
	ck_assert_int_gt(idle->started_ns, busy->started_ns);
	ck_assert_int_le(idle->started_ns, clock_ns(CLOCK_REALTIME));
	ck_assert_int_ge(busy->wall_ns, BUSY_NS);
	ck_assert_int_ge(busy->cpu_ns, BUSY_NS);
	ck_assert_int_lt(idle->cpu_ns, busy->cpu_ns);
	ck_assert_uint_ge(busy->peak_rss, idle->peak_rss + 16 * MIB);
	weft_account_free(account);
}
END_TEST

static const struct {
	weft_outcome outcome;
	const char *kind, *cause, *detail;
} descriptions[] = {
	{ { 0, WEFT_COMPLETED, WEFT_CAUSE_RETURNED }, "completed", "returned", "completed" },
	{ { 0, WEFT_FAILED, WEFT_CAUSE_RETURNED, -17 }, "failed", "returned", "-17" },
	{ { 0, WEFT_CRASHED, WEFT_CAUSE_SIGNAL, SIGSEGV }, "crashed", "signal",
	    "crashed: signal 11 (Segmentation fault)" },
	{ { 0, WEFT_CRASHED, WEFT_CAUSE_EXITED, 23 }, "crashed", "exited", "23" },
	{ { 0, WEFT_CRASHED, WEFT_CAUSE_SCOPE_LOST }, "crashed", "scope-lost", "crashed" },
	{ { 0, WEFT_ABANDONED, WEFT_CAUSE_DEADLINE }, "abandoned", "deadline", "deadline" },
	{ { 0, WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, ENOENT }, "never-started", "system",
	    "No such file or directory" },
};

START_TEST(an_outcome_is_described_in_one_line_as_snprintf_would)
{
	const weft_outcome *outcome = &descriptions[_i].outcome;
	char line[256], cut[5];
	int length = weft_describe(outcome, line, sizeof(line));

	ck_assert_str_eq(weft_kind_name(outcome->kind), descriptions[_i].kind);
	ck_assert_str_eq(weft_cause_name(outcome->cause), descriptions[_i].cause);
	ck_assert_msg(strstr(line, descriptions[_i].detail) != NULL, "%s", line);
	ck_assert_int_eq(length, strcspn(line, "\n"));
	ck_assert_int_eq(weft_describe(outcome, NULL, 0), length);
	ck_assert_int_eq(weft_describe(outcome, cut, sizeof(cut)), length);
	line[sizeof(cut) - 1] = '\0';
	ck_assert_str_eq(cut, line);
}
END_TEST

SUITE(LOOP(an_ending_has_its_kind_cause_code_and_value, COUNT(endings)),
    ONCE(outcomes_pair_up_with_tasks_by_position),
    LOOP(input_and_value_of_any_size_arrive_whole_aligned_and_terminated, 2 * COUNT(sizes)),
    ONCE(writes_append_in_order), ONCE(a_task_killed_halfway_through_its_result_spoils_no_other),
    ONCE(an_outside_kill_is_a_crash), ONCE(a_command_keeps_its_output_when_it_is_abandoned),
    ONCE(times_and_memory_cover_the_processes_of_that_task_alone),
    LOOP(an_outcome_is_described_in_one_line_as_snprintf_would, COUNT(descriptions)))
