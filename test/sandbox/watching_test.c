/* A task within its limits cannot tell that it is watched, and one past them does not get away. */
#include <fcntl.h>
#include <grp.h>
#include <linux/kcmp.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>

#include "sandbox/hogs.h"

static weft_run *
with_quota(weft_run *run, weft_resource resource, uint64_t max)
{
	ASSERT_OK(weft_quota(run, resource, max));
	return run;
}

static weft_run *
forking_sandbox(void)
{
	return confined_run(allowing(command_sandbox(), WEFT_CALLER_MEMORY));
}

static void
assert_all_complete(weft_run *run, int limit, weft_fn *fn, size_t count)
{
	weft_account *account;

	weft_limit(run, limit);
	add_tasks(run, fn, count);
	account = start_run(run);
	ASSERT_RANGE(account, 0, count, COMPLETED);
	weft_account_free(account);
}

/* ---- Good tasks ---- */

static void
fail_at_once(int signal)
{
	_exit(1);
}

/* By their resident sizes, the children of the last tasks are far past the limit on memory. */
static int
task_start_a_crowd(weft_task *task, void *arg)
{
	int priority = getpriority(PRIO_PROCESS, 0);

	signal(SIGCONT, fail_at_once);
	filled(weft_index(task) < 6 ? 0 : 10 * MIB, MAP_PRIVATE);
	for (int i = 0; i < 45; i++)
		if (fork() == 0) {
			use_cpu(20);
			_exit(0);
		}
	while (wait(NULL) != -1)
		continue;
	EXPECT(getpriority(PRIO_PROCESS, 0) == priority);
	return 0;
}

START_TEST(a_crowd_is_neither_stopped_nor_reniced)
{
	weft_run *run = with_quota(_i == 0 ? new_run(1) : forking_sandbox(), WEFT_PIDS, 400);

	assert_all_complete(
	    with_quota(run, WEFT_RESIDENT_BYTES, 60 * MIB), 2, task_start_a_crowd, 8);
}

static int
task_fill_and_fork(weft_task *task, void *arg)
{
	filled(8 * MIB, MAP_PRIVATE);
	for (int i = 0; i < 2; i++)
		if (fork() == 0) {
			usleep(10000 * (1 + weft_index(task) % 5));
			_exit(0);
		}
	while (wait(NULL) != -1)
		continue;
	return 0;
}

START_TEST(functions_of_a_large_caller_may_fork)
{
	filled(300 * MIB, MAP_PRIVATE);
	assert_all_complete(
	    with_quota(new_run(1), WEFT_RESIDENT_BYTES, 16 * MIB), 4, task_fill_and_fork, 200);
}

/* The two never hold it at once, but a walk that is slow enough would find it in both. */
static int
task_hand_memory_on(weft_task *task, void *arg)
{
	int there[2], back[2];
	bool is_child;
	char byte = 0;

	EXPECT(pipe(there) == 0 && pipe(back) == 0);
	is_child = fork() == 0;
	for (int i = 0; i < 20; i++) {
		EXPECT(!is_child || read(there[0], &byte, 1) == 1);
		munmap(filled(20 * MIB, MAP_PRIVATE), 20 * MIB + 1);
		EXPECT(write(is_child ? back[1] : there[1], &byte, 1) == 1);
		EXPECT(is_child || read(back[0], &byte, 1) == 1);
	}
	return 0;
}

START_TEST(memory_that_is_handed_on_counts_once)
{
	assert_all_complete(
	    with_quota(new_run(1), WEFT_RESIDENT_BYTES, 30 * MIB), 4, task_hand_memory_on, 4);
}

static int
task_free_lazily(weft_task *task, void *arg)
{
	for (int i = 0; i < 20; i++)
		EXPECT(madvise(filled(5 * MIB, MAP_PRIVATE), 5 * MIB, MADV_FREE) == 0);
	stay_in_sight();
	return 0;
}

START_TEST(memory_that_the_kernel_may_take_back_is_not_charged)
{
	assert_all_complete(
	    with_quota(new_run(1), WEFT_RESIDENT_BYTES, 40 * MIB), 1, task_free_lazily, 1);
}

