/* Spawners that a function has prepared. */
#include <pthread.h>

#include "engine/fixture.h"

static char model[32] = "none";

static int
load_model(weft_task *task, void *arg)
{
	sign_in(task);
	snprintf(model + strlen(model), sizeof(model) - strlen(model), "+%.8s",
	    (const char *)weft_input(task).data);
	return weft_printf(task, "loaded");
}

static int
print_model(weft_task *task, void *arg)
{
	return weft_printf(task, "%s", model);
}

static weft_spawner *
prepared(weft_spawner *from, const char *name)
{
	weft_spawner *spawner =
	    weft_spawner_prepare(from, SPEC(.fn = load_model, .input = TEXT(name)), NULL);

	ck_assert_msg(spawner != NULL, "%s", strerror(errno));
	return spawner;
}

static weft_run *
run_from(weft_spawner *spawner)
{
	weft_run *run = new_run(1);

	ASSERT_OK(weft_spawn_from(run, spawner));
	return run;
}

START_TEST(tasks_see_what_the_function_left_and_the_caller_does_not)
{
	weft_spawner *base = _i == 0 ? NULL : weft_spawner_new(), *first, *second;
	weft_outcome *outcome;

	adopt_orphans();
	first = weft_spawner_prepare(
	    base, SPEC(.fn = load_model, .input = TEXT("a"), .tag = model), &outcome);
	ASSERT_ENDING(outcome, COMPLETED);
	ASSERT_TEXT(outcome->value, "loaded");
	ck_assert_ptr_eq(outcome->tag, model);
	ck_assert_uint_eq(outcome->leftovers, 0);
	second = prepared(first, "b");
	ASSERT_ONE(run_from(first), SPEC(.fn = print_model), COMPLETED, "none+a");
	weft_spawner_free(first);
	weft_spawner_free(base);
	ASSERT_ONE(run_from(second), SPEC(.fn = print_model), COMPLETED, "none+a+b");
	ck_assert_str_eq(model, "none");
	weft_spawner_free(second);
	weft_outcome_free(outcome);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(confined_tasks_see_it_too)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_spawner *spawner = prepared(NULL, "a");
	weft_run *run = run_from(spawner);

	weft_spawner_free(spawner);
	ASSERT_OK(weft_confine(run, sandbox));
	weft_sandbox_free(sandbox);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	ASSERT_ONE(run, SPEC(.fn = print_model), COMPLETED, "none+a");
}
END_TEST

static void *
idle(void *ends)
{
	if (ends == NULL)
		hang();
	return NULL;
}

static int
leave_thread(weft_task *task, void *arg)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, idle, NULL);
}

static int
join_thread(weft_task *task, void *arg)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, idle, model) || pthread_join(thread, NULL);
}

START_TEST(a_function_that_does_not_complete_gives_only_its_outcome)
{
	const struct {
		weft_spec spec;
		struct ending ending;
	} cases[] = {
		{ { .fn = task_fail }, FAILED(FAILURE_CODE) },
		{ { .fn = task_crash }, CRASHED(SIGNAL, CRASH_SIGNAL) },
		{ { .fn = task_exit }, CRASHED(EXITED, 0) },
		{ { .fn = task_hang, .timeout_ms = SHORT_MS }, ABANDONED(TIMEOUT) },
		{ { .fn = leave_thread }, CRASHED(THREADS, 0) },
		{ { .fn = task_index, .directory = "missing" }, NOT_SET_UP(ENOENT) },
	};
	size_t descriptors = process_descriptors(getpid());
	weft_outcome *outcome;

	adopt_orphans();
	ASSERT_NULL_ERRNO(weft_spawner_prepare(NULL, &cases[_i].spec, &outcome), ECANCELED);
	ASSERT_ENDING(outcome, cases[_i].ending);
	weft_outcome_free(outcome);
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(threads_that_were_joined_are_no_hindrance_and_processes_are_swept)
{
	weft_spawner *spawner = weft_spawner_prepare(NULL, SPEC(.fn = join_thread), NULL);

	ck_assert_ptr_nonnull(spawner);
	weft_spawner_free(spawner);
	roll_open();
	release_all();
	ck_assert_ptr_nonnull(
	    spawner = weft_spawner_prepare(NULL, SPEC(.fn = task_leaving_daemon), NULL));
	ASSERT_DEAD(roll->task[0].offspring);
	weft_spawner_free(spawner);
}
END_TEST

static pthread_t helper;
static int helpers_pipe[2];

static void *
await_end(void *unused)
{
	read(helpers_pipe[0], &(char){ 0 }, 1);
	return NULL;
}

static void
start_helper(void)
{
	pipe(helpers_pipe);
	pthread_create(&helper, NULL, await_end, NULL);
}

static void
stop_helper(void)
{
	if (helper == 0)
		return;
	close(helpers_pipe[1]);
	pthread_join(helper, NULL);
	close(helpers_pipe[0]);
	helper = 0;
}

/* With an input, it also has the thread started again in each child. */
static int
start_pool(weft_task *task, void *arg)
{
	start_helper();
	return pthread_atfork(stop_helper, NULL, weft_input(task).size > 0 ? start_helper : NULL);
}

START_TEST(a_library_may_stop_its_threads_at_the_fork)
{
	weft_spawner *spawner = weft_spawner_prepare(NULL, SPEC(.fn = start_pool), NULL);
	weft_outcome *outcome;

	ck_assert_ptr_nonnull(spawner);
	ASSERT_ONE(run_from(spawner), SPEC(.fn = print_model), COMPLETED, "none");
	weft_spawner_free(spawner);
	ASSERT_NULL_ERRNO(
	    weft_spawner_prepare(NULL, SPEC(.fn = start_pool, .input = TEXT("x")), &outcome),
	    ECANCELED);
	ASSERT_ENDING(outcome, CRASHED(THREADS, 0));
	weft_outcome_free(outcome);
}
END_TEST

static int
leave_allocators_thread(weft_task *task, void *arg)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, idle, NULL) ||
	    pthread_setname_np(thread, "jemalloc_bg_thd");
}

