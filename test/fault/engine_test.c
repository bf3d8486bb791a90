#include <limits.h>
#include <poll.h>
#include <stdio.h>

#include "fault/inject.h"
#include "fault/sweep.h"

static void
play_start(void)
{
	sweep_start(sweep_run_of_cast(2));
}

START_TEST(functions)
{
	sweep(CAST(LEFT_ALONE, ECHO, FAIL, CRASH), play_start);
}
END_TEST

START_TEST(demanding_functions)
{
	sweep(CAST(LEFT_ALONE, BULK, LODGER, DAEMON), play_start);
}
END_TEST

START_TEST(commands)
{
	sweep(CAST(LEFT_ALONE, CAT, MISSING, LODGER_CAT), play_start);
}
END_TEST

START_TEST(demanding_commands)
{
	sweep(CAST(LEFT_ALONE, BULK_CAT, BACKGROUND), play_start);
}
END_TEST

static void
play_without_stdin(void)
{
	int saved = dup(STDIN_FILENO);

	close(STDIN_FILENO);
	play_start();
	if (dup(saved) != STDIN_FILENO)
		complain("a descriptor was left in the place of stdin");
	close(saved);
}

START_TEST(caller_without_stdin)
{
	sweep(CAST(LEFT_ALONE, ECHO), play_without_stdin);
}
END_TEST

static void
play_grace(void)
{
	weft_run *run = sweep_run_of_cast(2);

	weft_grace(run, 5);
	sweep_start(run);
}

START_TEST(timeouts)
{
	sweep(CAST(LEFT_ALONE, HANG, SLEEP), play_grace);
}
END_TEST

static weft_step
judge_with_report(void *unused, const weft_outcome *outcome)
{
	char text[64];

	judge_outcome(outcome, outcome->index);
	if (weft_backtrace(outcome, text, sizeof(text)) <= 0)
		complain("weft_backtrace failed");
	return WEFT_CONTINUE;
}

static void
play_traces(void)
{
	weft_run *run = sweep_run_of_cast(2);

	if (run == NULL)
		return;
	weft_trace_timeouts(run, 100);
	if (weft_fold(run, NULL, judge_with_report) == -1)
		judge_refusal("weft_fold");
	weft_free(run);
}

START_TEST(traces)
{
	sweep(CAST(LEFT_ALONE, ABORT, HANG), play_traces);
}
END_TEST

static void
play_siblings(void)
{
	weft_run *run = sweep_run_of_cast(2);

	weft_on_failure(run, WEFT_CANCEL_SIBLINGS);
	sweep_start(run);
}

START_TEST(siblings)
{
	sweep(CAST(WEFT_CAUSE_SIBLING, FAIL, HANG, HANG), play_siblings);
}
END_TEST

START_TEST(siblings_of_a_task_that_cannot_be_carried)
{
	sweep(CAST(WEFT_CAUSE_SIBLING, BULK, LODGER, ECHO), play_siblings);
}
END_TEST

static void
play_cancel(void)
{
	sweep_start(sweep_with_signal(sweep_run_of_cast(1)));
}

START_TEST(cancel_signal)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, CANCEL, ECHO), play_cancel);
}
END_TEST

static void
play_reuse(void)
{
	weft_run *run = sweep_run_of_cast(2);

	weft_reuse(run, 3);
	sweep_start(run);
}

START_TEST(reuse)
{
	sweep(CAST(LEFT_ALONE, ECHO, ECHO, CRASH, BULK, DAEMON, ECHO, CAT, FAIL), play_reuse);
}
END_TEST

static void
play_spawner(void)
{
	weft_run *run = sweep_with_spawner(sweep_with_signal(sweep_run_of_cast(2)));

	weft_keep_fd(run, STDERR_FILENO);
	sweep_start(run);
}

START_TEST(spawner)
{
	sweep(CAST(LEFT_ALONE, ECHO, LODGER), play_spawner);
}
END_TEST

/* ---- The other verbs ---- */

static weft_step
judge_until_failure(void *halt, const weft_outcome *outcome)
{
	judge_outcome(outcome, outcome->index);
	return outcome->kind == WEFT_FAILED ? WEFT_HALT : WEFT_CONTINUE;
}

