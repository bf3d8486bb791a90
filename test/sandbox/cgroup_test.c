/*
 * The same limits in a delegated cgroup.  These tests change the tree that WEFT_TEST_CGROUP names,
 * which only the guest of "make check-qemu" sets.
 */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "sandbox/hogs.h"
#include "sandbox/misdeeds.h"

static char delegated[PATH_MAX / 2];

static const char *
below(const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s/%s", delegated, name);
	return path;
}

static void
hand_to(uid_t user)
{
	const char *const names[] = { ".", "cgroup.procs", "cgroup.subtree_control",
		"main/cgroup.procs" };

	for (size_t i = 0; i < COUNT(names); i++)
		ASSERT_OK(chown(below(names[i]), user, user));
}

/* As systemd would: the test moves into a leaf, and in odd rounds owns the tree as an ordinary
 * user. */
static void
delegate(int round)
{
	const char *root = getenv("WEFT_TEST_CGROUP");

	if (root == NULL)
		skip("WEFT_TEST_CGROUP names no cgroup to play in");
	snprintf(delegated, sizeof(delegated), "%s/test-%d", root, getpid());
	ASSERT_OK(mkdir(delegated, 0755));
	ASSERT_OK(mkdir(below("main"), 0755));
	write_file(below("main/cgroup.procs"), "0");
	if (round % USERS == 1) {
		hand_to(ordinary_user());
		become_ordinary_user();
	}
}

static weft_run *
limited(int round, weft_resource resource, uint64_t max)
{
	weft_run *run = round / USERS == 0 ?
	    new_run(1) :
	    confined_run(allowing(command_sandbox(), WEFT_CALLER_MEMORY));

	if (round / USERS == 2) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	}
	ASSERT_OK(weft_cgroup(run, delegated));
	ASSERT_OK(weft_quota(run, resource, max));
	return run;
}

static int
count_children(void)
{
	struct stat status;

	ASSERT_OK(stat(delegated, &status));
	return (int)status.st_nlink - 3; /* itself, its parent and main */
}

START_TEST(the_kernel_gives_the_same_outcomes)
{
	delegate(_i);
	filled(60 * MIB, MAP_PRIVATE);
	ASSERT_ONE(limited(_i, WEFT_RESIDENT_BYTES, 40 * MIB),
	    SPEC(HOG(.processes = 4, .private = 20 * MIB, .holds_on = true)), OVER(RESIDENT_BYTES),
	    "");
	ASSERT_ONE(limited(_i, WEFT_RESIDENT_BYTES, 40 * MIB),
	    SPEC(.argv = SH("dd if=/dev/zero bs=60M count=1 >/dev/null; sleep 100")),
	    OVER(RESIDENT_BYTES), "");
	ASSERT_ONE(limited(_i, WEFT_RESIDENT_BYTES, 40 * MIB),
	    SPEC(HOG(.processes = 3, .common = 20 * MIB, .reserved = 1024 * MIB)), COMPLETED, "");
	ASSERT_ONE(limited(_i, WEFT_PIDS, 10), SPEC(.fn = task_fork_chain), OVER(PIDS), "");
	ASSERT_ONE(limited(_i, WEFT_PIDS, 3),
	    SPEC(.argv = SH("sleep 100 & sleep 100 & sleep 100 & exit 0")), OVER(PIDS), "");
	ASSERT_ONE(
	    limited(_i, WEFT_PIDS, 11), SPEC(HOG(.processes = 5, .threads = 5)), COMPLETED, "");
	ASSERT_ONE(
	    limited(_i, WEFT_CPU_SECONDS, 1), SPEC(.fn = task_spin_in_turn), OVER(CPU_SECONDS), "");
	ck_assert_int_eq(count_children(), 0);
}

enum { LARGE_VALUE = 48 * MIB };

static int
task_fill_in_place(weft_task *task, void *arg)
{
	char *value = weft_reserve(task, LARGE_VALUE);

	EXPECT(value != NULL);
	memset(value, 'v', LARGE_VALUE);
	return 0;
}

static void
assert_large_value(weft_scope *scope, weft_worker *worker)
{
	weft_outcome *outcome = weft_call(scope, SPEC(.fn = task_fill_in_place, .worker = worker));

	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_uint_eq(outcome->value.size, LARGE_VALUE);
	ck_assert_uint_eq(strspn(outcome->value.data, "v"), LARGE_VALUE);
	weft_outcome_free(outcome);
}

