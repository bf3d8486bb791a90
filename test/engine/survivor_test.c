/*
 * Killing the processes that supervise a run.  The test adopts every orphan, so running out of
 * children proves that nothing at all survived.
 */
#include <pthread.h>

#include "engine/fixture.h"

enum { CALLER = 1, SCOPE = 2, KEEPERS = 4, EVERYONE = CALLER | SCOPE | KEEPERS };

static int
task_changing_user(weft_task *task, void *arg)
{
	/* This clears the parent-death signal.  Only root can do it. */
	if (geteuid() == 0 && setuid(65534) == -1)
		return errno;
	return task_leaving_child(task, arg);
}

static int
task_becoming_command(weft_task *task, void *arg)
{
	leave_child(task);
	sign_in(task);
	return execlp("sleep", "sleep", "100", NULL);
}

/* The daemon comes last, so that it can be left out. */
static weft_fn *const shapes[] = { task_ignoring_term, task_leaving_child, task_changing_user,
	task_becoming_command, task_leaving_daemon };
static size_t shape_count = COUNT(shapes);

static const struct {
	int victims, signal, stopped;
} kills[] = {
	{ CALLER, SIGKILL },
	{ SCOPE, SIGKILL },
	{ KEEPERS, SIGKILL },
	{ CALLER | SCOPE, SIGKILL, CALLER | SCOPE },
	{ CALLER | KEEPERS, SIGKILL, CALLER | SCOPE },
	{ CALLER, SIGKILL, SCOPE },
	{ CALLER, SIGKILL, SCOPE | KEEPERS },
	{ SCOPE, SIGKILL, SCOPE | KEEPERS },
	{ EVERYONE, SIGKILL, EVERYONE },
	{ SCOPE | KEEPERS, SIGKILL, SCOPE | KEEPERS },
	{ CALLER, SIGTERM },
	{ CALLER, SIGINT },
	{ SCOPE, SIGTERM },
	{ SCOPE, SIGHUP },
	{ SCOPE, SIGALRM },
	{ KEEPERS, SIGTERM },
	{ KEEPERS, SIGINT },
	{ KEEPERS, SIGALRM },
};

static bool
keepers_and_scope_die(int victims)
{
	return (victims & (SCOPE | KEEPERS)) == (SCOPE | KEEPERS);
}

/* Returns 0 if every task was reported as lost. */
static int
run_every_shape(void)
{
	weft_run *run = new_run(shape_count + 1);
	weft_account *account;

	weft_grace(run, LONG_MS);
	for (size_t i = 0; i < shape_count; i++)
		weft_add(run, shapes[i], NULL);
	weft_add_spec(run, SPEC(.argv = SH("sleep 100 & echo $PPID >new; mv new keeper; wait")));
	account = weft_start(run);
	return range_problem(account, 0, shape_count + 1, CRASHED(SCOPE_LOST, 0)) != NULL;
}

struct supervisors {
	pid_t caller, scope, keepers[COUNT(shapes) + 1];
};

static struct supervisors
start_supervisors(void)
{
	struct supervisors found = { .caller = fork_caller(run_every_shape) };

	found.scope = scope_of(0);
	for (size_t i = 0; i < shape_count; i++)
		found.keepers[i] = keeper_of(i);
	EVENTUALLY(access("keeper", F_OK) == 0);
	found.keepers[shape_count] = number_in(file_text("keeper"));
	ck_assert_int_eq(process_parent(found.keepers[shape_count]), found.scope);
	return found;
}

/* From the top down, so that none continues the next. */
static void
stop_supervisors(const struct supervisors *all, int which)
{
	if (which & CALLER)
		stop_process(all->caller);
	if (which & SCOPE)
		stop_process(all->scope);
	for (size_t i = 0; (which & KEEPERS) && i <= shape_count; i++)
		stop_process(all->keepers[i]);
}

/* From the bottom up, so that none has time to clean up for the next. */
static void
signal_supervisors(const struct supervisors *all, int which, int number)
{
	for (size_t i = 0; (which & KEEPERS) && i <= shape_count; i++)
		ASSERT_OK(kill(all->keepers[i], number));
	if (which & SCOPE)
		ASSERT_OK(kill(all->scope, number));
	if (which & CALLER)
		ASSERT_OK(kill(all->caller, number));
}

START_TEST(no_task_survives_its_supervisors)
{
	struct supervisors all;

	/* The one gap: with keeper and scope both gone, only the task's group is killed. */
	if (keepers_and_scope_die(kills[_i].victims))
		shape_count--;
	adopt_orphans();
	all = start_supervisors();
	stop_supervisors(&all, kills[_i].stopped);
	signal_supervisors(&all, kills[_i].victims, kills[_i].signal);
	if (!(kills[_i].victims & CALLER))
		ck_assert_int_eq(exit_status(all.caller), 0);
	reap_all();
}
END_TEST

START_TEST(a_lost_task_is_reported_only_once_its_processes_are_dead)
{
	weft_scope *scope = open_run(new_run(1));

	submit_spec(scope, SPEC(.fn = task_leaving_daemon));
	ASSERT_OK(kill(_i == 0 ? scope_of(0) : keeper_of(0), SIGKILL));
	ASSERT_NEXT(scope, 0, CRASHED(SCOPE_LOST, 0));
	ASSERT_DEAD(roll->task[0].pid);
	ASSERT_DEAD(roll->task[0].offspring);
	weft_close(scope);
}
END_TEST

