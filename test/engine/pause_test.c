/* Pause stops the tasks and their clocks; resume continues both. */
#include "engine/fixture.h"

static void
pause_and_wait(weft_scope *scope, pid_t worker)
{
	ASSERT_OK(weft_pause(scope));
	EVENTUALLY(process_state(worker) == 'T');
}

START_TEST(pause_stops_a_task_with_its_children_and_resume_continues_them)
{
	weft_scope *scope = open_run(new_run(1));

	submit_spec(scope, SPEC(.fn = task_leaving_child));
	for (int round = 0; round < 3; round++) {
		pause_and_wait(scope, await_start(0));
		EVENTUALLY(process_state(roll->task[0].offspring) == 'T');
		ASSERT_OK(weft_pause(scope));
		ASSERT_OK(weft_resume(scope));
		EVENTUALLY(process_state(roll->task[0].pid) != 'T');
		EVENTUALLY(process_state(roll->task[0].offspring) == 'S');
	}
	weft_close(scope);
}
END_TEST

START_TEST(no_task_starts_while_paused)
{
	weft_scope *scope = open_run(new_run(1));

	ASSERT_OK(weft_pause(scope));
	submit_spec(scope, SPEC(.fn = task_index));
	settle();
	ck_assert_int_eq(roll->starts, 0);
	ASSERT_OK(weft_resume(scope));
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

/* False if the run's clock ran out first, as it can on a busy machine. */
static bool
pause_in_time(weft_scope *scope)
{
	while (roll->task[0].pid == 0)
		if (readable(weft_fd(scope), 1))
			return false;
	ASSERT_OK(weft_pause(scope));
	while (process_state(roll->task[0].pid) != 'T')
		if (readable(weft_fd(scope), 1))
			return false;
	return true;
}

/* Pauses a hanging task under the shortest *ms that the machine can keep up with. */
static weft_scope *
open_and_pause(int (*set_clock)(weft_run *, int64_t), int64_t *ms)
{
	for (*ms = SHORT_MS;; *ms *= 2) {
		weft_run *run = new_run(1);
		weft_scope *scope;

		roll->task[0].pid = 0;
		ASSERT_OK(set_clock(run, *ms));
		add_tasks(run, task_hang, 1);
		if (pause_in_time(scope = open_run(run)))
			return scope;
		weft_close(scope);
	}
}

START_TEST(a_timeout_stands_still_while_paused_and_runs_on_after)
{
	int64_t ms, began = now_ms();
	weft_scope *scope = open_and_pause(weft_timeout, &ms);
	int64_t used = now_ms() - began;

	ck_assert(!readable(weft_fd(scope), 2 * ms));
	began = now_ms();
	ASSERT_OK(weft_resume(scope));
	ASSERT_NEXT(scope, 0, ABANDONED(TIMEOUT));
	ck_assert_int_ge(now_ms() - began, ms - used - 2);
	weft_close(scope);
}
END_TEST

START_TEST(the_deadline_runs_on_while_paused)
{
	int64_t ms;
	weft_scope *scope = open_and_pause(weft_deadline, &ms);

	ASSERT_NEXT(scope, 0, ABANDONED(DEADLINE));
	weft_close(scope);
}
END_TEST

static int
abandon_the_first(weft_scope *scope)
{
	return weft_abandon(scope, 0);
}

static int (*const cancels[])(weft_scope *) = { weft_stop, abandon_the_first };

START_TEST(a_paused_task_is_woken_to_receive_its_sigterm)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_grace(run, LONG_MS));
	add_tasks(run, task_hang, 1);
	scope = open_run(run);
	pause_and_wait(scope, await_start(0));
	ASSERT_OK(cancels[_i](scope));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	weft_close(scope);
}
END_TEST

static int
pause_and_die(void)
{
	weft_scope *scope = open_run(new_run(1));

	submit_spec(scope, SPEC(.fn = task_leaving_daemon));
	pause_and_wait(scope, await_start(0));
	return 0;
}

START_TEST(paused_tasks_die_with_their_caller)
{
	adopt_orphans();
	ck_assert_int_eq(exit_status(fork_caller(pause_and_die)), 0);
	reap_all();
}
END_TEST

SUITE(ONCE(pause_stops_a_task_with_its_children_and_resume_continues_them),
    ONCE(no_task_starts_while_paused), ONCE(a_timeout_stands_still_while_paused_and_runs_on_after),
    ONCE(the_deadline_runs_on_while_paused),
    LOOP(a_paused_task_is_woken_to_receive_its_sigterm, COUNT(cancels)),
    ONCE(paused_tasks_die_with_their_caller))
