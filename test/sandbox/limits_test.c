/* The limits on a whole task, as the supervisors watch them. */
#include <fcntl.h>
#include <linux/magic.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/vfs.h>

#include "sandbox/hogs.h"

/* Odd rounds are an ordinary user's, for whom more of /proc is closed. */
enum { PLAIN, CONFINED, SPAWNED, CONTAINED, WAYS, ROUNDS = WAYS * USERS };

static weft_run *
run_for(int round)
{
	weft_run *run = round / USERS != CONFINED ?
	    new_run(1) :
	    confined_run(allowing(command_sandbox(), WEFT_CALLER_MEMORY));

	if (round / USERS == SPAWNED) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	} else if (round / USERS == CONTAINED) {
		need_containment();
		ASSERT_OK(weft_contain(run));
	}
	return run;
}

static weft_run *
limited(int round, weft_resource resource, uint64_t max)
{
	weft_run *run = run_for(round);

	ASSERT_OK(weft_quota(run, resource, max));
	return run;
}

#define MEMORY(round, mib) limited(round, WEFT_RESIDENT_BYTES, (mib)*MIB)

START_TEST(memory_is_that_of_all_processes_together)
{
	become_user(_i);
	ASSERT_ONE(MEMORY(_i, 50), SPEC(HOG(.processes = 4, .private = 24 * MIB, .holds_on = true)),
	    OVER(RESIDENT_BYTES), "");
	ASSERT_ONE(MEMORY(_i, 50), SPEC(HOG(.threads = 4, .private = 24 * MIB, .holds_on = true)),
	    OVER(RESIDENT_BYTES), "");
	ASSERT_ONE(MEMORY(_i, 50), SPEC(HOG(.shared = 80 * MIB, .holds_on = true)),
	    OVER(RESIDENT_BYTES), "");
	ASSERT_ONE(MEMORY(_i, 50), SPEC(HOG(.processes = 3, .common = 80 * MIB, .holds_on = true)),
	    OVER(RESIDENT_BYTES), "");
	ASSERT_ONE(MEMORY(_i, 50),
	    SPEC(.argv = SH(
	             "for i in 1 2 3 4; do dd if=/dev/zero bs=24M count=1 | sleep 100 & done; wait")),
	    OVER(RESIDENT_BYTES), "");
}

START_TEST(shared_inherited_and_reserved_memory_is_not_charged_again)
{
	become_user(_i);
	filled(100 * MIB, MAP_PRIVATE);
	ASSERT_ONE(MEMORY(_i, 60),
	    SPEC(HOG(.processes = 6, .common = 30 * MIB, .reserved = 4096 * MIB)), COMPLETED, "");
	ASSERT_ONE(MEMORY(_i, 60), SPEC(HOG(.threads = 100)), COMPLETED, "");
}

static int
task_overwrite(weft_task *task, void *inherited)
{
	memset(inherited, 2, 100 * MIB);
	hang();
}

START_TEST(inherited_memory_counts_once_it_is_written)
{
	ASSERT_ONE(MEMORY(0, 50), SPEC(.fn = task_overwrite, .arg = filled(100 * MIB, MAP_PRIVATE)),
	    OVER(RESIDENT_BYTES), "");
}

static int
task_read_file(weft_task *task, void *arg)
{
	const volatile char *file =
	    mmap(NULL, 100 * MIB, PROT_READ, MAP_PRIVATE, open("file", O_RDONLY), 0);

	for (uint64_t at = 0; at < 100 * MIB; at += 4096)
		(void)file[at];
	return task_hog(task, arg);
}

START_TEST(clean_pages_of_a_file_do_not_count)
{
	weft_spec spec = { HOG(0) };
	struct statfs system;

	if (statfs(".", &system) == 0 && system.f_type == TMPFS_MAGIC)
		skip("files here are memory");
	write_file("file", "");
	ASSERT_OK(truncate("file", 100 * MIB));
	spec.fn = task_read_file;
	ASSERT_ONE(MEMORY(0, 40), &spec, COMPLETED, "");
}

/* The first task makes a large anonymous file and the others a small one.  Each maps 30 MiB. */
static int
task_fill_memfd(weft_task *task, void *arg)
{
	int fd = memfd_create("", 0);
	const volatile char *map;

	if (fallocate(fd, 0, 0, (off_t)(weft_index(task) == 0 ? 80 * MIB : 30 * MIB)) == -1)
		return errno;
	map = mmap(NULL, 30 * MIB, PROT_READ, MAP_SHARED, fd, 0);
	for (uint64_t at = 0; at < 30 * MIB; at += 4096)
		(void)map[at];
	return task_hog(task, NULL);
}

static int
full_memfd(void)
{
	int fd = memfd_create("given", 0);

	ASSERT_OK(fallocate(fd, 0, 0, 60 * MIB));
	return fd;
}

