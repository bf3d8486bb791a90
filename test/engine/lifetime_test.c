/* An outcome comes only when all of its task's processes are dead, and a run leaves nothing. */
#include <pthread.h>

#include "engine/fixture.h"

static void
by_returning(weft_scope *scope)
{
	release_task(0);
}

static void
by_crashing(weft_scope *scope)
{
	ASSERT_OK(kill(await_start(0), CRASH_SIGNAL));
}

static void
by_abandoning(weft_scope *scope)
{
	ASSERT_OK(weft_abandon(scope, 0));
}

static const struct {
	void (*end)(weft_scope *);
	struct ending ending;
} ways_to_end[] = {
	{ by_returning, COMPLETED },
	{ by_crashing, CRASHED(SIGNAL, CRASH_SIGNAL) },
	{ by_abandoning, ABANDONED(CANCELLED) },
};

START_TEST(what_a_function_left_running_is_dead_before_its_outcome)
{
	weft_fn *fn = _i % 2 == 0 ? task_leaving_child : task_leaving_daemon;
	weft_run *run = new_run(2);
	weft_outcome *outcome;
	weft_scope *scope;

	add_tasks(run, fn, 2);
	scope = open_run(run);
	EVENTUALLY(roll->starts == 2);
	ways_to_end[_i / 2].end(scope);
	outcome = next_outcome(scope);
	ASSERT_DEAD(roll->task[0].pid);
	ASSERT_DEAD(roll->task[0].offspring);
	ck_assert(process_alive(roll->task[1].offspring));
	ASSERT_ENDING(outcome, ways_to_end[_i / 2].ending);
	ck_assert_uint_eq(outcome->leftovers, 1);
	weft_outcome_free(outcome);
	weft_close(scope);
	ASSERT_DEAD(roll->task[1].offspring);
}
END_TEST

static int
chain_of_daemons(weft_task *task, void *arg)
{
	for (size_t depth = 1; depth <= 10 && fork() == 0; depth++) {
		setsid();
		roll->task[depth].offspring = getpid();
	}
	if (getsid(0) == getpid())
		hang();
	while (roll->task[10].offspring == 0)
		usleep(1000);
	return 0;
}

START_TEST(a_deep_tree_of_daemons_is_swept_and_counted)
{
	weft_outcome *outcome = run_one(new_run(1), SPEC(.fn = chain_of_daemons));

	for (size_t depth = 1; depth <= 10; depth++)
		ASSERT_DEAD(roll->task[depth].offspring);
	ck_assert_uint_eq(outcome->leftovers, 10);
	weft_outcome_free(outcome);
}
END_TEST

static void *
hang_as_thread(void *arg)
{
	hang();
}

static int
return_beside_thread(weft_task *task, void *arg)
{
	pthread_t thread;

	return pthread_create(&thread, NULL, hang_as_thread, NULL);
}

START_TEST(a_function_ends_when_it_returns_whatever_its_threads_do)
{
	ASSERT_ONE(new_run(1), SPEC(.fn = return_beside_thread), COMPLETED, "");
}
END_TEST

START_TEST(a_timeout_kills_a_daemon_and_spares_the_neighbour)
{
	const char *script = "(setsid sleep 100 & echo $! >new; mv new daemon); sleep 100";
	weft_scope *scope = open_run(new_run(2));
	size_t index = submit_spec(scope, SPEC(.fn = task_gated));

	for (int64_t ms = SHORT_MS; access("daemon", F_OK) == -1; ms *= 2) {
		index = submit_spec(scope, SPEC(.argv = SH(script), .timeout_ms = ms));
		ASSERT_NEXT(scope, index, ABANDONED(TIMEOUT));
	}
	ck_assert_uint_gt(index, 0);
	ASSERT_DEAD(number_in(file_text("daemon")));
	release_task(0);
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
}
END_TEST

