/* Hosts with threads.  "make check-threads" runs these under ThreadSanitizer. */
#include <pthread.h>

#include "engine/fixture.h"

enum { THREADS = 8, ROUNDS = 5, TASKS = 6 };

static pthread_t
start_thread(void *(*body)(void *), void *arg)
{
	pthread_t thread;

	ck_assert_int_eq(pthread_create(&thread, NULL, body, arg), 0);
	return thread;
}

static void *
join_thread(pthread_t thread)
{
	void *result;

	ck_assert_int_eq(pthread_join(thread, &result), 0);
	return result;
}

static void
in_every_thread(void *(*body)(void *), void *arg)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		threads[i] = start_thread(body, arg);
	for (int i = 0; i < THREADS; i++)
		join_thread(threads[i]);
}

static void
spawn_from_new(weft_run *run)
{
	weft_spawner *spawner = weft_spawner_new();

	ASSERT_OK(weft_spawn_from(run, spawner));
	weft_spawner_free(spawner);
}

static void *
start_repeatedly(void *run)
{
	for (int round = 0; round < ROUNDS; round++) {
		weft_account *account = weft_start(run);

		ck_assert_msg(account != NULL, "weft_start: %s", strerror(errno));
		ASSERT_RANGE(account, 0, TASKS, COMPLETED);
		weft_account_free(account);
	}
	return NULL;
}

START_TEST(eight_threads_start_one_run_at_once)
{
	size_t descriptors = process_descriptors(getpid());
	weft_signal *signal = weft_cancel_signal();
	weft_run *run = new_run(2);

	if (_i == 1)
		spawn_from_new(run);
	ASSERT_OK(weft_cancel_with(run, signal));
	weft_signal_free(signal);
	add_tasks(run, task_index, TASKS - 1);
	add_spec(run, SPEC(.argv = STRINGS("true")));
	in_every_thread(start_repeatedly, run);
	ck_assert_int_eq(roll->starts, THREADS * ROUNDS * (TASKS - 1));
	weft_free(run);
	ASSERT_NO_CHILDREN();
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
}
END_TEST

static void *
hang_until_cancelled(void *signal)
{
	weft_run *run = new_run(1);

	weft_cancel_with(run, signal);
	ASSERT_ONE(run, SPEC(.fn = task_hang), ABANDONED(CANCELLED), "");
	return NULL;
}

static void *
cancel_once_all_hang(void *signal)
{
	while (roll->starts < THREADS)
		usleep(1000);
	weft_cancel(signal);
	return NULL;
}

START_TEST(one_signal_cancels_the_runs_of_eight_threads)
{
	weft_signal *signal = weft_cancel_signal();
	pthread_t canceller;

	roll_open();
	canceller = start_thread(cancel_once_all_hang, signal);
	in_every_thread(hang_until_cancelled, signal);
	join_thread(canceller);
	weft_signal_free(signal);
	ASSERT_NO_CHILDREN();
}
END_TEST

static void *
open_and_submit(void *run)
{
	weft_scope *scope = open_run(run);

	submit_spec(scope, SPEC(.fn = task_gated));
	await_start(0);
	return scope;
}

START_TEST(a_run_outlives_the_thread_that_opened_it)
{
	weft_scope *scope = join_thread(start_thread(open_and_submit, new_run(1)));

	settle();
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

static void *
make_spawner(void *run)
{
	spawn_from_new(run);
	return run;
}

START_TEST(a_spawner_outlives_the_thread_that_made_it)
{
	weft_run *run = join_thread(start_thread(make_spawner, new_run(1)));

	settle();
	ASSERT_ONE(run, SPEC(.fn = task_index), COMPLETED, "0");
}
END_TEST

static void *
pause_resume_and_stop(void *scope)
{
	int failures = 0;

	for (int i = 0; i < 100; i++)
		failures += weft_pause(scope) == -1 || weft_resume(scope) == -1;
	ck_assert_int_eq(failures, 0);
	ASSERT_OK(weft_stop(scope));
	return NULL;
}

static void *
collect_abandoned(void *scope)
{
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	return NULL;
}

START_TEST(any_thread_may_pause_resume_and_stop_while_another_waits)
{
	weft_scope *scope = open_and_submit(new_run(1));
	pthread_t collector = start_thread(collect_abandoned, scope);

	in_every_thread(pause_resume_and_stop, scope);
	join_thread(collector);
	weft_close(scope);
}
END_TEST

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t turn;

static void *
hold_locks(void *arg)
{
	pthread_mutex_lock(&mutex);
	flockfile(stdout);
	pthread_barrier_wait(&turn);
	pthread_barrier_wait(&turn);
	funlockfile(stdout);
	pthread_mutex_unlock(&mutex);
	return NULL;
}

static int
try_the_mutex(weft_task *task, void *arg)
{
	return pthread_mutex_trylock(&mutex);
}

START_TEST(a_mutex_that_another_thread_holds_stays_locked_except_through_a_spawner)
{
	weft_run *spawned = make_spawner(new_run(1));
	pthread_t holder;

	pthread_barrier_init(&turn, NULL, 2);
	holder = start_thread(hold_locks, NULL);
	pthread_barrier_wait(&turn);
	ASSERT_ONE(new_run(1), SPEC(.fn = try_the_mutex), FAILED(EBUSY), "");
	ASSERT_ONE(spawned, SPEC(.fn = try_the_mutex), COMPLETED, "");
	pthread_barrier_wait(&turn);
	join_thread(holder);
}
END_TEST

static void *
take_and_free_views(void *account)
{
	for (int i = 0; i < 1000; i++)
		weft_account_free(weft_values(account));
	return NULL;
}

START_TEST(threads_may_share_an_account)
{
	weft_account *account = weft_map("abc", 3, 1, 2, task_echo, NULL);

	in_every_thread(take_and_free_views, account);
	ASSERT_TEXT(weft_at(account, 2)->value, "c");
	weft_account_free(account);
}
END_TEST

SUITE(LOOP(eight_threads_start_one_run_at_once, 2),
    ONCE(one_signal_cancels_the_runs_of_eight_threads),
    ONCE(a_run_outlives_the_thread_that_opened_it),
    ONCE(a_spawner_outlives_the_thread_that_made_it),
    ONCE(any_thread_may_pause_resume_and_stop_while_another_waits),
    ONCE(a_mutex_that_another_thread_holds_stays_locked_except_through_a_spawner),
    ONCE(threads_may_share_an_account))