static int
task_take_back_lazy_pages(weft_task *task, void *arg)
{
	char *pieces[20];

	for (size_t i = 0; i < COUNT(pieces); i++)
		EXPECT(madvise(pieces[i] = filled(5 * MIB, MAP_PRIVATE), 5 * MIB, MADV_FREE) == 0);
	for (int i = 0; i < 500; i++)
		usleep(1000);
	for (size_t i = 0; i < COUNT(pieces); i++)
		for (size_t at = 0; at < 5 * MIB; at += 4096)
			((volatile char *)pieces[i])[at] = 2;
	hang();
}

START_TEST(such_memory_counts_again_once_it_is_written)
{
	ASSERT_ONE(with_quota(new_run(1), WEFT_RESIDENT_BYTES, 40 * MIB),
	    SPEC(.fn = task_take_back_lazy_pages), OVER(RESIDENT_BYTES), "");
}

static _Noreturn void *
change_size(void *unused)
{
	for (size_t size = 4096;; size = size % (200 << 10) + 4096) {
		char *memory = mmap(NULL, size, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		*memory = 1;
		munmap(memory, size);
	}
}

static int
task_vfork_beside_a_thread(weft_task *task, void *arg)
{
	pthread_t thread;

	filled(40 * MIB, MAP_PRIVATE);
	pthread_create(&thread, NULL, change_size, NULL);
	if (vfork() == 0) {
		usleep(1500000); /* NOLINT(clang-analyzer-unix.Vfork): it only sleeps */
		_exit(0);
	}
	return 0;
}

START_TEST(a_child_of_vfork_is_known_while_its_parent_changes_size)
{
	if (syscall(SYS_kcmp, getpid(), getpid(), KCMP_VM, 0, 0) == -1)
		skip("kcmp is not available");
	assert_all_complete(with_quota(new_run(1), WEFT_RESIDENT_BYTES, 70 * MIB), 1,
	    task_vfork_beside_a_thread, 2);
}

START_TEST(a_function_does_not_pay_for_leaving_a_large_caller)
{
	ASSERT_OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0));
	filled(1000 * MIB, MAP_PRIVATE);
	assert_all_complete(
	    with_quota(new_run(1), WEFT_CPU_MS, 5 * (uint64_t)slowness() * (uint64_t)slowness()), 1,
	    task_nothing, 2);
}

static int
task_use_most_of_its_time(weft_task *task, void *arg)
{
	struct rlimit limit;

	EXPECT(getrlimit(RLIMIT_CPU, &limit) == 0 && limit.rlim_cur > 1);
	use_cpu(900);
	return 0;
}

/* The kernel's own limit counts by clock ticks, which on a busy machine run well ahead. */
START_TEST(cpu_time_is_not_left_to_the_kernel)
{
	assert_all_complete(
	    with_quota(new_run(1), WEFT_CPU_SECONDS, 1), 2, task_use_most_of_its_time, 2);
}

static void
do_nothing(int signal)
{
}

static int
task_fork_under_a_timer(weft_task *task, void *arg)
{
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = do_nothing }, NULL);
	setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
	for (int i = 0; i < 300; i++) {
		pid_t child = fork();

		if (child <= 0)
			_exit(child == 0 ? 0 : errno);
		TEMP_FAILURE_RETRY(wait(NULL));
	}
	return 0;
}

START_TEST(a_confined_fork_is_never_interrupted)
{
	assert_all_complete(
	    with_quota(forking_sandbox(), WEFT_PIDS, 2), 1, task_fork_under_a_timer, 1);
}

/* ---- Bad ones ---- */

static int
task_use_cpu(weft_task *task, void *ms)
{
	use_cpu(*(const int *)ms);
	return 0;
}

