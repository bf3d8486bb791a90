/* What a language runtime needs of the library.  rust_test.sh has a real one. */
#include <pthread.h>

#include "engine/fixture.h"

/* A letter for each hook that has run in this process or in those that it was copied from. */
static char history[64];
static int output_error;

static void
note(char letter)
{
	history[strlen(history)] = letter;
}

static void
before_fork(void)
{
	note('<');
}

static void
after_fork(void)
{
	note('>');
	errno = EDOM;
}

static void
worker_begins(void)
{
	note('w');
}

static int
task_ends(void)
{
	note('e');
	return output_error;
}

static const weft_hooks noting = { before_fork, after_fork, worker_begins, task_ends };

static int
print_history(weft_task *task, void *arg)
{
	return weft_printf(task, "%s", history);
}

static void
assert_next_value(weft_scope *scope, const weft_spec *spec, const char *value)
{
	weft_outcome *outcome = weft_call(scope, spec);

	ASSERT_TEXT(outcome->value, value);
	weft_outcome_free(outcome);
}

START_TEST(hooks_run_once_around_the_fork_and_in_each_worker)
{
	weft_run *run = new_run(1);
	weft_worker *worker;
	weft_scope *scope;

	ck_assert_ptr_null(weft_set_hooks(&noting));
	weft_reuse(run, 2);
	add_tasks(run, print_history, 3);
	weft_account *account = start_run(run);

	ASSERT_TEXT(weft_at(account, 0)->value, "<w");
	ASSERT_TEXT(weft_at(account, 1)->value, "<we");
	ASSERT_TEXT(weft_at(account, 2)->value, "<w");
	weft_account_free(account);
	worker = weft_worker_open(scope = open_run(new_run(2)));
	assert_next_value(scope, SPEC(.fn = print_history), "<><w");
	assert_next_value(scope, SPEC(.fn = print_history, .worker = worker), "<><w");
	assert_next_value(scope, SPEC(.fn = print_history, .worker = worker), "<><we");
	weft_worker_close(worker);
	weft_close(scope);
	ck_assert_ptr_eq(weft_set_hooks(NULL), &noting);
	ASSERT_ONE(new_run(1), SPEC(.fn = print_history), COMPLETED, "<><>");
}
END_TEST

static int
start_runtime(weft_task *task, void *arg)
{
	weft_set_hooks(&noting);
	return 0;
}

START_TEST(a_runtime_can_start_in_a_prepared_spawner)
{
	weft_spawner *spawner = weft_spawner_prepare(NULL, SPEC(.fn = start_runtime), NULL);
	weft_run *run = new_run(1);

	weft_spawn_from(run, spawner);
	weft_spawner_free(spawner);
	ASSERT_ONE(run, SPEC(.fn = print_history), COMPLETED, "<w");
	ck_assert_str_eq(history, "");
}
END_TEST

static void
describe_stack(char *text, size_t size)
{
	memset(text, 'x', size);
	mempcpy(text, "in \033/a b\n", 9);
	if (output_error != 0)
		abort();
}

static int
die_of_sigbus(weft_task *task, void *arg)
{
	return raise(SIGBUS);
}

/* The second time, the hook crashes too. */
START_TEST(a_trace_has_the_runtimes_stack_as_plain_text)
{
	weft_outcome *outcome;

	weft_set_hooks(&(weft_hooks){ .describe_stack = describe_stack });
	output_error = _i;
	outcome = run_one(new_run(1), SPEC(.fn = die_of_sigbus));
	ASSERT_ENDING(outcome, CRASHED(SIGNAL, SIGBUS));
	ck_assert_mem_eq(outcome->trace->runtime_stack, "in ?/a b\nxx", 11);
	ck_assert_uint_eq(strlen(outcome->trace->runtime_stack), 4095);
	weft_outcome_free(outcome);
	weft_set_hooks(NULL);
	outcome = run_one(new_run(1), SPEC(.fn = die_of_sigbus));
	ck_assert_ptr_null(outcome->trace->runtime_stack);
	weft_outcome_free(outcome);
}
END_TEST

START_TEST(a_task_whose_output_was_lost_is_not_completed)
{
	weft_set_hooks(&noting);
	output_error = ENOSPC;
	ASSERT_ONE(new_run(1), SPEC(.fn = task_echo), CRASHED(SYSTEM, ENOSPC), "");
	ASSERT_ONE(new_run(1), SPEC(.fn = task_fail), FAILED(FAILURE_CODE), "why");
}
END_TEST

static int
raise_signal(weft_task *task, void *arg)
{
	return raise(SIGUSR2);
}

START_TEST(a_signal_can_stay_ignored)
{
	const weft_spec specs[] = { { .fn = raise_signal }, { .argv = SH("kill -USR2 $$") } };
	weft_run *run = new_run(1);

	ASSERT_OK(weft_ignore_signal(run, SIGUSR2));
	ASSERT_OK(weft_ignore_signal(run, SIGCHLD));
	ASSERT_OK(weft_ignore_signal(run, SIGRTMAX));
	ASSERT_ONE(run, &specs[_i], COMPLETED, "");
	ASSERT_OK(weft_ignore_signal(run = new_run(1), SIGPIPE));
	ASSERT_ONE(run, &specs[_i], CRASHED(SIGNAL, SIGUSR2), "");
}
END_TEST

START_TEST(only_a_signal_that_can_be_ignored_is_taken)
{
	const int numbers[] = { -1, 0, SIGKILL, SIGSTOP, NSIG };
	weft_run *run = new_run(1);

	for (size_t i = 0; i < COUNT(numbers); i++)
		ASSERT_ERRNO(weft_ignore_signal(run, numbers[i]), EINVAL);
	ASSERT_NULL_ERRNO(weft_start(run), EINVAL);
	weft_free(run);
}
END_TEST

