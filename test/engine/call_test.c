/* weft_call: one task at a time for each thread, and any number of threads on one scope. */
#include <pthread.h>

#include "engine/fixture.h"

static void
assert_call(weft_scope *scope, const weft_spec *spec, struct ending ending, const char *value)
{
	weft_outcome *outcome = weft_call(scope, spec);

	ck_assert_msg(outcome != NULL, "%s", strerror(errno));
	ASSERT_ENDING(outcome, ending);
	ASSERT_TEXT(outcome->value, value);
	weft_outcome_free(outcome);
}

START_TEST(a_call_ends_in_any_of_the_usual_ways)
{
	size_t before = process_descriptors(getpid());
	weft_scope *scope = open_run(new_run(1));

	assert_call(scope, SPEC(.fn = task_echo, .input = TEXT("in")), COMPLETED, "in");
	assert_call(scope, SPEC(.fn = task_index), COMPLETED, "1");
	assert_call(scope, SPEC(.fn = task_fail), FAILED(FAILURE_CODE), "why");
	assert_call(scope, SPEC(.fn = task_crash), CRASHED(SIGNAL, CRASH_SIGNAL), "");
	assert_call(scope, SPEC(.fn = task_hang, .timeout_ms = 10), ABANDONED(TIMEOUT), "");
	assert_call(scope, SPEC(.argv = STRINGS("cat"), .input = TEXT("text")), COMPLETED, "text");
	ASSERT_NULL_ERRNO(weft_call(scope, NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = task_echo, .arg = scope)), EINVAL);
	ASSERT_NULL_ERRNO(weft_call(NULL, SPEC(.fn = task_echo)), EINVAL);
	weft_close(scope);
	ck_assert_uint_eq(process_descriptors(getpid()), before);
	ASSERT_NO_CHILDREN();
}
END_TEST

struct options {
	long double scale;
	char name[40000];
};

static int
print_options(weft_task *task, void *arg)
{
	const struct options *options = arg;

	return (uintptr_t)arg % _Alignof(max_align_t) != 0 ||
	    weft_printf(task, "%d %s %zu", (int)options->scale, options->name + 39990,
	        weft_input(task).size) != 0;
}

START_TEST(an_arg_with_a_size_is_copied_even_under_a_spawner)
{
	weft_spawner *spawner = weft_spawner_new();
	struct options *options = calloc(1, sizeof(*options));
	weft_spec spec = { .fn = print_options,
		.arg = options,
		.arg_size = sizeof(*options),
		.input = new_pattern(MIB),
		.directory = "/" };
	weft_run *run = new_run(1), *listed = new_run(1);
	weft_scope *scope;

	weft_spawn_from(run, spawner);
	weft_spawn_from(listed, spawner);
	scope = open_run(run);
	options->scale = 3;
	memcpy(options->name + 39990, "end", 4);
	assert_call(scope, &spec, COMPLETED, "3 end 1048576");
	ASSERT_ONE(listed, &spec, COMPLETED, "3 end 1048576");
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = task_echo, .arg_size = 1)), EINVAL);
	ASSERT_NULL_ERRNO(
	    weft_call(scope, SPEC(.fn = task_echo, .arg = options, .arg_size = SIZE_MAX)), E2BIG);
	weft_close(scope);
	weft_spawner_free(spawner);
	free((void *)spec.input.data);
	free(options);
}
END_TEST

struct caller {
	pthread_t thread;
	weft_scope *scope;
	weft_spec spec;
	weft_outcome *outcome;
	int error;
};

static void *
call_once(void *context)
{
	struct caller *caller = context;

	caller->outcome = weft_call(caller->scope, &caller->spec);
	caller->error = errno;
	return NULL;
}

static uint64_t
outstanding(weft_scope *scope)
{
	weft_counters counters;

	ASSERT_OK(weft_read_counters(scope, &counters));
	return counters.queued + counters.running;
}

static void
start_caller(struct caller *caller, weft_scope *scope, weft_fn *fn)
{
	uint64_t before = outstanding(scope);

	*caller = (struct caller){ .scope = scope, .spec.fn = fn };
	ck_assert_int_eq(pthread_create(&caller->thread, NULL, call_once, caller), 0);
	EVENTUALLY(outstanding(scope) > before);
}

static int
echo_amid_others(weft_task *task, void *arg)
{
	int now = ++roll->waiting, result = task_echo(task, arg);

	for (int peak = roll->peak; now > peak;)
		atomic_compare_exchange_weak(&roll->peak, &peak, now);
	roll->waiting--;
	return result;
}

/* Returns NULL if every value was its own. */
static void *
call_often(void *scope)
{
	for (int i = 0; i < 40; i++) {
		size_t size = i % 10 == 0 ? 300 * KIB : 64;
		char *input = calloc(1, size);
		weft_outcome *outcome;
		bool is_right;

		snprintf(input, size, "%p %d", (void *)input, i);
		outcome = weft_call(
		    scope, SPEC(.fn = echo_amid_others, .input = { input, size }, .tag = input));
		is_right = outcome != NULL && outcome->tag == input &&
		    outcome->value.size == size && memcmp(outcome->value.data, input, size) == 0;
		weft_outcome_free(outcome);
		free(input);
		if (!is_right)
			return scope;
	}
	return NULL;
}