static void
play_fold(void)
{
	weft_run *run = sweep_run_of_cast(0);
	int result = weft_fold(run, NULL, judge_until_failure);

	if (result == 0)
		judge_all_accounted(cast_count());
	else if (result == -1 && run != NULL)
		judge_refusal("weft_fold");
	weft_free(run);
}

START_TEST(fold)
{
	sweep(CAST(LEFT_ALONE, ECHO, FAIL, HANG), play_fold);
}
END_TEST

static void
play_race(void)
{
	weft_run *run = sweep_run_of_cast(0);
	weft_outcome *winner = weft_race(run);

	if (winner != NULL)
		judge_outcome(winner, winner->index);
	else if (run != NULL)
		judge_refusal("weft_race");
	weft_outcome_free(winner);
	weft_free(run);
}

START_TEST(race)
{
	sweep(CAST(LEFT_ALONE, ECHO, HANG), play_race);
}
END_TEST

static void
play_first_ok(void)
{
	weft_run *run = sweep_run_of_cast(0);
	weft_account *account;
	weft_outcome *winner;
	int result = weft_first_ok(run, &winner, &account);

	if (result == 1 && winner->kind != WEFT_COMPLETED)
		complain("the winner did not complete");
	if (result == 1)
		judge_outcome(winner, winner->index);
	else if (result == 0)
		judge_account(account);
	else if (run != NULL)
		judge_refusal("weft_first_ok");
	weft_outcome_free(winner);
	weft_account_free(account);
	weft_free(run);
}

START_TEST(first_ok)
{
	sweep(CAST(LEFT_ALONE, FAIL, ECHO), play_first_ok);
}
END_TEST

static void
judge_views(const weft_account *account)
{
	weft_account *failures = weft_failures(account), *completed, *rest;

	if (failures == NULL)
		judge_error("weft_failures");
	if (weft_partition(account, &completed, &rest) == -1)
		judge_error("weft_partition");
	else if (weft_count(completed) + weft_count(rest) != weft_count(account))
		complain("the partition lost an outcome");
	weft_account_free(failures);
	weft_account_free(completed);
	weft_account_free(rest);
}

static void
play_map(void)
{
	size_t size = cast_spec(0).input.size;
	weft_account *account = weft_map(cast_items(), cast_count(), size, 2, cast_function, NULL);

	if (account == NULL) {
		judge_refusal("weft_map");
		return;
	}
	judge_account(account);
	judge_views(account);
	weft_account_free(account);
}

START_TEST(map_and_views)
{
	sweep(CAST(LEFT_ALONE, ECHO, FAIL), play_map);
}
END_TEST

/* ---- The handle, driven as an event loop would ---- */

/* Waits for one turn of the loop.  False once the handle has nothing more to give. */
static bool
turn(weft_scope *scope, size_t submitted, int wait_ms)
{
	weft_outcome *outcome;
	int result = weft_next(scope, &outcome, 0);

	if (result == 1) {
		judge_outcome(outcome, outcome->index);
		weft_outcome_free(outcome);
		return true;
	}
	if (result == -1 && errno == EAGAIN)
		return poll(&(struct pollfd){ weft_fd(scope), POLLIN }, 1, wait_ms) != -1;
	if (result == 0 || errno == EPIPE)
		judge_all_accounted(submitted);
	if (result == -1)
		judge_error("weft_next");
	return false;
}

static size_t
submit_cast(weft_scope *scope)
{
	for (size_t task = 0; task < cast_count(); task++) {
		const weft_spec spec = cast_spec(task);

		if ((task % 2 == 0 ? weft_submit : weft_submit_nocopy)(scope, &spec) == -1) {
			judge_error("weft_submit");
			return task;
		}
	}
	return cast_count();
}

/* Calls meddle once the first task is running. */
static void
drive(weft_run *run, void (*meddle)(weft_scope *scope))
{
	weft_scope *scope = weft_open(run);
	bool goes_on = true;
	size_t submitted;

	if (scope == NULL && run != NULL)
		judge_refusal("weft_open");
	weft_free(run);
	if (scope == NULL)
		return;
	submitted = submit_cast(scope);
	while (goes_on && meddle != NULL && !has_run(0))
		goes_on = turn(scope, submitted, 1);
	if (goes_on && meddle != NULL)
		meddle(scope);
	while (goes_on)
		goes_on = turn(scope, submitted, -1);
	weft_close(scope);
}