START_TEST(anonymous_files_count_once_unless_they_were_given)
{
	weft_spec large = { HOG(.holds_on = true) }, small = { HOG(.processes = 3) };
	weft_account *account;
	weft_run *run;

	become_user(_i);
	run = MEMORY(_i, 50);
	large.fn = small.fn = task_fill_memfd;
	small.descriptors = &(weft_descriptor){ full_memfd(), 40 };
	small.descriptor_count = 1;
	ASSERT_OK(weft_keep_fd(run, full_memfd()));
	add_spec(run, &large);
	add_spec(run, &small);
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), OVER(RESIDENT_BYTES));
	ASSERT_ENDING(weft_at(account, 1), COMPLETED);
	weft_account_free(account);
}

static int
task_vfork(weft_task *task, void *arg)
{
	filled(40 * MIB, MAP_PRIVATE);
	if (vfork() == 0) {
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): it only maps and sleeps */
		task_hog(task, arg);
		_exit(0);
	}
	return 0;
}

START_TEST(a_child_of_vfork_is_not_charged_its_parents_memory)
{
	weft_spec spec = { HOG(0) };

	spec.fn = task_vfork;
	ASSERT_ONE(MEMORY(0, 70), &spec, COMPLETED, "");
}

static int
sleep_on(void *unused)
{
	hang();
}

/* As the parent of a vfork is until it gets a CPU, and as LeakSanitizer's tracer leaves it. */
static int
task_lend_memory(weft_task *task, void *arg)
{
	if (clone(sleep_on, (char *)filled(MIB, MAP_PRIVATE) + MIB, CLONE_VM | SIGCHLD, NULL) == -1)
		return errno;
	return task_hog(task, arg);
}

START_TEST(a_parent_that_is_awake_can_share_its_address_space_too)
{
	weft_spec spec = { HOG(.common = 40 * MIB) };

	spec.fn = task_lend_memory;
	ASSERT_ONE(MEMORY(0, 70), &spec, COMPLETED, "");
}

/* Each fork and exit of a neighbour changes everybody's share of the caller's pages. */
START_TEST(neighbours_that_come_and_go_add_nothing_to_a_task)
{
	weft_run *run = MEMORY(0, 6);
	weft_account *account;

	filled(400 * MIB, MAP_PRIVATE);
	weft_limit(run, 2);
	for (int i = 0; i < 60; i++)
		add_spec(run, i % 20 == 0 ? SPEC(HOG(0)) : SPEC(.fn = task_nothing));
	account = start_run(run);
	ASSERT_RANGE(account, 0, 60, COMPLETED);
	weft_account_free(account);
}

static int
task_hide(weft_task *task, void *arg)
{
	prctl(PR_SET_DUMPABLE, 0);
	return task_hog(task, arg);
}

START_TEST(a_process_that_cannot_be_read_is_charged_in_full)
{
	weft_spec spec = { HOG(.common = 80 * MIB, .holds_on = true) };

	become_ordinary_user();
	spec.fn = task_hide;
	ASSERT_ONE(MEMORY(0, 50), &spec, OVER(RESIDENT_BYTES), "");
}

static void *
fill_late(void *arg)
{
	filled(80 * MIB, MAP_PRIVATE);
	hang();
}

static int
task_end_first_thread(weft_task *task, void *arg)
{
	pthread_t thread;

	pthread_create(&thread, NULL, fill_late, NULL);
	return (int)syscall(SYS_exit, 0);
}

START_TEST(memory_is_seen_after_the_first_thread_has_ended)
{
	ASSERT_ONE(MEMORY(0, 50), SPEC(.fn = task_end_first_thread), OVER(RESIDENT_BYTES), "");
}

START_TEST(cpu_time_is_the_sum_with_ended_processes)
{
	become_user(_i);
	ASSERT_ONE(
	    limited(_i, WEFT_CPU_SECONDS, 1), SPEC(.fn = task_spin_in_turn), OVER(CPU_SECONDS), "");
}

START_TEST(processes_and_threads_are_counted_together)
{
	become_user(_i);
	ASSERT_ONE(limited(_i, WEFT_PIDS, 20),
	    SPEC(HOG(.processes = 12, .threads = 12, .holds_on = true)), OVER(PIDS), "");
	ASSERT_ONE(
	    limited(_i, WEFT_PIDS, 21), SPEC(HOG(.processes = 10, .threads = 10)), COMPLETED, "");
	ASSERT_ONE(limited(_i, WEFT_PIDS, 100), SPEC(.fn = task_fork_chain), OVER(PIDS), "");
}

START_TEST(a_confined_task_has_a_limit_on_threads_by_default)
{
	weft_outcome *outcome = run_one(confined_run(function_sandbox()),
	    SPEC(HOG(.threads = WEFT_DEFAULT_CONFINED_PIDS + 50, .holds_on = true)));

	ASSERT_ENDING(outcome, OVER(PIDS));
	ck_assert_uint_eq(outcome->quota_limit, WEFT_DEFAULT_CONFINED_PIDS);
	weft_outcome_free(outcome);
}

static void
assert_described(const weft_outcome *outcome, const char *format, double least)
{
	char text[100];
	double reached = 0;
	int end = 0;

	weft_describe(outcome, text, sizeof(text));
	ck_assert_msg(
	    sscanf(text, format, &reached, &end) == 1 && text[end] == '\0' && reached >= least,
	    "%s", text); /* NOLINT(cert-err34-c) */
}

