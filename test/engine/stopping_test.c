/* Failure policy, deadline, timeout, grace and cancel signals. */
#include <pthread.h>

#include "engine/fixture.h"

static const struct {
	weft_spec spec;
	struct ending ending;
} failures[] = {
	{ { .fn = task_fail }, FAILED(FAILURE_CODE) },
	{ { .fn = task_crash }, CRASHED(SIGNAL, CRASH_SIGNAL) },
	{ { .fn = task_exit }, CRASHED(EXITED, 0) },
	{ { .fn = task_hang, .timeout_ms = 1 }, ABANDONED(TIMEOUT) },
	{ { .argv = STRINGS("false") }, FAILED(1) },
	{ { .argv = STRINGS("/no/such/program") }, NOT_SET_UP(ENOENT) },
};

START_TEST(a_run_keeps_going_by_default)
{
	weft_run *run = new_run(1);
	weft_account *account;

	for (size_t i = 0; i < COUNT(failures); i++)
		add_spec(run, &failures[i].spec);
	add_tasks(run, task_index, 1);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, COUNT(failures)), COMPLETED);
	weft_account_free(account);
}
END_TEST

START_TEST(cancel_siblings_stops_the_run_before_another_task_starts)
{
	weft_run *run = new_run(1);
	weft_account *account;

	ASSERT_OK(weft_on_failure(run, WEFT_CANCEL_SIBLINGS));
	add_spec(run, &failures[_i].spec);
	add_tasks(run, task_index, 4);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), failures[_i].ending);
	ASSERT_RANGE(account, 1, 5, NEVER_STARTED(SIBLING));
	ck_assert_int_eq(roll->starts, roll->task[0].starts);
	ck_assert_int_eq(weft_at(account, 1)->started_ns, 0);
	weft_account_free(account);
}
END_TEST

START_TEST(cancel_siblings_abandons_running_tasks_without_the_consumer)
{
	weft_run *run = new_run(2);
	weft_scope *scope;
	pid_t sibling;

	ASSERT_OK(weft_on_failure(run, WEFT_CANCEL_SIBLINGS));
	add_tasks(run, task_hang, 1);
	scope = open_run(run);
	sibling = await_start(0);
	submit_spec(scope, SPEC(.fn = task_fail));
	EVENTUALLY(!process_alive(sibling));
	ASSERT_NEXT(scope, 1, FAILED(FAILURE_CODE));
	ASSERT_NEXT(scope, 0, ABANDONED(SIBLING));
	weft_close(scope);
}
END_TEST

START_TEST(abandoning_a_task_is_no_failure)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_on_failure(run, WEFT_CANCEL_SIBLINGS));
	add_tasks(run, task_hang, 1);
	add_tasks(run, task_index, 1);
	scope = open_run(run);
	await_start(0);
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	ASSERT_NEXT(scope, 1, COMPLETED);
	weft_close(scope);
}
END_TEST

/* A busy machine may start nothing within a short deadline, so try longer ones. */
START_TEST(the_deadline_covers_running_and_queued_tasks_and_counts_from_each_start)
{
	weft_run *run = new_run(1);

	add_tasks(run, task_hang, 3);
	for (int64_t ms = SHORT_MS; roll->starts < 2; ms += ms / 2) {
		int64_t began = now_ms();
		int starts = roll->starts;
		weft_account *account;

		ASSERT_OK(weft_deadline(run, ms));
		ck_assert_ptr_nonnull(account = weft_start(run));
		ck_assert_int_ge(now_ms() - began, ms);
		if (roll->starts > starts)
			ASSERT_RANGE(account, 0, 1, ABANDONED(DEADLINE));
		ASSERT_RANGE(account, 1, 3, NEVER_STARTED(DEADLINE));
		weft_account_free(account);
	}
	weft_free(run);
}
END_TEST

START_TEST(the_deadline_fires_while_the_consumer_is_busy)
{
	roll_open();
	for (int64_t ms = SHORT_MS; roll->task[0].pid == 0; ms *= 2) {
		weft_run *run = new_run(1);
		weft_scope *scope;

		ASSERT_OK(weft_deadline(run, ms));
		add_tasks(run, task_hang, 1);
		scope = open_run(run);
		usleep(ms * 1000);
		EVENTUALLY(!process_alive(roll->task[0].pid));
		if (roll->task[0].pid != 0)
			ASSERT_NEXT(scope, 0, ABANDONED(DEADLINE));
		weft_close(scope);
	}
}
END_TEST