static void
play_handle(void)
{
	drive(sweep_run(CAST_SIZE), NULL);
}

START_TEST(handle)
{
	sweep(CAST(LEFT_ALONE, LODGER, BULK, BULK), play_handle);
}
END_TEST

static void
stop(weft_scope *scope)
{
	if (weft_stop(scope) == -1)
		complain("weft_stop failed");
}

static void
play_stop(void)
{
	drive(sweep_run(1), stop);
}

START_TEST(handle_stop)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, STAY), play_stop);
}
END_TEST

static void
pause_briefly(weft_scope *scope)
{
	weft_pause(scope);
	usleep(2000);
	weft_resume(scope);
}

static void
play_pause(void)
{
	drive(sweep_run(1), pause_briefly);
}

START_TEST(handle_pause)
{
	sweep(CAST(LEFT_ALONE, HANG), play_pause);
}
END_TEST

static void
abandon(weft_scope *scope)
{
	if (weft_abandon(scope, 0) == -1 && errno != ESRCH) {
		judge_error("weft_abandon");
		stop(scope);
	}
}

static void
play_abandon(void)
{
	drive(sweep_run(1), abandon);
}

START_TEST(handle_abandon)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, STAY), play_abandon);
}
END_TEST

static void
drop_queued(weft_scope *scope)
{
	if (weft_drop_queued(scope) == -1)
		judge_error("weft_drop_queued");
	abandon(scope);
}

/* A fault can free the slot before meddle has had the second task dropped. */
static void
drive_with_queue(void (*meddle)(weft_scope *scope))
{
	weft_run *run = sweep_run(1);

	weft_buffer(run, CAST_SIZE);
	drive(run, meddle);
	if (!injector->has_fired)
		forbid_run(1);
}

static void
play_drop_queued(void)
{
	drive_with_queue(drop_queued);
}

START_TEST(handle_drop_queued)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, STAY, ECHO, ECHO), play_drop_queued);
}
END_TEST

/* The request that ends the task lies behind more than one socket holds. */
static void
abandon_after_burst(weft_scope *scope)
{
	enum { BURST = 400 };
	pid_t child;
	bool is_stopped = process_children(getpid(), &child, 1) == 1 && kill(child, SIGSTOP) == 0;

	for (int i = 0; i < BURST; i++)
		weft_abandon(scope, 1);
	abandon(scope);
	if (is_stopped)
		kill(child, SIGCONT);
}

static void
play_full_socket(void)
{
	drive_with_queue(abandon_after_burst);
}

START_TEST(handle_with_full_socket)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, STAY, ECHO), play_full_socket);
}
END_TEST

/* The handle keeps the list that it was opened with, so adding to the run has to copy that. */
static void
play_listed(void)
{
	weft_run *run = sweep_run_of_cast(1);
	weft_scope *scope = weft_open(run);
	size_t last = cast_count() - 1;

	if (scope == NULL && run != NULL)
		judge_refusal("weft_open");
	if (scope != NULL && weft_add(run, task_hang, NULL) == -1)
		judge_error("weft_add");
	if (scope != NULL && weft_abandon(scope, last) == 0)
		forbid_run(last);
	else if (scope != NULL)
		judge_error("weft_abandon");
	while (scope != NULL && turn(scope, cast_count(), -1))
		continue;
	weft_close(scope);
	weft_free(run);
}

START_TEST(handle_with_listed_tasks)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, ECHO, LODGER, ECHO), play_listed);
}
END_TEST

static void
ignore_event(void *context, const weft_event *event)
{
}

static weft_run *
live_run(void)
{
	weft_run *run = sweep_run(CAST_SIZE);

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_LIVE);
	weft_watch(run, ignore_event, NULL);
	weft_watch_starts(run);
	return run;
}

static void
play_live(void)
{
	drive(live_run(), NULL);
}

START_TEST(handle_with_live_output)
{
	sweep(CAST(LEFT_ALONE, NOISY), play_live);
}
END_TEST

