/* Runs that start from a spawner's early image, with the caller's present surroundings. */
#include <sys/file.h>
#include <sys/stat.h>

#include "engine/fixture.h"

static weft_spawner *spawner;
static int counter;

static void
start_spawner(void)
{
	roll_open();
	ck_assert_ptr_nonnull(spawner = weft_spawner_new());
}

static weft_run *
spawned_run(int limit)
{
	weft_run *run = new_run(limit);

	ASSERT_OK(weft_spawn_from(run, spawner));
	return run;
}

static pid_t
spawner_process(void)
{
	pid_t child;

	ck_assert_uint_eq(process_children(getpid(), &child, 1), 1);
	return child;
}

static int
print_counter_and_variable(weft_task *task, void *arg)
{
	return weft_printf(task, "%d %s", counter, getenv("WHEN")) == -1;
}

START_TEST(tasks_see_memory_and_environment_as_of_the_spawner)
{
	counter = 1;
	ASSERT_OK(setenv("WHEN", "early", 1));
	start_spawner();
	counter = 2;
	ASSERT_OK(setenv("WHEN", "late", 1));
	ASSERT_ONE(spawned_run(1), SPEC(.fn = print_counter_and_variable), COMPLETED, "1 early");
	ASSERT_ONE(spawned_run(1), SPEC(.argv = SH("echo $WHEN")), COMPLETED, "early\n");
	weft_spawner_free(spawner);
}
END_TEST

static int
use_surroundings(weft_task *task, void *arg)
{
	printf("out");
	fprintf(stderr, "err");
	return access("marker", F_OK) == -1 || write(90, "kept", 4) != 4 || write(8, "own", 3) != 3;
}

START_TEST(tasks_get_the_callers_current_output_directory_and_descriptors)
{
	weft_run *run;

	start_spawner();
	ASSERT_OK(mkdir("later", 0755));
	ASSERT_OK(chdir("later"));
	create_file("marker", "");
	redirect(STDOUT_FILENO, "out");
	redirect(STDERR_FILENO, "err");
	ck_assert_int_eq(fcntl(create_file("kept", ""), F_DUPFD, 90), 90);
	run = spawned_run(1);
	ASSERT_OK(weft_keep_fd(run, 90));
	ASSERT_ONE(run,
	    SPEC(.fn = use_surroundings, .descriptor_count = 1,
	        .descriptors = &(weft_descriptor){ create_file("own", ""), 8 }),
	    COMPLETED, "");
	for (const char *const *name = STRINGS("out", "err", "kept", "own"); *name != NULL; name++)
		ASSERT_TEXT(file_text(*name), *name);
	weft_spawner_free(spawner);
}
END_TEST

static int
fire_and_hang(weft_task *task, void *arg)
{
	weft_cancel(weft_task_signal(task));
	hang();
}