static const struct {
	const char *script;
	struct ending ending;
	const char *value;
	size_t leftovers;
} backgrounds[] = {
	{ "(sleep 0.05; echo late) & echo early", COMPLETED, "early\nlate\n", 0 },
	{ "(sleep 0.05; echo late) & exit 3", FAILED(3), "late\n", 0 },
	{ "( (sleep 0.05; echo late) & ) &", COMPLETED, "late\n", 0 },
	{ "setsid sleep 100 &", COMPLETED, "", 1 },
	{ "(sleep 0.05; exec setsid sleep 100) &", COMPLETED, "", 1 },
	{ "setsid sleep 100 & (sleep 0.05; echo late) &", COMPLETED, "late\n", 1 },
	{ "sleep 100 & kill -KILL $$", CRASHED(SIGNAL, SIGKILL), "", 1 },
};

START_TEST(a_command_that_exits_waits_for_background_jobs_but_not_daemons)
{
	weft_outcome *outcome = run_one(new_run(1), SPEC(.argv = SH(backgrounds[_i].script)));

	ASSERT_ENDING(outcome, backgrounds[_i].ending);
	ck_assert_uint_eq(outcome->value.size, strlen(backgrounds[_i].value));
	ck_assert_uint_eq(outcome->leftovers, backgrounds[_i].leftovers);
	weft_outcome_free(outcome);
}
END_TEST

START_TEST(a_background_job_is_waited_for_without_holding_a_pipe)
{
	ASSERT_ONE(
	    new_run(1), SPEC(.argv = SH("(sleep 0.05; echo late) >file 2>&1 &")), COMPLETED, "");
	ASSERT_TEXT(file_text("file"), "late\n");
}
END_TEST

static void
assert_wait_was_cut_short(weft_outcome *outcome)
{
	ASSERT_ENDING(outcome, FAILED(3));
	ASSERT_DEAD(number_in(outcome->value));
	ck_assert_uint_eq(outcome->leftovers, 1);
	weft_outcome_free(outcome);
}

static const weft_spec lingering = { .argv = SH("sleep 100 & echo $!; exit 3") };

START_TEST(linger_bounds_the_wait_for_background_jobs)
{
	weft_run *run = new_run(1);
	int64_t began = now_ms(), ms = _i * SHORT_MS;

	ASSERT_OK(weft_linger(run, ms));
	assert_wait_was_cut_short(run_one(run, &lingering));
	ck_assert_int_ge(now_ms() - began, ms);
}
END_TEST

START_TEST(a_timeout_bounds_the_wait_for_background_jobs)
{
	weft_outcome *outcome = NULL;

	for (int64_t ms = SHORT_MS; outcome == NULL || outcome->kind == WEFT_ABANDONED; ms *= 2) {
		ck_assert_int_lt(ms, LONG_MS / 10);
		weft_outcome_free(outcome);
		outcome = run_one(new_run(1), SPEC(.argv = lingering.argv, .timeout_ms = ms));
	}
	assert_wait_was_cut_short(outcome);
}
END_TEST

static void
stop_when_lingering(void *context, const weft_event *event)
{
	ck_assert_int_eq(event->type, WEFT_EVENT_LINGERING);
	ASSERT_OK(weft_stop(*(weft_scope **)context));
}

START_TEST(a_watcher_hears_of_the_wait_and_a_cancel_bounds_it)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_watch(run, stop_when_lingering, &scope));
	add_spec(run, &lingering);
	scope = open_run(run);
	assert_wait_was_cut_short(next_outcome(scope));
	weft_close(scope);
}
END_TEST

static int
orphan_children(weft_task *task, void *arg)
{
	for (int i = 0; i < 10; i++)
		if (fork() == 0)
			_exit(fork() == -1);
	while (wait(NULL) != -1)
		continue;
	return task_hang(task, arg);
}

START_TEST(orphans_are_reaped_while_their_task_runs_and_it_does_not_inherit_them)
{
	weft_scope *scope = open_run(new_run(1));

	submit_spec(scope, SPEC(.fn = orphan_children));
	EVENTUALLY(process_children(keeper_of(0), NULL, 0) == 1);
	weft_close(scope);
}
END_TEST