START_TEST(a_task_can_have_limits_of_its_own_and_its_neighbours_go_on)
{
	const weft_descriptor any = { STDERR_FILENO, 9 };
	weft_run *run = MEMORY(_i * USERS, 50);
	weft_account *account;

	weft_limit(run, 5);
	add_spec(run,
	    SPEC(HOG(.common = 80 * MIB), .resident_bytes = 200 * MIB, .descriptors = &any,
	        .descriptor_count = 1));
	add_spec(run, SPEC(HOG(.common = 40 * MIB, .holds_on = true), .resident_bytes = 30 * MIB));
	add_spec(run, SPEC(HOG(.processes = 9, .holds_on = true), .pids = 5));
	add_spec(run, SPEC(.argv = SH("while :; do :; done"), .cpu_seconds = 1, .cpu_ms = 50));
	account = start_run(run);
	ASSERT_ENDING(weft_at(account, 0), COMPLETED);
	ck_assert_uint_eq(weft_at(account, 0)->quota_limit, 0);
	assert_described(
	    weft_at(account, 1), "crashed: memory limit of 30 MiB (reached %lf MiB)%n", 31);
	assert_described(
	    weft_at(account, 2), "crashed: limit of 5 processes and threads (reached %lf)%n", 6);
	assert_described(
	    weft_at(account, 3), "crashed: CPU time limit of 1.05 s (reached %lf s)%n", 1.051);
	weft_account_free(account);
}

START_TEST(a_reused_worker_is_watched_and_replaced)
{
	weft_run *run = MEMORY(0, 50);
	weft_account *account;

	ASSERT_OK(weft_reuse(run, 100));
	add_tasks(run, task_index, 3);
	add_spec(run, SPEC(HOG(.common = 80 * MIB, .holds_on = true)));
	add_tasks(run, task_index, 3);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 3, COMPLETED);
	ASSERT_ENDING(weft_at(account, 3), OVER(RESIDENT_BYTES));
	ASSERT_RANGE(account, 4, 7, COMPLETED);
	weft_account_free(account);
}

static uint64_t
peak_mib(weft_run *run, const weft_spec *spec)
{
	weft_outcome *outcome = run_one(run, spec);
	uint64_t peak = outcome->peak_memory;

	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_uint_gt(peak, 0);
	weft_outcome_free(outcome);
	return peak / MIB;
}

#define ASSERT_BETWEEN(value, least, most)                                                         \
	do {                                                                                       \
		uint64_t value_ = value;                                                           \
		ck_assert_msg(value_ >= (least) && value_ <= (most), "%ju", (uintmax_t)value_);    \
	} while (0)

START_TEST(the_peak_is_the_tasks_own)
{
	ASSERT_OK(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0)); /* the estimate counts faults */
	filled(300 * MIB, MAP_PRIVATE);
	ASSERT_BETWEEN(peak_mib(run_for(_i * USERS), SPEC(.argv = STRINGS("true"))), 0, 2);
	ASSERT_BETWEEN(
	    peak_mib(run_for(_i * USERS),
	        SPEC(.argv = STRINGS("dd", "if=/dev/zero", "of=/dev/null", "bs=40M", "count=1"))),
	    40, 45);
	ASSERT_BETWEEN(peak_mib(run_for(_i * USERS), SPEC(.fn = task_nothing)), 0, 8);
	ASSERT_BETWEEN(peak_mib(run_for(_i * USERS), SPEC(HOG(.common = 40 * MIB))), 38, 50);
}

START_TEST(under_a_limit_the_peak_is_of_all_processes)
{
	ASSERT_BETWEEN(
	    peak_mib(MEMORY(0, 150), SPEC(HOG(.processes = 4, .private = 20 * MIB))), 41, 100);
}

SUITE(LOOP(anonymous_files_count_once_unless_they_were_given, ROUNDS),
    LOOP(memory_is_that_of_all_processes_together, ROUNDS),
    LOOP(shared_inherited_and_reserved_memory_is_not_charged_again, ROUNDS),
    ONCE(inherited_memory_counts_once_it_is_written), ONCE(clean_pages_of_a_file_do_not_count),
    ONCE(a_child_of_vfork_is_not_charged_its_parents_memory),
    ONCE(a_parent_that_is_awake_can_share_its_address_space_too),
    ONCE(neighbours_that_come_and_go_add_nothing_to_a_task),
    ONCE(a_process_that_cannot_be_read_is_charged_in_full),
    ONCE(memory_is_seen_after_the_first_thread_has_ended),
    LOOP(cpu_time_is_the_sum_with_ended_processes, 4),
    LOOP(processes_and_threads_are_counted_together, ROUNDS),
    ONCE(a_confined_task_has_a_limit_on_threads_by_default),
    LOOP(a_task_can_have_limits_of_its_own_and_its_neighbours_go_on, 2),
    ONCE(a_reused_worker_is_watched_and_replaced), LOOP(the_peak_is_the_tasks_own, 2),
    ONCE(under_a_limit_the_peak_is_of_all_processes))
