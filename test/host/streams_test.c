/* What becomes of a function's buffered output. */
#include <wchar.h>

#include "engine/fixture.h"

enum { PLAIN, REUSED, SPAWNED, WAYS };

static weft_run *
run_in_way(int way)
{
	weft_run *run = new_run(1);

	if (way == REUSED)
		ASSERT_OK(weft_reuse(run, 100));
	if (way == SPAWNED) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	}
	return run;
}

static int
print(weft_task *task, void *arg)
{
	puts("line");
	return 0;
}

static int
print_and_fail(weft_task *task, void *arg)
{
	puts("line");
	return FAILURE_CODE;
}

static int
flush_unchecked(weft_task *task, void *arg)
{
	puts("line");
	fflush(stdout);
	return 0;
}

static int
flush_and_forgive(weft_task *task, void *arg)
{
	flush_unchecked(task, arg);
	clearerr(stdout);
	return 0;
}

static int
leave_a_file_open(weft_task *task, void *arg)
{
	return fputs("line", fopen("/dev/full", "w")) == EOF;
}

static int
complain(weft_task *task, void *arg)
{
	fputs("line\n", stderr);
	return 0;
}

START_TEST(a_function_whose_output_is_lost_is_not_completed)
{
	const struct {
		weft_fn *fn;
		struct ending ending;
	} rows[] = {
		{ task_index, COMPLETED },
		{ print, CRASHED(SYSTEM, ENOSPC) },
		{ task_index, COMPLETED },
		{ print_and_fail, FAILED(FAILURE_CODE) },
		{ task_index, COMPLETED },
		{ flush_unchecked, CRASHED(SYSTEM, EIO) },
		{ flush_and_forgive, COMPLETED },
		{ leave_a_file_open, CRASHED(SYSTEM, ENOSPC) },
		{ complain, COMPLETED },
	};
	weft_account *account;
	weft_run *run;

	ck_assert_ptr_nonnull(freopen("/dev/full", "w", stdout));
	ASSERT_OK(dup2(STDOUT_FILENO, STDERR_FILENO));
	flush_unchecked(NULL, NULL); /* the caller's own failure is not its tasks' */
	run = run_in_way(_i);
	for (size_t i = 0; i < COUNT(rows); i++)
		add_tasks(run, rows[i].fn, 1);
	account = start_run(run);
	for (size_t i = 0; i < COUNT(rows); i++)
		ASSERT_ENDING(weft_at(account, i), rows[i].ending);
	weft_account_free(account);
}
END_TEST

static int
print_and_crash(weft_task *task, void *arg)
{
	if (fwide(stdout, 0) > 0) {
		putwchar(L'a');
		putwchar(L'\n');
	} else {
		putchar('a');
		putchar('\n');
	}
	fputs("b\n", stderr);
	return task_crash(task, arg);
}

enum { UNUSED, USED, USED_WIDE, PASTS };

START_TEST(captured_lines_survive_a_crash)
{
	static char buffer[BUFSIZ];
	weft_outcome *outcome;
	weft_run *run;

	ck_assert_ptr_nonnull(freopen("out", "w", stdout));
	if (_i / WAYS == USED) {
		redirect(STDERR_FILENO, "err");
		setvbuf(stderr, buffer, _IOFBF, sizeof(buffer));
		fputs("the caller's", stderr);
		fputs("the caller's", stdout);
	} else if (_i / WAYS == USED_WIDE) {
		fputws(L"the caller's", stdout);
	}
	run = run_in_way(_i % WAYS);
	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE));
	outcome = run_one(run, SPEC(.fn = print_and_crash));
	ASSERT_ENDING(outcome, CRASHED(SIGNAL, CRASH_SIGNAL));
	ASSERT_TEXT(outcome->output, "a\n");
	ASSERT_TEXT(outcome->diagnostics, "b\n");
	weft_outcome_free(outcome);
}
END_TEST

static int
print_and_hang(weft_task *task, void *arg)
{
	puts("line");
	hang();
}

static void
await_the_line(void *seen, const weft_event *event)
{
	ASSERT_TEXT(event->piece, "line\n");
	*(bool *)seen = true;
}

START_TEST(a_live_line_comes_while_the_function_runs)
{
	weft_run *run = new_run(1);
	weft_outcome *outcome;
	weft_scope *scope;
	bool seen = false;

	ck_assert_ptr_nonnull(freopen("out", "w", stdout));
	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_DISCARD));
	ASSERT_OK(weft_watch(run, await_the_line, &seen));
	scope = open_run(run);
	submit_spec(scope, SPEC(.fn = print_and_hang));
	EVENTUALLY(weft_next(scope, &outcome, 0) == -1 && seen);
	weft_close(scope);
}
END_TEST

SUITE(LOOP(a_function_whose_output_is_lost_is_not_completed, WAYS),
    LOOP(captured_lines_survive_a_crash, PASTS *WAYS),
    ONCE(a_live_line_comes_while_the_function_runs))