/* The first ends before its keeper has looked. */
START_TEST(a_task_past_its_cpu_time_is_never_completed)
{
	ASSERT_ONE(with_quota(new_run(1), WEFT_CPU_MS, 1),
	    SPEC(.fn = task_use_cpu, .arg = &(int){ 3 }), OVER(CPU_SECONDS), "");
	ASSERT_ONE(new_run(1), SPEC(.fn = task_use_cpu, .arg = &(int){ 500 }, .cpu_ms = 200),
	    OVER(CPU_SECONDS), "");
	ASSERT_ONE(with_quota(new_run(1), WEFT_CPU_MS, 200),
	    SPEC(.argv = SH("sha256sum /dev/zero | cut -c 1-8")), OVER(CPU_SECONDS), "");
	ASSERT_ONE(with_quota(new_run(1), WEFT_CPU_MS, UINT64_MAX), SPEC(.fn = task_nothing),
	    COMPLETED, "");
}

static int
task_disown_busy_children(weft_task *task, void *arg)
{
	signal(SIGCHLD, SIG_IGN);
	for (int i = 0; i < 30; i++) {
		if (fork() == 0) {
			use_cpu(250);
			_exit(0);
		}
		wait(NULL);
	}
	return 0;
}

START_TEST(the_time_of_children_that_nobody_waits_for_counts)
{
	ASSERT_ONE(with_quota(new_run(1), WEFT_CPU_MS, 400), SPEC(.fn = task_disown_busy_children),
	    OVER(CPU_SECONDS), "");
}

static int
task_hog_after_a_sleep(weft_task *task, void *arg)
{
	usleep(500000);
	return fork() == 0 ? task_hog(task, arg) : pause();
}

START_TEST(a_task_that_has_slept_is_still_watched)
{
	weft_spec spec = { HOG(.common = 80 * MIB, .holds_on = true) };

	spec.fn = task_hog_after_a_sleep;
	ASSERT_ONE(
	    with_quota(new_run(1), WEFT_RESIDENT_BYTES, 50 * MIB), &spec, OVER(RESIDENT_BYTES), "");
}

START_TEST(a_user_in_many_groups_has_a_memory_limit)
{
	gid_t groups[400];

	for (size_t i = 0; i < COUNT(groups); i++)
		groups[i] = 1000000000 + (gid_t)i;
	if (setgroups(COUNT(groups), groups) == -1)
		skip("this user cannot join groups");
	ASSERT_ONE(with_quota(new_run(1), WEFT_RESIDENT_BYTES, 50 * MIB),
	    SPEC(HOG(.common = 80 * MIB, .holds_on = true)), OVER(RESIDENT_BYTES), "");
}

static void
assert_not_enforced(weft_run *run, const weft_spec *spec, const char *expected)
{
	weft_outcome *outcome = run_one(run, spec);
	char text[128];

	weft_describe(outcome, text, sizeof(text));
	ck_assert_str_eq(text, expected);
	ck_assert_uint_eq(outcome->quota_reached, 0);
	weft_outcome_free(outcome);
}

#define MEMORY_NOT_ENFORCED                                                                        \
	"crashed: memory limit of 50 MiB cannot be enforced (a process cannot be read)"

static int
task_overwrite(weft_task *task, void *inherited)
{
	memset(inherited, 2, weft_index(task) == 0 ? MIB : 100 * MIB);
	return weft_index(task) == 0 ? usleep(300000) : pause();
}

START_TEST(a_caller_that_is_not_dumpable_is_not_charged_to_its_functions)
{
	weft_run *run = with_quota(new_run(1), WEFT_RESIDENT_BYTES, 50 * MIB);
	void *inherited = filled(100 * MIB, MAP_PRIVATE);
	weft_account *account;

	become_ordinary_user();
	ASSERT_OK(prctl(PR_SET_DUMPABLE, 0));
	weft_add(run, task_overwrite, inherited);
	weft_add(run, task_overwrite, inherited);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), COMPLETED);
	ASSERT_ENDING(weft_at(account, 1), OVER(RESIDENT_BYTES));
	weft_account_free(account);
	assert_not_enforced(with_quota(new_run(1), WEFT_RESIDENT_BYTES, 50 * MIB),
	    SPEC(HOG(.processes = 4, .private = 20 * MIB, .holds_on = true)), MEMORY_NOT_ENFORCED);
	ASSERT_OK(prctl(PR_SET_DUMPABLE, 1)); /* for LeakSanitizer */
}