START_TEST(the_background_threads_of_jemalloc_may_stay)
{
	weft_spawner *spawner =
	    weft_spawner_prepare(NULL, SPEC(.fn = leave_allocators_thread), NULL);

	ck_assert_ptr_nonnull(spawner);
	weft_spawner_free(spawner);
}
END_TEST

static void *
prepare_for_ever(void *unused)
{
	return weft_spawner_prepare(NULL, SPEC(.fn = task_hang), NULL);
}

START_TEST(a_cancelled_thread_leaves_nothing)
{
	size_t descriptors = process_descriptors(getpid());
	pthread_t thread;

	roll_open();
	pthread_create(&thread, NULL, prepare_for_ever, NULL);
	await_start(0);
	pthread_cancel(thread);
	pthread_join(thread, NULL);
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	ASSERT_NO_CHILDREN();
}
END_TEST

struct footprint {
	long descriptors, kib;
	uintptr_t stack;
};

static int
measure_self(weft_task *task, void *arg)
{
	struct footprint footprint = { .stack = (uintptr_t)__builtin_frame_address(0) };
	FILE *sizes = fopen("/proc/self/statm", "r");

	/* NOLINTNEXTLINE(cert-err34-c) */
	if (sizes == NULL || fscanf(sizes, "%ld", &footprint.kib) != 1)
		return 1;
	for (int fd = 0; fd < 1024; fd++)
		footprint.descriptors += fcntl(fd, F_GETFD) != -1;
	footprint.kib *= getpagesize() / (long)KIB;
	return fclose(sizes) || weft_write(task, &footprint, sizeof(footprint));
}

START_TEST(generations_leave_nothing_to_pile_up)
{
	enum { GENERATIONS = 100 };
	weft_spawner *spawner = weft_spawner_new(), *next;
	struct footprint seen[GENERATIONS], *last = &seen[GENERATIONS - 1];
	weft_outcome *outcome;

	adopt_orphans();
	for (int i = 0; i < GENERATIONS; i++) {
		next = weft_spawner_prepare(spawner, SPEC(.fn = measure_self), &outcome);
		ck_assert_msg(next != NULL, "%s", strerror(errno));
		memcpy(&seen[i], outcome->value.data, sizeof(*seen));
		weft_outcome_free(outcome);
		weft_spawner_free(spawner);
		spawner = next;
	}
	weft_spawner_free(spawner);
	ck_assert_int_eq(last->descriptors, seen[1].descriptors);
	ck_assert_uint_eq(last->stack, seen[1].stack);
	/* Each keeps its job and its exit handlers, and a sanitizer holds on to freed memory. */
	ck_assert_int_lt((last->kib - seen[1].kib) / GENERATIONS, 128);
}
END_TEST

static int
print_variable(weft_task *task, void *arg)
{
	return weft_printf(task, "%s", getenv("MODEL"));
}