/* The kept worker's first call goes by the scope, and its second begins as a direct one. */
START_TEST(a_reserved_value_is_left_out_of_the_memory_limit)
{
	weft_outcome *outcome;
	weft_worker *worker;
	weft_scope *scope;

	delegate(_i);
	scope = open_run(limited(_i, WEFT_RESIDENT_BYTES, LARGE_VALUE / 2));
	assert_large_value(scope, NULL);
	ck_assert_ptr_nonnull(worker = weft_worker_open(scope));
	assert_large_value(scope, worker);
	assert_large_value(scope, worker);
	outcome =
	    weft_call(scope, SPEC(HOG(.common = LARGE_VALUE, .holds_on = true), .worker = worker));
	ASSERT_ENDING(outcome, OVER(RESIDENT_BYTES));
	weft_outcome_free(outcome);
	weft_worker_close(worker);
	weft_close(scope);
	ck_assert_int_eq(count_children(), 0);
}

START_TEST(a_flood_of_requests_for_pages_ends_the_task)
{
	delegate(0);
	ASSERT_ONE(limited(USERS, WEFT_RESIDENT_BYTES, 40 * MIB), SPEC(.fn = task_flood_keeper),
	    CRASHED(SYSTEM, EPROTO), "");
}

static int
task_fork_until_refused(weft_task *task, void *arg)
{
	pid_t child = 1;

	for (int i = 0; i < 100 && child > 0; i++)
		if ((child = fork()) == 0)
			hang();
	stay_in_sight();
	return child == -1 ? EAGAIN : 0;
}

START_TEST(a_limit_further_up_is_not_blamed_on_the_task)
{
	weft_run *run;

	delegate(0);
	run = limited(0, WEFT_PIDS, 1000);
	write_file(below("pids.max"), "12");
	ASSERT_ONE(run, SPEC(.fn = task_fork_until_refused), FAILED(EAGAIN), "");
}

START_TEST(a_slot_starts_each_task_afresh)
{
	weft_run *run;
	weft_account *account;

	delegate(0);
	run = limited(0, WEFT_RESIDENT_BYTES, 40 * MIB);
	add_spec(run, SPEC(HOG(.common = 60 * MIB)));
	add_tasks(run, task_index, 20);
	add_spec(run, SPEC(HOG(.common = 60 * MIB), .resident_bytes = 100 * MIB));
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), OVER(RESIDENT_BYTES));
	ASSERT_RANGE(account, 1, 22, COMPLETED);
	ck_assert_uint_lt(weft_at(account, 20)->peak_memory, 10 * MIB);
	ck_assert_uint_ge(weft_at(account, 21)->peak_memory, 58 * MIB);
	weft_account_free(account);
}

START_TEST(no_directory_is_left_by_a_supervisor_that_is_killed)
{
	weft_scope *scope;

	delegate(0);
	scope = open_run(limited(0, WEFT_PIDS, 10));
	submit_spec(scope, SPEC(.fn = task_hang));
	await_start(0);
	ck_assert_int_eq(count_children(), 1);
	ASSERT_OK(kill(_i == 0 ? keeper_of(0) : scope_of(0), SIGKILL));
	ASSERT_NEXT(scope, 0, CRASHED(SCOPE_LOST, 0));
	weft_close(scope);
	ck_assert_int_eq(count_children(), 0);
}

static void
assert_refused(const char *path, const char *why)
{
	weft_run *run = new_run(1);

	ASSERT_OK(weft_cgroup(run, path));
	ASSERT_NULL_ERRNO(weft_open(run), ENOTSUP);
	ck_assert_ptr_nonnull(strstr(weft_missing(run), why));
	weft_free(run);
}

START_TEST(an_unfit_cgroup_is_refused_with_the_reason)
{
	delegate(0);
	assert_refused(below("main"), "memory controller");
	write_file(below("cgroup.subtree_control"), "+memory");
	assert_refused(below("main"), "pids controller");
	write_file(below("cgroup.subtree_control"), "+pids");
	assert_refused(below("main"), "processes of its own");
	become_ordinary_user();
	assert_refused(delegated, "not delegated");
}

START_TEST(a_plain_directory_is_refused)
{
	weft_run *run = new_run(1);

	assert_refused(".", "not a cgroup");
	ASSERT_ERRNO(weft_cgroup(run, "missing"), ENOENT);
	ASSERT_NULL_ERRNO(weft_open(run), ENOENT);
	weft_free(run);
}

SUITE(LOOP(the_kernel_gives_the_same_outcomes, 3 * USERS),
    LOOP(a_reserved_value_is_left_out_of_the_memory_limit, 2 * USERS),
    ONCE(a_flood_of_requests_for_pages_ends_the_task),
    ONCE(a_limit_further_up_is_not_blamed_on_the_task), ONCE(a_slot_starts_each_task_afresh),
    LOOP(no_directory_is_left_by_a_supervisor_that_is_killed, 2),
    ONCE(an_unfit_cgroup_is_refused_with_the_reason), ONCE(a_plain_directory_is_refused))