START_TEST(threads_share_the_limit_with_each_other_and_with_submitted_tasks)
{
	weft_scope *scope = open_run(new_run(3));
	weft_counters counters;
	pthread_t threads[16];
	void *problem;

	for (size_t i = 0; i < COUNT(threads); i++)
		ck_assert_int_eq(pthread_create(&threads[i], NULL, call_often, scope), 0);
	for (int i = 0; i < 50; i++)
		ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = echo_amid_others)), COMPLETED);
	for (size_t i = 0; i < COUNT(threads); i++)
		ck_assert(pthread_join(threads[i], &problem) == 0 && problem == NULL);
	ck_assert_int_le(roll->peak, 3);
	ASSERT_OK(weft_read_counters(scope, &counters));
	ck_assert_uint_eq(counters.ended[WEFT_COMPLETED], 50 + 40 * COUNT(threads));
	weft_close(scope);
}
END_TEST

START_TEST(threads_are_served_in_the_order_in_which_they_came)
{
	weft_scope *scope = open_run(new_run(1));
	struct caller callers[6];

	for (size_t i = 0; i < COUNT(callers); i++) {
		start_caller(&callers[i], scope, task_gated);
		settle();
	}
	release_all();
	/* Two threads have a turn at once, so each can pass only the one that is slow to wake. */
	for (size_t i = 0; i < COUNT(callers); i++) {
		pthread_join(callers[i].thread, NULL);
		ck_assert_uint_ge(callers[i].outcome->index + 1, i);
		weft_outcome_free(callers[i].outcome);
	}
	weft_close(scope);
}
END_TEST

enum { STOPPED, KILLED, CLOSED, ENDS };

START_TEST(no_caller_is_left_hanging_when_the_scope_ends)
{
	weft_scope *scope = open_run(new_run(1));
	struct caller callers[5];
	pid_t worker;

	start_caller(&callers[0], scope, task_hang);
	worker = await_start(0);
	for (size_t i = 1; i < COUNT(callers); i++)
		start_caller(&callers[i], scope, task_hang);
	if (_i == CLOSED)
		weft_close(scope);
	else
		ASSERT_OK(_i == STOPPED ? weft_stop(scope) : kill(scope_of(0), SIGKILL));
	for (size_t i = 0; i < COUNT(callers); i++) {
		pthread_join(callers[i].thread, NULL);
		if (i == 0)
			ASSERT_ENDING(callers[i].outcome,
			    _i == KILLED ? CRASHED(SCOPE_LOST, 0) : ABANDONED(CANCELLED));
		else if (callers[i].outcome != NULL)
			ASSERT_ENDING(callers[i].outcome,
			    _i == KILLED ? NEVER_STARTED(SCOPE_LOST) : NEVER_STARTED(CANCELLED));
		else
			ck_assert(_i == KILLED && callers[i].error == EPIPE);
		weft_outcome_free(callers[i].outcome);
	}
	ASSERT_DEAD(worker);
	if (_i == KILLED)
		ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = task_index)), EPIPE);
	if (_i != CLOSED)
		weft_close(scope);
}
END_TEST

START_TEST(a_cancelled_thread_leaves_nothing_behind)
{
	size_t before = process_descriptors(getpid());
	weft_scope *scope = open_run(new_run(1));
	struct caller callers[4];

	start_caller(&callers[0], scope, task_leaving_daemon);
	await_start(0);
	for (size_t i = 1; i < COUNT(callers); i++)
		start_caller(&callers[i], scope, task_hang);
	for (size_t i = COUNT(callers); i-- > 0;) {
		pthread_cancel(callers[i].thread);
		pthread_join(callers[i].thread, NULL);
	}
	ASSERT_DEAD(roll->task[0].pid);
	ASSERT_DEAD(roll->task[0].offspring);
	ck_assert_int_eq(roll->starts, 1);
	ck_assert_uint_eq(outstanding(scope), 0);
	assert_call(scope, SPEC(.fn = task_echo, .input = TEXT("on")), COMPLETED, "on");
	weft_close(scope);
	ck_assert_uint_eq(process_descriptors(getpid()), before);
}
END_TEST

START_TEST(a_drained_scope_finishes_its_calls_and_takes_no_more)
{
	weft_scope *scope = open_run(new_run(2));
	struct caller caller;
	weft_outcome *outcome;

	start_caller(&caller, scope, task_gated);
	await_start(0);
	assert_call(scope, SPEC(.fn = task_index), COMPLETED, "1");
	ASSERT_OK(weft_drain(scope));
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = task_index)), EPIPE);
	release_task(0);
	pthread_join(caller.thread, NULL);
	ASSERT_ENDING(caller.outcome, COMPLETED);
	weft_outcome_free(caller.outcome);
	EVENTUALLY(weft_next(scope, &outcome, 0) == -1 && errno == EPIPE);
	weft_close(scope);
}
END_TEST

SUITE(ONCE(a_call_ends_in_any_of_the_usual_ways),
    ONCE(an_arg_with_a_size_is_copied_even_under_a_spawner),
    ONCE(threads_share_the_limit_with_each_other_and_with_submitted_tasks),
    ONCE(threads_are_served_in_the_order_in_which_they_came),
    LOOP(no_caller_is_left_hanging_when_the_scope_ends, ENDS),
    ONCE(a_cancelled_thread_leaves_nothing_behind),
    ONCE(a_drained_scope_finishes_its_calls_and_takes_no_more))