START_TEST(a_finished_run_leaves_no_process_descriptor_or_timer)
{
	size_t descriptors = process_descriptors(getpid());
	weft_run *run = new_run(3);

	adopt_orphans();
	ASSERT_OK(weft_timeout(run, LONG_MS));
	ASSERT_OK(weft_deadline(run, LONG_MS));
	add_tasks(run, task_leaving_daemon, 5);
	add_spec(run, SPEC(.argv = STRINGS("cat"), .input = TEXT("text")));
	release_all();
	weft_close(weft_open(run));
	ASSERT_NO_CHILDREN();
	weft_outcome_free(weft_race(run));
	ASSERT_NO_CHILDREN();
	weft_account_free(start_run(run));
	ASSERT_NO_CHILDREN();
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	ck_assert_uint_eq(alarm(0), 0);
}
END_TEST

static int
run_inner(weft_task *task, void *inner)
{
	weft_account *account = weft_start(inner);

	if (account == NULL)
		return errno;
	for (size_t i = 0; i < weft_count(account); i++)
		weft_write(task, weft_at(account, i)->value.data, weft_at(account, i)->value.size);
	weft_account_free(account);
	return 0;
}

static int
build_and_run_inner(weft_task *task, void *arg)
{
	weft_run *inner = weft_new();
	int result;

	weft_add_spec(inner, SPEC(.fn = task_echo, .input = TEXT("function, ")));
	weft_add_spec(inner, SPEC(.argv = STRINGS("printf", "command")));
	result = run_inner(task, inner);
	weft_free(inner);
	return result;
}

START_TEST(a_task_may_start_a_run)
{
	ASSERT_ONE(new_run(1), SPEC(.fn = build_and_run_inner), COMPLETED, "function, command");
}
END_TEST

START_TEST(cancelling_the_outer_run_ends_the_inner)
{
	weft_run *outer = new_run(1), *inner = new_run(2);
	weft_scope *scope;
	pid_t inner_scope;

	ASSERT_OK(weft_grace(inner, LONG_MS));
	add_tasks(inner, task_leaving_daemon, 1);
	add_tasks(inner, task_ignoring_term, 1);
	ASSERT_OK(weft_add(outer, run_inner, inner));
	scope = open_run(outer);
	await_start(1);
	inner_scope = scope_of(0);
	ASSERT_OK(weft_stop(scope));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	ASSERT_DEAD(inner_scope);
	ASSERT_DEAD(roll->task[0].offspring);
	ASSERT_DEAD(roll->task[1].pid);
	weft_close(scope);
	weft_free(inner);
}
END_TEST

START_TEST(a_task_cannot_start_its_own_run_again)
{
	weft_run *run = new_run(1);

	ASSERT_ONE(run, SPEC(.fn = run_inner, .arg = run), FAILED(EDEADLK), "");
}
END_TEST

SUITE(LOOP(what_a_function_left_running_is_dead_before_its_outcome, 2 * COUNT(ways_to_end)),
    ONCE(a_deep_tree_of_daemons_is_swept_and_counted),
    ONCE(a_function_ends_when_it_returns_whatever_its_threads_do),
    ONCE(a_timeout_kills_a_daemon_and_spares_the_neighbour),
    LOOP(a_command_that_exits_waits_for_background_jobs_but_not_daemons, COUNT(backgrounds)),
    ONCE(a_background_job_is_waited_for_without_holding_a_pipe),
    LOOP(linger_bounds_the_wait_for_background_jobs, 2),
    ONCE(a_timeout_bounds_the_wait_for_background_jobs),
    ONCE(a_watcher_hears_of_the_wait_and_a_cancel_bounds_it),
    ONCE(orphans_are_reaped_while_their_task_runs_and_it_does_not_inherit_them),
    ONCE(a_finished_run_leaves_no_process_descriptor_or_timer), ONCE(a_task_may_start_a_run),
    ONCE(cancelling_the_outer_run_ends_the_inner), ONCE(a_task_cannot_start_its_own_run_again))
