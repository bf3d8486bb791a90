/* Steering and watching a scope that is open: its limit, its counters and the starts of its tasks.
 */
#include "engine/fixture.h"

static weft_counters
counters_of(const weft_scope *scope)
{
	weft_counters counters;

	ASSERT_OK(weft_read_counters(scope, &counters));
	return counters;
}

START_TEST(raising_the_limit_starts_more_and_widens_a_buffer_that_was_not_set)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	add_tasks(run, task_gated, 2);
	scope = open_run(run);
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_gated)), EAGAIN);
	ASSERT_OK(weft_set_limit(scope, 3));
	await_start(1);
	await_start(submit_spec(scope, SPEC(.fn = task_gated)));
	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_gated)), EAGAIN);
	weft_close(scope);
}
END_TEST

START_TEST(lowering_it_kills_nothing_and_holds_from_then_on)
{
	weft_run *run = new_run(4);
	size_t started[20], count = 0;
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, 20));
	ASSERT_OK(weft_reuse(run, 1 + 100 * _i));
	add_tasks(run, task_gated, 20);
	scope = open_run(run);
	EVENTUALLY(roll->waiting == 4);
	ASSERT_ERRNO(weft_set_limit(scope, 21), EINVAL);
	ASSERT_OK(weft_set_limit(scope, 0));
	settle();
	for (size_t i = 0; i < 20; i++)
		if (roll->task[i].starts > 0)
			started[count++] = i;
	while (count-- > 0) {
		ck_assert_int_eq(roll->starts, 4);
		release_task(started[count]);
		ASSERT_NEXT(scope, started[count], COMPLETED);
	}
	EVENTUALLY(roll->starts == 5);
	settle();
	ck_assert_int_eq(roll->starts, 5);
	weft_close(scope);
}
END_TEST

START_TEST(counters_follow_each_task)
{
	weft_run *run = new_run(1);
	weft_scope *scope;

	ASSERT_OK(weft_buffer(run, 4));
	add_tasks(run, task_gated, 1);
	add_tasks(run, task_fail, 1);
	add_tasks(run, task_hang, 2);
	scope = open_run(run);
	EVENTUALLY(counters_of(scope).running == 1);
	ck_assert_uint_eq(counters_of(scope).queued, 3);
	release_all();
	EVENTUALLY(counters_of(scope).finished == 2 && counters_of(scope).running == 1);
	await_start(2);
	ASSERT_OK(weft_stop(scope));
	for (int i = 0; i < 4; i++)
		weft_outcome_free(next_outcome(scope));

	const weft_counters end = counters_of(scope);

	ck_assert_uint_eq(end.queued + end.running + end.finished, 0);
	for (int kind = WEFT_COMPLETED; kind <= WEFT_NEVER_STARTED; kind++)
		ck_assert_uint_eq(end.ended[kind], kind != WEFT_CRASHED);
	ck_assert_int_gt(end.cpu_ns, 0);
	weft_close(scope);
}
END_TEST

enum { TASKS = 200, SLOTS = 3 };

static struct {
	int starts, slot;
	pid_t pid;
	bool printed_first;
} seen[TASKS];

static void
note_event(void *context, const weft_event *event)
{
	if (event->type == WEFT_EVENT_STARTED) {
		seen[event->index].starts++;
		seen[event->index].pid = event->pid;
		seen[event->index].slot = event->slot;
	}
	seen[event->index].printed_first |= seen[event->index].starts == 0;
}

static int
print_index(weft_task *task, void *arg)
{
	sign_in(task);
	return printf("%zu", weft_index(task)) < 0;
}

enum { UNASKED, ASKED, REUSED };