/* Frees the run. */
static void
assert_nothing_starts(weft_run *run, struct ending ending)
{
	weft_account *account;

	add_tasks(run, task_index, 5);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 5, ending);
	ck_assert_int_eq(roll->starts, 0);
	weft_account_free(account);
}

static const int64_t past_deadlines[] = { 0, -1, INT64_MIN };

START_TEST(a_deadline_of_zero_or_below_starts_nothing)
{
	weft_run *run = new_run(2);

	ASSERT_OK(weft_deadline(run, past_deadlines[_i]));
	assert_nothing_starts(run, NEVER_STARTED(DEADLINE));
}
END_TEST

START_TEST(a_timeout_counts_from_the_start_of_each_task)
{
	weft_run *run = new_run(1);
	int64_t began = now_ms();
	weft_account *account;

	ASSERT_OK(weft_timeout(run, 40));
	add_tasks(run, task_hang, 3);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 3, ABANDONED(TIMEOUT));
	ck_assert_int_ge(now_ms() - began, 3 * 40);
	weft_account_free(account);
}
END_TEST

static int
await_term(weft_task *task)
{
	sigset_t term;

	sigemptyset(&term);
	sigaddset(&term, SIGTERM);
	sigprocmask(SIG_BLOCK, &term, NULL);
	sign_in(task);
	return sigwaitinfo(&term, NULL);
}

static int
return_on_term(weft_task *task, void *arg)
{
	await_term(task);
	return weft_printf(task, "partial") == -1;
}

static int
exit_on_term(weft_task *task, void *arg)
{
	await_term(task);
	_exit(0);
}

static int
crash_on_term(weft_task *task, void *arg)
{
	await_term(task);
	return raise(CRASH_SIGNAL);
}

static int
stop_self(weft_task *task, void *arg)
{
	sign_in(task);
	raise(SIGSTOP);
	hang();
}

static const struct {
	weft_fn *fn;
	int64_t grace_ms;
	struct ending ending;
} reactions[] = {
	{ task_hang, LONG_MS, ABANDONED(CANCELLED) },
	{ return_on_term, LONG_MS, ABANDONED(CANCELLED) },
	{ exit_on_term, LONG_MS, ABANDONED(CANCELLED) },
	{ crash_on_term, LONG_MS, CRASHED(SIGNAL, CRASH_SIGNAL) },
	{ crash_on_term, 0, ABANDONED(CANCELLED) },
	{ task_ignoring_term, 20, ABANDONED(CANCELLED) },
	{ stop_self, 0, ABANDONED(CANCELLED) },
};

static weft_scope *
open_with_grace(int64_t ms, weft_fn *fn, int count)
{
	weft_run *run = new_run(count);
	weft_scope *scope;

	ASSERT_OK(weft_grace(run, ms));
	add_tasks(run, fn, count);
	scope = open_run(run);
	EVENTUALLY(roll->starts == count);
	return scope;
}

START_TEST(a_signalled_task_is_abandoned_unless_it_dies_of_another_signal)
{
	weft_scope *scope = open_with_grace(reactions[_i].grace_ms, reactions[_i].fn, 1);
	weft_outcome *outcome;

	ASSERT_OK(weft_stop(scope));
	outcome = next_outcome(scope);
	ASSERT_ENDING(outcome, reactions[_i].ending);
	ASSERT_TEXT(outcome->value, "");
	weft_outcome_free(outcome);
	weft_close(scope);
}
END_TEST

START_TEST(a_command_that_traps_the_signal_and_exits_0_is_abandoned)
{
	weft_scope *scope = open_with_grace(LONG_MS, NULL, 0);

	submit_spec(scope,
	    SPEC(.argv =
	             SH("trap ': >trapped; exit 0' TERM; : >ready; while :; do sleep 0.01; done")));
	EVENTUALLY(access("ready", F_OK) == 0);
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	ASSERT_OK(access("trapped", F_OK));
	weft_close(scope);
}
END_TEST