static int
task_hog_unseen(weft_task *task, void *arg)
{
	prctl(PR_SET_DUMPABLE, 0);
	return task_hog(task, arg);
}

START_TEST(a_process_that_proc_hides_is_not_taken_to_be_good)
{
	weft_spec spec = { HOG(.common = 80 * MIB, .holds_on = true) };

	mount_own_proc(0, _i == 0 ? "hidepid=1" : "hidepid=2");
	become_ordinary_user();
	ASSERT_ONE(
	    with_quota(new_run(1), WEFT_RESIDENT_BYTES, 50 * MIB), SPEC(HOG(0)), COMPLETED, "");
	spec.fn = task_hog_unseen;
	assert_not_enforced(
	    with_quota(new_run(1), WEFT_RESIDENT_BYTES, 50 * MIB), &spec, MEMORY_NOT_ENFORCED);
}

/* The second is how systemd hardens a service, and hides which ID is the newest too. */
START_TEST(a_confined_task_is_counted_where_proc_hides_processes)
{
	mount_own_proc(0, _i == 0 ? "hidepid=2" : "hidepid=2,subset=pid");
	become_ordinary_user();
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(HOG(.threads = 30)), COMPLETED, "");
	ASSERT_ONE(with_quota(confined_run(function_sandbox()), WEFT_CPU_SECONDS, 60), SPEC(HOG(0)),
	    COMPLETED, "");
	ASSERT_ONE(with_quota(confined_run(function_sandbox()), WEFT_PIDS, 20),
	    SPEC(HOG(.threads = 200, .holds_on = true)), OVER(PIDS), "");
}

static int
task_hide_a_file(weft_task *task, void *arg)
{
	EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0);
	EXPECT(fallocate(memfd_create("", 0), 0, 0, 80 * MIB) == 0);
	hang();
}

START_TEST(a_confined_task_cannot_hide_from_its_keeper)
{
	ASSERT_ONE(with_quota(confined_run(function_sandbox()), WEFT_RESIDENT_BYTES, 50 * MIB),
	    SPEC(.fn = task_hide_a_file), OVER(RESIDENT_BYTES), "");
}

static int
task_chroot(weft_task *task, void *arg)
{
	return errno_of(chroot("/"));
}

START_TEST(a_forbidden_call_is_fatal_where_proc_hides_processes)
{
	mount_own_proc(0, "hidepid=2");
	become_ordinary_user();
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(.fn = task_chroot), STOPPED, "");
}

SUITE(LOOP(a_crowd_is_neither_stopped_nor_reniced, 2), ONCE(functions_of_a_large_caller_may_fork),
    ONCE(memory_that_is_handed_on_counts_once),
    ONCE(memory_that_the_kernel_may_take_back_is_not_charged),
    ONCE(such_memory_counts_again_once_it_is_written),
    ONCE(a_child_of_vfork_is_known_while_its_parent_changes_size),
    ONCE(a_function_does_not_pay_for_leaving_a_large_caller),
    ONCE(cpu_time_is_not_left_to_the_kernel), ONCE(a_confined_fork_is_never_interrupted),
    ONCE(a_task_past_its_cpu_time_is_never_completed),
    ONCE(the_time_of_children_that_nobody_waits_for_counts),
    ONCE(a_task_that_has_slept_is_still_watched), ONCE(a_user_in_many_groups_has_a_memory_limit),
    ONCE(a_caller_that_is_not_dumpable_is_not_charged_to_its_functions),
    LOOP(a_process_that_proc_hides_is_not_taken_to_be_good, 2),
    LOOP(a_confined_task_is_counted_where_proc_hides_processes, 2),
    ONCE(a_confined_task_cannot_hide_from_its_keeper),
    ONCE(a_forbidden_call_is_fatal_where_proc_hides_processes))