START_TEST(a_signal_made_later_reaches_the_tasks)
{
	weft_signal *signal;
	weft_run *run;

	start_spawner();
	signal = weft_cancel_signal();
	run = spawned_run(1);
	ASSERT_OK(weft_cancel_with(run, signal));
	ASSERT_ONE(run, SPEC(.fn = fire_and_hang), ABANDONED(CANCELLED), "");
	ck_assert(weft_cancelled(signal));
	weft_signal_free(signal);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(listed_tasks_and_settings_travel_to_the_spawner)
{
	weft_account *account;
	weft_bytes input;
	weft_run *run;

	start_spawner();
	input = new_pattern(MIB);
	run = spawned_run(1);
	ASSERT_OK(weft_on_failure(run, WEFT_CANCEL_SIBLINGS));
	add_spec(run, SPEC(.fn = task_echo, .input = input));
	add_tasks(run, task_crash, 2);
	account = start_run(run);
	ck_assert(is_pattern(weft_at(account, 0)->value, MIB));
	ASSERT_ENDING(weft_at(account, 1), CRASHED(SIGNAL, CRASH_SIGNAL));
	ASSERT_ENDING(weft_at(account, 2), NEVER_STARTED(SIBLING));
	weft_account_free(account);
	weft_spawner_free(spawner);
	free((void *)input.data);
}
END_TEST

START_TEST(an_argument_that_would_point_into_the_old_image_is_refused)
{
	weft_run *run = new_run(1);

	start_spawner();
	if (_i == 0)
		weft_add(run, task_index, &counter);
	weft_spawn_from(run, spawner);
	if (_i == 1)
		weft_add(run, task_index, &counter);
	ASSERT_NULL_ERRNO(weft_start(run), EINVAL);
	ck_assert_int_eq(roll->starts, 0);
	weft_free(run);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(a_spawner_holds_none_of_the_callers_descriptors)
{
	int locked = create_file("lock", ""), ends[2];
	char byte;

	ASSERT_OK(flock(locked, LOCK_EX));
	ASSERT_OK(pipe2(ends, O_NONBLOCK));
	ASSERT_OK(dup2(ends[1], STDOUT_FILENO));
	close(ends[1]);
	start_spawner();
	ASSERT_ONE(spawned_run(1), SPEC(.fn = task_index), COMPLETED, "0");
	close(locked);
	redirect(STDOUT_FILENO, "out");
	ASSERT_OK(flock(create_file("lock", ""), LOCK_EX | LOCK_NB));
	EVENTUALLY(read(ends[0], &byte, 1) == 0);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(a_spawner_collects_nothing_from_its_runs_and_leaves_nothing)
{
	size_t in_caller = process_descriptors(getpid()), in_spawner;

	adopt_orphans();
	start_spawner();
	in_spawner = process_descriptors(spawner_process());
	for (int i = 0; i < 20; i++)
		ASSERT_ONE(spawned_run(1), SPEC(.fn = task_index), COMPLETED, "0");
	EVENTUALLY(process_children(spawner_process(), NULL, 0) == 0);
	EVENTUALLY(process_descriptors(spawner_process()) <= in_spawner);
	weft_spawner_free(spawner);
	ASSERT_NO_CHILDREN();
	ck_assert_uint_eq(process_descriptors(getpid()), in_caller);
}
END_TEST

START_TEST(a_run_keeps_its_spawner_alive)
{
	weft_run *run;

	start_spawner();
	run = spawned_run(1);
	weft_spawner_free(spawner);
	ASSERT_ONE(run, SPEC(.fn = task_index), COMPLETED, "0");
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(a_dead_spawner_gives_eownerdead_while_open_runs_go_on)
{
	weft_scope *scope;
	weft_run *run;
	pid_t victim;

	start_spawner();
	victim = spawner_process();
	scope = open_run(spawned_run(1));
	submit_spec(scope, SPEC(.fn = task_gated));
	await_start(0);
	ASSERT_OK(kill(victim, SIGKILL));
	EVENTUALLY(!process_alive(victim));
	run = spawned_run(1);
	ASSERT_NULL_ERRNO(weft_open(run), EOWNERDEAD);
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	weft_free(run);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(a_killed_scope_does_not_harm_its_spawner)
{
	weft_scope *scope;

	start_spawner();
	scope = open_run(spawned_run(1));
	submit_spec(scope, SPEC(.fn = task_leaving_daemon));
	ASSERT_OK(kill(scope_of(0), SIGKILL));
	ASSERT_NEXT(scope, 0, CRASHED(SCOPE_LOST, 0));
	ASSERT_DEAD(roll->task[0].offspring);
	weft_close(scope);
	ASSERT_ONE(spawned_run(1), SPEC(.fn = task_index), COMPLETED, "0");
	weft_spawner_free(spawner);
}
END_TEST

static int
hang_through_a_spawner(void)
{
	start_spawner();
	return run_one(spawned_run(1), SPEC(.fn = task_leaving_daemon)) == NULL;
}

enum { STOP_SPAWNER = 1, STOP_SCOPE = 2 };

START_TEST(a_spawner_and_its_runs_die_with_the_caller_even_if_stopped)
{
	pid_t caller, scope;

	adopt_orphans();
	caller = fork_caller(hang_through_a_spawner);
	scope = scope_of(0);
	ck_assert_int_eq(process_parent(process_parent(scope)), caller);
	if (_i & STOP_SPAWNER)
		stop_process(process_parent(scope));
	if (_i & STOP_SCOPE)
		stop_process(scope);
	ASSERT_OK(kill(caller, SIGKILL));
	reap_all();
}
END_TEST

static int
drop_privileges_and_start(void)
{
	start_spawner();
	become_ordinary_user();
	return weft_open(spawned_run(1)) == NULL ? errno : 0;
}

START_TEST(a_spawner_does_not_give_back_privileges_that_the_caller_dropped)
{
	if (geteuid() != 0)
		skip("only root can change user");
	adopt_orphans();
	ck_assert_int_eq(exit_status(fork_caller(drop_privileges_and_start)), EPERM);
	reap_all();
}
END_TEST

SUITE(ONCE(tasks_see_memory_and_environment_as_of_the_spawner),
    ONCE(tasks_get_the_callers_current_output_directory_and_descriptors),
    ONCE(a_signal_made_later_reaches_the_tasks),
    ONCE(listed_tasks_and_settings_travel_to_the_spawner),
    LOOP(an_argument_that_would_point_into_the_old_image_is_refused, 2),
    ONCE(a_spawner_holds_none_of_the_callers_descriptors),
    ONCE(a_spawner_collects_nothing_from_its_runs_and_leaves_nothing),
    ONCE(a_run_keeps_its_spawner_alive),
    ONCE(a_dead_spawner_gives_eownerdead_while_open_runs_go_on),
    ONCE(a_killed_scope_does_not_harm_its_spawner),
    LOOP(a_spawner_and_its_runs_die_with_the_caller_even_if_stopped, 4),
    ONCE(a_spawner_does_not_give_back_privileges_that_the_caller_dropped))