START_TEST(a_killed_keeper_costs_only_its_own_task)
{
	weft_run *run = new_run(2);
	weft_scope *scope;

	add_tasks(run, task_hang, 1);
	add_tasks(run, task_leaving_daemon, 1);
	add_tasks(run, task_index, 1);
	scope = open_run(run);
	await_start(1);
	ASSERT_OK(kill(keeper_of(0), SIGKILL));
	ASSERT_NEXT(scope, 0, CRASHED(SCOPE_LOST, 0));
	ASSERT_NEXT(scope, 2, COMPLETED);
	ck_assert(process_alive(roll->task[1].pid));
	ck_assert(process_alive(roll->task[1].offspring));
	weft_close(scope);
}
END_TEST

START_TEST(an_idle_keeper_that_was_killed_is_replaced)
{
	weft_scope *scope = open_run(new_run(1));

	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_OK(kill(keeper_of(0), SIGKILL));
	EVENTUALLY(process_state(keeper_of(0)) == '\0');
	submit_spec(scope, SPEC(.fn = task_index));
	ASSERT_NEXT(scope, 1, COMPLETED);
	weft_close(scope);
}
END_TEST

static int
stop_the_keeper(weft_task *task, void *arg)
{
	return kill(getppid(), SIGSTOP);
}

START_TEST(a_stopped_keeper_does_not_hold_up_the_run)
{
	ASSERT_ONE(new_run(1), SPEC(.fn = stop_the_keeper), COMPLETED, "");
}
END_TEST

static int
kill_the_scope(weft_task *task, void *arg)
{
	pid_t scope = process_parent(getppid());

	if (scope <= 1 || kill(scope, SIGKILL) == -1)
		return 1;
	hang();
}

START_TEST(a_lost_scope_still_gives_a_full_and_honest_account)
{
	weft_run *run = new_run(1);
	weft_account *account;

	add_tasks(run, task_index, 3);
	add_tasks(run, kill_the_scope, 1);
	add_tasks(run, task_index, 1000);
	ASSERT_OK(weft_buffer(run, 1));
	account = start_run(run);
	ck_assert_uint_eq(weft_count(account), 1004);
	ASSERT_RANGE(account, 0, 3, COMPLETED);
	ASSERT_RANGE(account, 3, 4, CRASHED(SCOPE_LOST, 0));
	ASSERT_RANGE(account, 4, 1004, NEVER_STARTED(SCOPE_LOST));
	ck_assert_int_eq(roll->starts, 3);
	ASSERT_NO_CHILDREN();
	weft_account_free(account);
}
END_TEST

enum { BROOD = 64, TRIALS = 100 };

static int
fork_a_brood(weft_task *task, void *arg)
{
	sign_in(task);
	await_release(task);
	for (int i = 0; i < BROOD; i++, roll->task[0].offspring++)
		if (fork() == 0)
			hang();
	hang();
}

/* With the scope stopped and then killed, only the kernel is left to kill the group. */
START_TEST(the_dead_mans_switch_catches_a_child_that_is_being_forked)
{
	adopt_orphans();
	for (int trial = 0; trial < TRIALS; trial++) {
		weft_scope *scope = open_run(new_run(1));
		pid_t scope_pid, keeper;

		memset(&roll->task[0], 0, sizeof(roll->task[0]));
		submit_spec(scope, SPEC(.fn = fork_a_brood));
		keeper = keeper_of(0);
		stop_process(scope_pid = scope_of(0));
		release_task(0);
		while (roll->task[0].offspring <= trial % 4)
			usleep(50);
		ASSERT_OK(kill(keeper, SIGKILL));
		ASSERT_OK(kill(scope_pid, SIGKILL));
		weft_close(scope);
		reap_all();
	}
}
END_TEST

/* Forks are counted from the caller's: 1 makes the scope, 2 a keeper and 3 a worker. */
static const struct orphaning {
	int generation, ancestors_killed;
} orphanings[] = { { 1, 1 }, { 2, 1 }, { 3, 1 }, { 3, 2 } }, *orphaning;

static int generation;

static void
kill_ancestors_after_fork(void)
{
	pid_t parent = getppid(), grandparent = process_parent(parent);

	if (++generation != orphaning->generation)
		return;
	roll->task[0].offspring = getpid();
	settle(); /* the parent's orders are then on their way */
	if (orphaning->ancestors_killed == 2)
		kill(grandparent, SIGKILL);
	kill(parent, SIGKILL);
	while (process_alive(parent) ||
	    (orphaning->ancestors_killed == 2 && process_alive(grandparent)))
		usleep(1000);
}

/* Should an orphan fork a worker after all, the worker gets the time to run. */
static void
give_the_child_a_head_start(void)
{
	if (generation >= orphaning->generation)
		settle();
}

static int
start_with_a_fatal_fork(void)
{
	weft_run *run = new_run(1);

	pthread_atfork(NULL, give_the_child_a_head_start, kill_ancestors_after_fork);
	add_tasks(run, task_index, 1);
	return weft_start(run) == NULL;
}

START_TEST(a_task_never_runs_if_a_parent_dies_just_after_its_fork)
{
	orphaning = &orphanings[_i];
	adopt_orphans();
	fork_caller(start_with_a_fatal_fork);
	reap_all();
	ck_assert_int_ne(roll->task[0].offspring, 0);
	ck_assert_int_eq(roll->starts, 0);
}
END_TEST

SUITE(LOOP(no_task_survives_its_supervisors, COUNT(kills)),
    LOOP(a_lost_task_is_reported_only_once_its_processes_are_dead, 2),
    ONCE(a_killed_keeper_costs_only_its_own_task), ONCE(an_idle_keeper_that_was_killed_is_replaced),
    ONCE(a_stopped_keeper_does_not_hold_up_the_run),
    ONCE(a_lost_scope_still_gives_a_full_and_honest_account),
    ONCE(the_dead_mans_switch_catches_a_child_that_is_being_forked),
    LOOP(a_task_never_runs_if_a_parent_dies_just_after_its_fork, COUNT(orphanings)))