static void
hold_briefly(weft_scope *scope)
{
	if (weft_hold(scope, 0, true) == -1 && errno != ESRCH)
		judge_error("weft_hold");
	if (weft_hold(scope, 0, false) == -1 && errno != ESRCH) {
		judge_error("weft_hold");
		stop(scope);
	}
}

static void
play_hold(void)
{
	drive(live_run(), hold_briefly);
}

START_TEST(handle_hold)
{
	sweep(CAST(WEFT_CAUSE_CANCELLED, NOISY), play_hold);
}
END_TEST

/* The keeper looks at the task, which is far from breaking them. */
static void
play_limits(void)
{
	weft_run *run = sweep_run_of_cast(1);

	weft_quota(run, WEFT_RESIDENT_BYTES, 200 << 20);
	weft_quota(run, WEFT_PIDS, 20);
	sweep_start(run);
}

START_TEST(limits)
{
	sweep(CAST(LEFT_ALONE, HANG), play_limits);
}
END_TEST

static int
prepare_nothing(weft_task *task, void *arg)
{
	return 0;
}

static void
play_prepared(void)
{
	weft_outcome *outcome;
	weft_spawner *spawner = weft_spawner_prepare(NULL, SPEC(.fn = prepare_nothing), &outcome);

	if (spawner == NULL && (outcome == NULL || outcome->kind == WEFT_COMPLETED))
		judge_refusal("weft_spawner_prepare");
	else if (spawner == NULL && outcome->cause != WEFT_CAUSE_SYSTEM &&
	    outcome->cause != WEFT_CAUSE_SCOPE_LOST)
		complain("preparing ended with cause %d", outcome->cause);
	weft_outcome_free(outcome);
	weft_spawner_free(spawner);
}

START_TEST(prepared)
{
	sweep(CAST(LEFT_ALONE), play_prepared);
}
END_TEST

/* Only the caller's side can be made to fail.  The other is a program of its own. */
static weft_spawner *
load_module(void)
{
	char loader[PATH_MAX];
	weft_outcome *outcome;
	weft_spawner *spawner;

	snprintf(loader, sizeof(loader), "%s", beside_self("../../libweft0/weft-loader"));
	spawner = weft_spawner_exec(
	    SPEC(.argv = STRINGS(loader, beside_self("../host/module_1.so")), .directory = "."),
	    &outcome);
	if (spawner == NULL && errno == ECANCELED)
		judge_mishap(outcome);
	else if (spawner == NULL)
		judge_refusal("weft_spawner_exec");
	weft_outcome_free(outcome);
	return spawner;
}

static void
play_loaded(void)
{
	weft_spawner *spawner = load_module(), *prepared = NULL;
	weft_outcome *outcome = NULL;
	weft_fn *count = NULL;

	if (spawner != NULL && (count = weft_lookup(spawner, "count")) == NULL)
		judge_refusal("weft_lookup");
	if (count != NULL &&
	    (prepared = weft_spawner_prepare(spawner, SPEC(.fn = count), &outcome)) == NULL) {
		if (errno == ECANCELED)
			judge_mishap(outcome);
		else
			judge_refusal("weft_spawner_prepare");
	}
	weft_outcome_free(outcome);
	weft_spawner_free(prepared);
	weft_spawner_free(spawner);
}

START_TEST(loaded)
{
	sweep(CAST(LEFT_ALONE), play_loaded);
}
END_TEST

SUITE(ONCE(functions), ONCE(demanding_functions), ONCE(commands), ONCE(demanding_commands),
    ONCE(caller_without_stdin), ONCE(timeouts), ONCE(traces), ONCE(siblings),
    ONCE(siblings_of_a_task_that_cannot_be_carried), ONCE(cancel_signal), ONCE(reuse),
    ONCE(spawner), ONCE(fold), ONCE(race), ONCE(first_ok), ONCE(map_and_views), ONCE(handle),
    ONCE(handle_stop), ONCE(handle_pause), ONCE(handle_abandon), ONCE(handle_drop_queued),
    ONCE(handle_with_full_socket), ONCE(handle_with_listed_tasks), ONCE(handle_with_live_output),
    ONCE(handle_hold), ONCE(limits), ONCE(prepared), ONCE(loaded))
