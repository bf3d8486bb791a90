#include "support/tasks.h"

#include <stdio.h>
#include <time.h>

struct roll *roll;

static _Thread_local char problem[512];

static struct roll_entry *
entry_at(size_t index)
{
	return &roll->task[index % ROLL_SIZE];
}

void
roll_open(void)
{
	if (roll == NULL)
		roll = shared_memory(sizeof(*roll));
}

pid_t
await_start(size_t index)
{
	EVENTUALLY(entry_at(index)->pid != 0);
	return entry_at(index)->pid;
}

pid_t
keeper_of(size_t index)
{
	await_start(index);
	return entry_at(index)->keeper;
}

pid_t
scope_of(size_t index)
{
	pid_t scope = process_parent(keeper_of(index));

	/* Tests signal it, so it must never be 0 or init. */
	ck_assert_int_gt(scope, 1);
	return scope;
}

void
release_task(size_t index)
{
	entry_at(index)->released = true;
}

void
release_all(void)
{
	for (size_t i = 0; i < ROLL_SIZE; i++)
		release_task(i);
}

void
sign_in(const weft_task *task)
{
	struct roll_entry *entry;

	if (roll == NULL)
		return;
	entry = entry_at(weft_index(task));
	roll->starts++;
	entry->starts++;
	entry->keeper = getppid();
	entry->pid = getpid();
}

void
await_release(const weft_task *task)
{
	int waiting = ++roll->waiting, peak = roll->peak;

	while (peak < waiting && !atomic_compare_exchange_weak(&roll->peak, &peak, waiting))
		continue;
	for (int ms = 0; ms < LONG_MS && !entry_at(weft_index(task))->released; ms++)
		usleep(1000);
	roll->waiting--;
}

void
hang(void)
{
	for (unsigned left = HANG_SECONDS; left > 0;)
		left = sleep(left);
	_exit(1);
}

int
task_index(weft_task *task, void *arg)
{
	sign_in(task);
	return weft_printf(task, "%zu", weft_index(task)) == -1;
}

int
task_echo(weft_task *task, void *arg)
{
	weft_bytes input = weft_input(task);

	sign_in(task);
	return weft_write(task, input.data, input.size) == -1;
}

int
task_gated(weft_task *task, void *arg)
{
	sign_in(task);
	await_release(task);
	return weft_printf(task, "%zu", weft_index(task)) == -1;
}

int
task_fail(weft_task *task, void *arg)
{
	sign_in(task);
	weft_printf(task, "why");
	return FAILURE_CODE;
}

int
task_crash(weft_task *task, void *arg)
{
	sign_in(task);
	weft_printf(task, "partial");
	return raise(CRASH_SIGNAL);
}

int
task_hang(weft_task *task, void *arg)
{
	sign_in(task);
	hang();
}

weft_run *
new_run(int limit)
{
	weft_run *run = weft_new();

	ck_assert_ptr_nonnull(run);
	ASSERT_OK(weft_limit(run, limit));
	roll_open();
	return run;
}

void
add_spec(weft_run *run, const weft_spec *spec)
{
	ASSERT_OK(weft_add_spec(run, spec));
}

void
add_tasks(weft_run *run, weft_fn *fn, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ASSERT_OK(weft_add(run, fn, NULL));
}

weft_account *
start_run(weft_run *run)
{
	weft_account *account = weft_start(run);

	ck_assert_msg(account != NULL, "weft_start: %s", strerror(errno));
	weft_free(run);
	return account;
}

weft_scope *
open_run(weft_run *run)
{
	weft_scope *scope = weft_open(run);

	ck_assert_msg(scope != NULL, "weft_open: %s", strerror(errno));
	weft_free(run);
	return scope;
}

weft_outcome *
run_one(weft_run *run, const weft_spec *spec)
{
	weft_outcome *outcome;

	add_spec(run, spec);
	outcome = weft_race(run);
	ck_assert_msg(outcome != NULL, "weft_race: %s", strerror(errno));
	weft_free(run);
	return outcome;
}

size_t
submit_spec(weft_scope *scope, const weft_spec *spec)
{
	ssize_t index = weft_submit(scope, spec);

	ck_assert_msg(index != -1, "weft_submit: %s", strerror(errno));
	return (size_t)index;
}

weft_outcome *
next_outcome(weft_scope *scope)
{
	weft_outcome *outcome;
	int result = weft_next(scope, &outcome, -1);

	ck_assert_msg(result == 1, "weft_next gave %d: %s", result, strerror(errno));
	return outcome;
}

int64_t
now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * INT64_C(1000) + now.tv_nsec / 1000000;
}

/* Formats into problem, and is problem. */
#define PROBLEM(...) (snprintf(problem, sizeof(problem), __VA_ARGS__), problem)

const char *
ending_problem(const weft_outcome *outcome, struct ending expected)
{
	if (outcome == NULL)
		return "no outcome";
	if (outcome->kind == expected.kind && outcome->cause == expected.cause &&
	    outcome->code == expected.code)
		return NULL;
	return PROBLEM("task %zu: expected %s/%s/%d, got %s/%s/%d %.200s", outcome->index,
	    weft_kind_name(expected.kind), weft_cause_name(expected.cause), expected.code,
	    weft_kind_name(outcome->kind), weft_cause_name(outcome->cause), outcome->code,
	    (const char *)outcome->diagnostics.data);
}

const char *
text_problem(weft_bytes bytes, const char *expected)
{
	if (bytes.size == strlen(expected) && strcmp(bytes.data, expected) == 0)
		return NULL;
	return PROBLEM("expected <%.200s>, got %zu bytes <%.200s>", expected, bytes.size,
	    (const char *)bytes.data);
}

const char *
range_problem(const weft_account *account, size_t from, size_t to, struct ending expected)
{
	const char *found = NULL;

	for (size_t i = from; i < to && found == NULL; i++)
		found = ending_problem(weft_at(account, i), expected);
	return found;
}

const char *
next_problem(weft_scope *scope, size_t index, struct ending expected)
{
	weft_outcome *outcome = next_outcome(scope);
	const char *found = ending_problem(outcome, expected);

	if (found == NULL && outcome->index != index)
		found = PROBLEM("expected task %zu, got task %zu", index, outcome->index);
	weft_outcome_free(outcome);
	return found;
}

const char *
one_problem(weft_run *run, const weft_spec *spec, struct ending expected, const char *value)
{
	weft_outcome *outcome = run_one(run, spec);
	const char *found = ending_problem(outcome, expected);

	if (found == NULL)
		found = text_problem(outcome->value, value);
	weft_outcome_free(outcome);
	return found;
}

/* glibc 2.31 has no strerrorname_np.  These are the names that tests spell out. */
const char *
errno_name(int error)
{
#define NAME(error) [error] = #error
	static const char *const names[] = { NAME(EAGAIN), NAME(EBADF), NAME(ECANCELED),
		NAME(EDEADLK), NAME(EDOM), NAME(EINVAL), NAME(EIO), NAME(EISDIR), NAME(EMFILE),
		NAME(EMSGSIZE), NAME(EPIPE), NAME(ETIMEDOUT) };

	return (size_t)error < COUNT(names) && names[error] != NULL ? names[error] :
	                                                              strerror(error);
}

const char *
refusal_problem(bool refused, int expected_errno)
{
	int error = errno;

	if (refused && error == expected_errno)
		return NULL;
	return PROBLEM("expected %s, got %s", errno_name(expected_errno),
	    refused ? errno_name(error) : "success");
}