/* ---- Interruptions ---- */

/* The wait ends once, as soon as so many tasks have started. */
static _Thread_local int interrupting_start = -1;

static bool
is_interrupted(void)
{
	if (interrupting_start == -1 || roll->starts < interrupting_start)
		return false;
	interrupting_start = -1;
	return true;
}

static void
interrupt_at_start(int count)
{
	static const weft_hooks hooks = { .is_interrupted = is_interrupted };

	roll_open();
	weft_set_hooks(&hooks);
	interrupting_start = count;
}

START_TEST(an_interrupted_next_loses_nothing)
{
	weft_scope *scope = open_run(new_run(1));
	weft_outcome *outcome;

	submit_spec(scope, SPEC(.fn = task_gated));
	await_start(0);
	interrupt_at_start(1);
	ASSERT_ERRNO(weft_next(scope, &outcome, 0), EAGAIN);
	ASSERT_ERRNO(weft_next(scope, &outcome, -1), EINTR);
	ASSERT_ERRNO(weft_next(scope, &outcome, SHORT_MS), EAGAIN);
	release_all();
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

START_TEST(an_interrupted_verb_accounts_for_every_task)
{
	weft_run *run = new_run(2);
	weft_account *account;

	add_tasks(run, task_hang, 3);
	interrupt_at_start(2);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 2, ABANDONED(CANCELLED));
	ASSERT_RANGE(account, 2, 3, NEVER_STARTED(CANCELLED));
	weft_account_free(account);
}
END_TEST

/* In a fresh worker, in a kept one by way of the scope, and in a kept one directly. */
START_TEST(an_interrupted_call_abandons_its_task)
{
	weft_scope *scope = open_run(new_run(2));
	weft_worker *worker = _i > 0 ? weft_worker_open(scope) : NULL;
	weft_outcome *outcome;

	if (_i == 2)
		assert_next_value(scope, SPEC(.fn = print_history, .worker = worker), "");
	interrupt_at_start(1);
	outcome = weft_call(scope, SPEC(.fn = task_hang, .worker = worker));
	ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
	ASSERT_DEAD(roll->task[outcome->index].pid);
	weft_outcome_free(outcome);
	assert_next_value(scope, SPEC(.fn = print_history), "");
	weft_worker_close(worker);
	weft_close(scope);
}
END_TEST

static weft_scope *shared_scope;

static void *
hold_slot(void *worker)
{
	return weft_call(shared_scope, SPEC(.fn = task_gated, .worker = worker));
}

START_TEST(a_call_that_waits_for_its_turn_is_interrupted_too)
{
	weft_worker *worker;
	pthread_t thread;
	void *outcome;

	shared_scope = open_run(new_run(1));
	worker = _i > 0 ? weft_worker_open(shared_scope) : NULL;
	interrupt_at_start(1);
	pthread_create(&thread, NULL, hold_slot, worker);
	EVENTUALLY(roll->starts == 1);
	outcome = weft_call(shared_scope, SPEC(.fn = task_echo, .worker = worker));
	if (worker != NULL)
		ASSERT_NULL_ERRNO(outcome, EINTR);
	else
		ASSERT_ENDING(outcome, NEVER_STARTED(CANCELLED));
	weft_outcome_free(outcome);
	release_all();
	pthread_join(thread, &outcome);
	ASSERT_ENDING(outcome, COMPLETED);
	weft_outcome_free(outcome);
	assert_next_value(shared_scope, SPEC(.fn = print_history, .worker = worker), "");
	weft_worker_close(worker);
	weft_close(shared_scope);
}
END_TEST

START_TEST(an_interrupted_stream_goes_on)
{
	weft_stream *stream =
	    weft_map_ordered(weft_stream_array("a", 1, 1), task_gated, NULL, NULL);
	weft_outcome *outcome;

	interrupt_at_start(1);
	ASSERT_ERRNO(weft_stream_next(stream, &outcome), EINTR);
	release_all();
	ck_assert_int_eq(weft_stream_next(stream, &outcome), 1);
	ASSERT_ENDING(outcome, COMPLETED);
	weft_outcome_free(outcome);
	weft_stream_close(stream);
}
END_TEST

START_TEST(making_a_spawner_can_be_interrupted)
{
	weft_outcome *outcome;

	interrupt_at_start(1);
	ASSERT_NULL_ERRNO(weft_spawner_prepare(NULL, SPEC(.fn = task_hang), NULL), EINTR);
	interrupt_at_start(0);
	ASSERT_NULL_ERRNO(
	    weft_spawner_exec(SPEC(.argv = STRINGS("sleep", "100")), &outcome), ECANCELED);
	ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
	weft_outcome_free(outcome);
	ASSERT_NO_CHILDREN();
}
END_TEST

SUITE(ONCE(hooks_run_once_around_the_fork_and_in_each_worker),
    LOOP(a_trace_has_the_runtimes_stack_as_plain_text, 2),
    ONCE(a_runtime_can_start_in_a_prepared_spawner),
    ONCE(a_task_whose_output_was_lost_is_not_completed), LOOP(a_signal_can_stay_ignored, 2),
    ONCE(only_a_signal_that_can_be_ignored_is_taken), ONCE(an_interrupted_next_loses_nothing),
    ONCE(an_interrupted_verb_accounts_for_every_task),
    LOOP(an_interrupted_call_abandons_its_task, 3),
    LOOP(a_call_that_waits_for_its_turn_is_interrupted_too, 2), ONCE(an_interrupted_stream_goes_on),
    ONCE(making_a_spawner_can_be_interrupted))