START_TEST(a_result_that_is_already_in_survives_a_stop)
{
	weft_scope *scope = open_with_grace(0, task_index, 1);

	ck_assert(readable(weft_fd(scope), -1));
	ASSERT_OK(weft_stop(scope));
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(a_second_stop_skips_the_grace)
{
	weft_scope *scope = open_with_grace(LONG_MS, task_ignoring_term, 1);

	ASSERT_OK(weft_stop(scope));
	settle();
	ck_assert(process_alive(await_start(0)));
	ASSERT_OK(weft_stop(scope));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	weft_close(scope);
}
END_TEST

START_TEST(close_honours_the_grace)
{
	weft_scope *scope = open_with_grace(SHORT_MS, task_ignoring_term, 1);
	int64_t began = now_ms();

	weft_close(scope);
	ck_assert_int_ge(now_ms() - began, SHORT_MS);
	ASSERT_DEAD(await_start(0));
}
END_TEST

enum { CROWD = 20 };

static int
leave_together(weft_task *task, void *arg)
{
	await_term(task);
	if (++roll->peak == CROWD)
		release_all();
	while (!roll->task[0].released)
		usleep(1000);
	return 0;
}

START_TEST(cancellation_signals_every_task_before_it_waits_for_any)
{
	weft_close(open_with_grace(LONG_MS, leave_together, CROWD));
	ck_assert_int_eq(roll->peak, CROWD);
}
END_TEST

static weft_signal *latch;

static weft_run *
run_with_latch(int limit)
{
	weft_run *run = new_run(limit);

	if (latch == NULL)
		ck_assert_ptr_nonnull(latch = weft_cancel_signal());
	ASSERT_OK(weft_cancel_with(run, latch));
	return run;
}

static int
fire(void)
{
	weft_cancel(latch);
	return 0;
}

static void *
fire_as_thread(void *arg)
{
	fire();
	return NULL;
}

static void
fire_as_handler(int number)
{
	weft_cancel(latch); /* NOLINT(bugprone-signal-handler,cert-sig30-c): it is safe there */
}

static int
fire_inherited(weft_task *task, void *arg)
{
	fire();
	hang();
}

static int
fire_borrowed(weft_task *task, void *arg)
{
	weft_cancel(weft_task_signal(task));
	hang();
}

static void
from_a_thread(void)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, fire_as_thread, NULL), 0);
	pthread_join(thread, NULL);
}

static void
from_a_handler(void)
{
	signal(SIGUSR2, fire_as_handler);
	raise(SIGUSR2);
}

static void
from_a_forked_process(void)
{
	ck_assert_int_eq(exit_status(fork_caller(fire)), 0);
}

static void
from_a_task_by_pointer(void)
{
	ASSERT_ONE(run_with_latch(1), SPEC(.fn = fire_inherited), ABANDONED(CANCELLED), "");
}

static void
from_a_task_by_asking(void)
{
	ASSERT_ONE(run_with_latch(1), SPEC(.fn = fire_borrowed), ABANDONED(CANCELLED), "");
}

static void
from_a_task_of_an_unrelated_run(void)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_keep_fd(run, weft_signal_fd(latch)));
	add_tasks(run, fire_inherited, 1);
	scope = open_run(run);
	EVENTUALLY(weft_cancelled(latch));
	weft_close(scope);
}

static void (*const firings[])(void) = { from_a_thread, from_a_handler, from_a_forked_process,
	from_a_task_by_pointer, from_a_task_by_asking, from_a_task_of_an_unrelated_run };

START_TEST(any_holder_of_a_signal_cancels_every_run_that_has_it)
{
	weft_scope *scopes[2];

	for (int i = 0; i < 2; i++) {
		weft_run *run = run_with_latch(1);

		add_tasks(run, task_hang, 2);
		scopes[i] = open_run(run);
	}
	EVENTUALLY(roll->starts == 2);
	ck_assert(!weft_cancelled(latch));
	firings[_i]();
	ck_assert(weft_cancelled(latch));
	for (int i = 0; i < 2; i++) {
		ASSERT_NEXT(scopes[i], 0, ABANDONED(CANCELLED));
		ASSERT_NEXT(scopes[i], 1, NEVER_STARTED(CANCELLED));
		weft_close(scopes[i]);
	}
	weft_signal_free(latch);
}
END_TEST

START_TEST(a_signal_is_a_latch_that_outlives_its_owner)
{
	weft_run *run = run_with_latch(2);
	char bytes[16];

	ck_assert(!readable(weft_signal_fd(latch), 0));
	fire();
	fire();
	ASSERT_OK(read(weft_signal_fd(latch), bytes, sizeof(bytes)));
	ck_assert(readable(weft_signal_fd(latch), 0));
	ck_assert(weft_cancelled(latch));
	weft_signal_free(latch);
	assert_nothing_starts(run, NEVER_STARTED(CANCELLED));
}
END_TEST