START_TEST(a_start_is_announced_once_and_first_to_those_who_ask)
{
	weft_run *run = new_run(SLOTS);
	weft_account *account;

	ASSERT_OK(weft_watch(run, note_event, NULL));
	if (_i != UNASKED)
		ASSERT_OK(weft_watch_starts(run));
	ASSERT_OK(_i == REUSED ? weft_reuse(run, 50) :
	                         weft_route_output(run, WEFT_ROUTE_LIVE, WEFT_ROUTE_LIVE));
	add_tasks(run, _i == REUSED ? task_index : print_index, TASKS - 1);
	add_spec(run, SPEC(.argv = STRINGS("/no/such")));
	account = start_run(run);
	for (int i = 0; i < TASKS - 1; i++) {
		ck_assert_int_eq(seen[i].starts, _i != UNASKED);
		ck_assert(
		    _i == UNASKED || (seen[i].pid == roll->task[i].pid && !seen[i].printed_first));
		ck_assert(seen[i].slot >= 0 && seen[i].slot < SLOTS);
	}
	ck_assert_int_eq(seen[TASKS - 1].starts, 0);
	weft_account_free(account);
}
END_TEST

START_TEST(a_contained_task_is_announced_by_the_callers_number_for_it)
{
	weft_run *run = new_run(1);
	weft_outcome *outcome;
	weft_scope *scope;

	weft_watch(run, note_event, NULL);
	weft_watch_starts(run);
	weft_contain(run);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	add_tasks(run, task_hang, 1);
	scope = open_run(run);
	EVENTUALLY(weft_next(scope, &outcome, 0) == -1 && seen[0].starts == 1);
	ck_assert_int_eq(process_parent(process_parent(process_parent(seen[0].pid))), getpid());
	weft_close(scope);
}
END_TEST

START_TEST(idle_keepers_end_after_a_burst)
{
	weft_run *run = new_run(20);
	weft_scope *scope;
	pid_t scope_pid;

	add_tasks(run, task_gated, 20);
	scope = open_run(run);
	EVENTUALLY(roll->waiting == 20);
	scope_pid = scope_of(0);
	release_all();
	for (int i = 0; i < 20; i++)
		weft_outcome_free(next_outcome(scope));
	EVENTUALLY(process_children(scope_pid, NULL, 0) == 1);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_index)), COMPLETED);
	weft_close(scope);
}
END_TEST

static int
count_and_print_some(weft_task *task, void *arg)
{
	static int calls;

	if (weft_index(task) % 7 == 3)
		printf("%zu", weft_index(task));
	if (weft_index(task) == 100)
		raise(CRASH_SIGNAL);
	return weft_printf(task, "%d %d", ++calls, open("/etc/passwd", O_RDONLY));
}

START_TEST(confined_tasks_share_a_worker_only_by_permission_and_keep_their_own_output)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = new_run(2);
	weft_account *account;
	size_t sharing = 0;

	weft_reuse(run, 1000);
	add_tasks(run, count_and_print_some, 2000);
	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_confine(run, sandbox);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	ASSERT_NULL_ERRNO(weft_start(run), EINVAL);
	ASSERT_OK(weft_allow(sandbox, WEFT_SHARED_WORKERS));
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	account = start_run(run);
	for (size_t i = 0; i < 2000; i++) {
		const weft_outcome *outcome = weft_at(account, i);

		ASSERT_ENDING(outcome, i == 100 ? CRASHED(SIGNAL, CRASH_SIGNAL) : COMPLETED);
		ck_assert(
		    i % 7 == 3 ? number_in(outcome->output) == (long)i : outcome->output.size == 0);
		ck_assert(i == 100 || strstr(outcome->value.data, " -1") != NULL);
		sharing += strtol(outcome->value.data, NULL, 10) > 1;
	}
	ck_assert_uint_gt(sharing, 1000);
	weft_account_free(account);
}
END_TEST

SUITE(ONCE(raising_the_limit_starts_more_and_widens_a_buffer_that_was_not_set),
    LOOP(lowering_it_kills_nothing_and_holds_from_then_on, 2), ONCE(counters_follow_each_task),
    LOOP(a_start_is_announced_once_and_first_to_those_who_ask, 3),
    ONCE(a_contained_task_is_announced_by_the_callers_number_for_it),
    ONCE(idle_keepers_end_after_a_burst),
    ONCE(confined_tasks_share_a_worker_only_by_permission_and_keep_their_own_output))