START_TEST(the_environment_lasts_through_later_generations)
{
	weft_spawner *base = weft_spawner_new(), *first, *second;

	first = weft_spawner_prepare(
	    base, SPEC(.fn = task_index, .environment = STRINGS("MODEL=large")), NULL);
	second = prepared(first, "something that overwrites the stack");
	ASSERT_ONE(run_from(second), SPEC(.fn = print_variable), COMPLETED, "large");
	weft_spawner_free(second);
	weft_spawner_free(first);
	weft_spawner_free(base);
}
END_TEST

static int
has_cpu_limit(weft_task *task, void *arg)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_CPU, &limit) == -1 || limit.rlim_cur < HANG_SECONDS;
}

START_TEST(a_cpu_limit_does_not_pass_to_the_spawner)
{
	weft_spawner *spawner =
	    weft_spawner_prepare(NULL, SPEC(.fn = task_index, .cpu_seconds = 10), NULL);

	ck_assert_ptr_nonnull(spawner);
	ASSERT_ONE(run_from(spawner), SPEC(.fn = has_cpu_limit), COMPLETED, "");
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(a_bad_spec_is_refused)
{
	weft_spawner *base = weft_spawner_new();
	weft_outcome *outcome;

	ASSERT_NULL_ERRNO(weft_spawner_prepare(NULL, NULL, &outcome), EINVAL);
	ck_assert_ptr_null(outcome);
	ASSERT_NULL_ERRNO(weft_spawner_prepare(NULL, SPEC(.argv = STRINGS("true")), NULL), EINVAL);
	ASSERT_NULL_ERRNO(
	    weft_spawner_prepare(base, SPEC(.fn = task_index, .arg = model), NULL), EINVAL);
	weft_spawner_free(base);
}
END_TEST

static int
prepare_and_wait(void)
{
	prepared(NULL, "a");
	roll->task[0].offspring = 1;
	hang();
}

START_TEST(it_dies_with_the_caller_even_if_it_is_stopped)
{
	pid_t caller, children[2];

	roll_open();
	adopt_orphans();
	caller = fork_caller(prepare_and_wait);
	EVENTUALLY(roll->task[0].offspring == 1);
	ck_assert_uint_eq(process_children(getpid(), children, 2), 2);
	stop_process(children[children[0] == caller]);
	ASSERT_OK(kill(caller, SIGKILL));
	reap_all();
}
END_TEST

START_TEST(an_event_loop_reloads_without_waiting_or_losing_a_task)
{
	weft_spawner *spawner;
	weft_scope *old, *preparing;
	weft_outcome *outcome;

	roll_open();
	spawner = prepared(NULL, "old");
	old = open_run(run_from(spawner));
	weft_spawner_free(spawner);
	submit_spec(old, SPEC(.fn = task_gated));
	ck_assert_ptr_nonnull(
	    preparing = weft_prepare_open(NULL, SPEC(.fn = load_model, .input = TEXT("new"))));
	ASSERT_NULL_ERRNO(weft_prepared(preparing), EAGAIN);
	ASSERT_NULL_ERRNO(weft_prepared(old), EINVAL);
	ck_assert(readable(weft_fd(preparing), LONG_MS));
	ASSERT_NEXT(preparing, 0, COMPLETED);
	ck_assert_ptr_nonnull(spawner = weft_prepared(preparing));
	weft_close(preparing);
	ASSERT_ONE(run_from(spawner), SPEC(.fn = print_model), COMPLETED, "none+new");

	ASSERT_OK(weft_drain(old));
	ASSERT_ERRNO(weft_submit(old, SPEC(.fn = task_index)), EPIPE);
	release_all();
	ASSERT_NEXT(old, 0, COMPLETED);
	ck_assert(readable(weft_fd(old), LONG_MS));
	ASSERT_ERRNO(weft_next(old, &outcome, 0), EPIPE);
	weft_close(old);
	weft_spawner_free(spawner);
}
END_TEST

SUITE(ONCE(the_background_threads_of_jemalloc_may_stay), ONCE(a_cancelled_thread_leaves_nothing),
    ONCE(a_library_may_stop_its_threads_at_the_fork),
    LOOP(tasks_see_what_the_function_left_and_the_caller_does_not, 2),
    ONCE(confined_tasks_see_it_too),
    LOOP(a_function_that_does_not_complete_gives_only_its_outcome, 6),
    ONCE(threads_that_were_joined_are_no_hindrance_and_processes_are_swept),
    ONCE(generations_leave_nothing_to_pile_up),
    ONCE(the_environment_lasts_through_later_generations),
    ONCE(a_cpu_limit_does_not_pass_to_the_spawner), ONCE(a_bad_spec_is_refused),
    ONCE(it_dies_with_the_caller_even_if_it_is_stopped),
    ONCE(an_event_loop_reloads_without_waiting_or_losing_a_task))