START_TEST(ending_a_run_does_not_fire_its_signal)
{
	weft_run *run = run_with_latch(1);

	ASSERT_OK(weft_on_failure(run, WEFT_CANCEL_SIBLINGS));
	ASSERT_ONE(run, SPEC(.fn = task_fail), FAILED(FAILURE_CODE), "why");
	ck_assert(!weft_cancelled(latch));
	weft_signal_free(latch);
}
END_TEST

static int
has_a_signal(weft_task *task, void *arg)
{
	return weft_task_signal(task) != NULL;
}

START_TEST(a_task_of_a_run_without_a_signal_has_none)
{
	ASSERT_ONE(new_run(1), SPEC(.fn = has_a_signal), COMPLETED, "");
}
END_TEST

static int
wait_for_child_in_own_group(weft_task *task, void *arg)
{
	signal(SIGTERM, SIG_IGN);
	if (fork() == 0) {
		signal(SIGTERM, SIG_DFL);
		setpgid(0, 0);
		task_hang(task, arg);
	}
	return wait(NULL);
}

START_TEST(the_graces_sigterm_reaches_a_child_in_another_group)
{
	weft_scope *scope = open_with_grace(LONG_MS, wait_for_child_in_own_group, 1);

	ASSERT_OK(weft_stop(scope));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	weft_close(scope);
}
END_TEST

static int
fail_and_exit_slowly(weft_task *task, void *arg)
{
	while (atomic_load(&roll->task[1].pid) == 0)
		usleep(1000);
	sign_in(task);
	return new_pattern(64 * MIB).size > 0;
}

/* The link goes as the exit begins, ahead of the memory. */
static int
end_while_the_first_exits(weft_task *task, void *arg)
{
	char path[32];

	sign_in(task);
	while (atomic_load(&roll->task[0].pid) == 0)
		usleep(1000);
	snprintf(path, sizeof(path), "/proc/%d/exe", atomic_load(&roll->task[0].pid));
	while (access(path, F_OK) == 0)
		usleep(100);
	return 0;
}

START_TEST(nothing_starts_while_a_failed_task_is_still_exiting)
{
	weft_run *run = new_run(2);
	weft_account *account;

	weft_on_failure(run, WEFT_CANCEL_SIBLINGS);
	add_tasks(run, fail_and_exit_slowly, 1);
	add_tasks(run, end_while_the_first_exits, 1);
	add_tasks(run, task_index, 3);
	account = start_run(run);
	ASSERT_RANGE(account, 2, 5, NEVER_STARTED(SIBLING));
	weft_account_free(account);
}
END_TEST

SUITE(ONCE(nothing_starts_while_a_failed_task_is_still_exiting), ONCE(a_run_keeps_going_by_default),
    LOOP(cancel_siblings_stops_the_run_before_another_task_starts, COUNT(failures)),
    ONCE(cancel_siblings_abandons_running_tasks_without_the_consumer),
    ONCE(abandoning_a_task_is_no_failure),
    ONCE(the_deadline_covers_running_and_queued_tasks_and_counts_from_each_start),
    ONCE(the_deadline_fires_while_the_consumer_is_busy),
    LOOP(a_deadline_of_zero_or_below_starts_nothing, COUNT(past_deadlines)),
    ONCE(a_timeout_counts_from_the_start_of_each_task),
    LOOP(a_signalled_task_is_abandoned_unless_it_dies_of_another_signal, COUNT(reactions)),
    ONCE(a_command_that_traps_the_signal_and_exits_0_is_abandoned),
    ONCE(a_result_that_is_already_in_survives_a_stop), ONCE(a_second_stop_skips_the_grace),
    ONCE(close_honours_the_grace), ONCE(cancellation_signals_every_task_before_it_waits_for_any),
    LOOP(any_holder_of_a_signal_cancels_every_run_that_has_it, COUNT(firings)),
    ONCE(a_signal_is_a_latch_that_outlives_its_owner), ONCE(ending_a_run_does_not_fire_its_signal),
    ONCE(a_task_of_a_run_without_a_signal_has_none),
    ONCE(the_graces_sigterm_reaches_a_child_in_another_group))
