/* Modes and times: what a task may change, and its attempts on a file outside its grants. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <utime.h>

#include "sandbox/fixture.h"

#define REFUSED(call) ((call) == -1 && errno == EPERM)

enum { GIVEN = 9, RACES = 3000 };

static const struct timespec long_ago[2] = { { 1000, 5 }, { 2000, 6 } };

static struct stat
status_of(const char *path)
{
	struct stat status = { 0 };

	lstat(path, &status);
	return status;
}

static mode_t
mode_of(const char *path)
{
	return status_of(path).st_mode & ALLPERMS;
}

static struct stat before;

/* "in" may be written to.  "input" only begins with the same letters, and may be read. */
static weft_run *
set_up(int round)
{
	weft_sandbox *sandbox;

	enter_setting(round);
	ASSERT_OK(mkdir("in", 0700));
	ASSERT_OK(mkdir("input", 0700));
	write_file("in/file", "");
	write_file("input/file", "");
	ASSERT_OK(chmod("input/file", 0640));
	before = status_of("input/file");
	sandbox = allowing(command_sandbox(), WEFT_CALLER_MEMORY);
	return confined_run(
	    with_path(with_path(sandbox, "input", WEFT_READ), "in", WEFT_READ | WEFT_WRITE));
}

static void
assert_untouched(void)
{
	ck_assert_int_eq(mode_of("input/file"), 0640);
	ck_assert_int_eq(mode_of("input"), 0700);
	ck_assert_int_eq(status_of("input/file").st_mtime, before.st_mtime);
}

static int
task_set_modes(weft_task *task, void *arg)
{
	int fd = open("in/file", O_RDONLY), directory = open("in", O_PATH);

	EXPECT(chmod("in/file", 0751) == 0 && mode_of("in/file") == 0751);
	EXPECT(fchmod(fd, 0) == 0 && mode_of("in/file") == 0);
	EXPECT(fchmodat(directory, "../in/file", 0604, 0) == 0 && mode_of("in/file") == 0604);
#if __GLIBC_PREREQ(2, 32) /* before, it always fails */
	EXPECT(lchmod("in/file", 0600) == 0 && mode_of("in/file") == 0600);
#endif
	EXPECT(chmod("in/", 01750) == 0 && mode_of("in") == 01750);
	EXPECT(mkfifo("in/fifo", 0600) == 0 && chmod("in/fifo", 0644) == 0);
	EXPECT(unlink("in/file") == 0 && fchmod(fd, 0644) == 0);
	EXPECT(chmod("in/missing", 0600) == -1 && errno == ENOENT);
	EXPECT(chmod("", 0600) == -1 && errno == ENOENT);
	EXPECT(fchmod(999, 0600) == -1 && errno == EBADF);
	EXPECT(fchmod(AT_FDCWD, 0600) == -1 && errno == EBADF);
	EXPECT(syscall(SYS_fchmodat, AT_FDCWD, 1, 0600) == -1 && errno == EFAULT);
	return 0;
}

static int
task_set_times(weft_task *task, void *arg)
{
	EXPECT(utimensat(AT_FDCWD, "in/file", long_ago, 0) == 0);
	EXPECT(status_of("in/file").st_atime == 1000 && status_of("in/file").st_mtime == 2000);
	EXPECT(
	    futimens(open("in/file", O_RDONLY), NULL) == 0 && status_of("in/file").st_mtime > 2000);
#ifdef SYS_utime
	EXPECT(syscall(SYS_utime, "in/file", &(struct utimbuf){ 3, 4 }) == 0);
	EXPECT(status_of("in/file").st_atime == 3 && status_of("in/file").st_mtime == 4);
	EXPECT(syscall(SYS_utimes, "in/file", (struct timeval[]){ { 5, 0 }, { 6, 0 } }) == 0);
	EXPECT(status_of("in/file").st_atime == 5 && status_of("in/file").st_mtime == 6);
#endif
	EXPECT(symlink("../input/file", "in/link") == 0);
	EXPECT(utimensat(AT_FDCWD, "in/link", long_ago, AT_SYMLINK_NOFOLLOW) == 0);
	EXPECT(status_of("in/link").st_mtime == 2000);
	return 0;
}

static int
task_link_inside(weft_task *task, void *arg)
{
	EXPECT(link("in/file", "in/second") == 0 && link("in/second", "in/third") == 0);
	EXPECT(chmod("in/third", 0705) == 0 && mode_of("in/file") == 0705);
	return 0;
}

static int
task_set_ids(weft_task *task, void *arg)
{
	EXPECT(REFUSED(chmod("in/file", 04755)) && REFUSED(chmod("in/file", 02755)));
	EXPECT(REFUSED(chmod("in/program", 04755)) && REFUSED(chmod("in", 02700)));
	EXPECT(chmod("in/team", 02750) == 0 && mode_of("in/team") == 02750);
	EXPECT(chown("in/file", geteuid(), getegid()) == 0 && lchown("in/file", -1, -1) == 0);
	EXPECT(REFUSED(chown("in/file", geteuid() + 1, -1)));
	EXPECT(REFUSED(fchown(open("in/file", O_RDONLY), -1, getegid() + 1)));
	return 0;
}

START_TEST(a_function_changes_what_it_may_write)
{
	static weft_fn *const tasks[] = { task_set_modes, task_set_times, task_link_inside };

	ASSERT_ONE(set_up(_i / 3), SPEC(.fn = tasks[_i % 3]), COMPLETED, "");
	assert_untouched();
}

START_TEST(a_command_does_too_even_when_contained)
{
	weft_run *run = set_up(_i % USERS);

	if (_i >= USERS) {
		need_containment();
		weft_contain(run);
	}
	ASSERT_ONE(run,
	    SPEC(.argv = SH(
	             "cp -p input/file in/copy && cd in && chmod 711 file && ! chmod 666 ../input/file")),
	    COMPLETED, "");
	ck_assert_int_eq(mode_of("in/file"), 0711);
	ck_assert_int_eq(status_of("in/copy").st_mtim.tv_nsec, before.st_mtim.tv_nsec);
	assert_untouched();
}

START_TEST(nobody_gains_an_identity)
{
	weft_run *run = set_up(_i);

	write_file("in/program", "");
	ASSERT_OK(chmod("in/program", 04700));
	ASSERT_OK(mkdir("in/team", 0700));
	ASSERT_OK(chmod("in/team", 02700));
	ASSERT_ONE(run, SPEC(.fn = task_set_ids), COMPLETED, "");
	ck_assert_int_eq(mode_of("in/program"), 04700);
}

static bool
cannot_change(const char *path)
{
	return chmod(path, 0777) == -1 && utimensat(AT_FDCWD, path, long_ago, 0) == -1;
}

static int
task_reach_out(weft_task *task, void *arg)
{
	int fd = open("input/file", O_RDONLY);
	char path[64];

	EXPECT(cannot_change("input/file") && errno == EPERM && cannot_change("in/../input"));
	EXPECT(symlink("../input/file", "in/link") == 0 && cannot_change("in/link"));
	EXPECT(symlink("../input", "in/way") == 0 && cannot_change("in/way/file"));
	EXPECT(utimensat(AT_FDCWD, "in/way/", long_ago, AT_SYMLINK_NOFOLLOW) == -1);
	EXPECT(REFUSED(fchmod(fd, 0777)) && REFUSED(futimens(fd, long_ago)));
	EXPECT(REFUSED(fchmod(GIVEN, 0777)) && REFUSED(futimens(GIVEN, long_ago)));
	EXPECT(cannot_change("/proc/self/fd/9") && cannot_change("/proc/self/cwd/input/file"));
	EXPECT(symlink("/proc/self/fd/9", "in/magic") == 0 && cannot_change("in/magic"));
	sprintf(path, "/proc/%d/fd/9", getpid());
	EXPECT(cannot_change(path));
	EXPECT(link("input/file", "in/hard") == -1 && rename("input/file", "in/moved") == -1);
	EXPECT(cannot_change("input/file"));
	EXPECT(REFUSED(utimensat(AT_FDCWD, "/dev/null",
	    (struct timespec[2]){ { 0, UTIME_OMIT }, { 0, UTIME_OMIT } }, 0)));
	return 0;
}

START_TEST(links_and_descriptors_lead_nowhere)
{
	weft_run *run = set_up(_i);
	const weft_descriptor given = { open("input/file", O_RDWR), GIVEN };

	ASSERT_ONE(run, SPEC(.fn = task_reach_out, .descriptors = &given, .descriptor_count = 1),
	    COMPLETED, "");
	assert_untouched();
}

static int
task_change_given(weft_task *task, void *arg)
{
	return errno_of(fchmod(GIVEN, 0777));
}

START_TEST(a_file_without_a_name_is_judged_by_its_last)
{
	weft_run *run = set_up(_i % USERS);
	const weft_descriptor given = {
		_i < USERS ? open("input/file", O_RDWR) : memfd_create("in/file", 0), GIVEN
	};

	ASSERT_OK(unlink("input/file"));
	ASSERT_ONE(run, SPEC(.fn = task_change_given, .descriptors = &given, .descriptor_count = 1),
	    FAILED(EPERM), "");
}

static int
task_shed_inner_name(weft_task *task, void *arg)
{
	int fd = open("in/hard", O_RDONLY);

	EXPECT(cannot_change("in/hard"));
	EXPECT(
	    link("in/hard", "in/more") == 0 && cannot_change("in/more") && unlink("in/more") == 0);
	EXPECT(unlink("in/hard") == 0 && REFUSED(fchmod(fd, 0777)));
	EXPECT(close(creat("in/hard (deleted)", 0600)) == 0 && REFUSED(fchmod(fd, 0777)));
	/* Even its look-alike: the task could be making and removing such a link at this moment. */
	EXPECT(REFUSED(chmod("in/hard (deleted)", 0777)));
	return 0;
}

START_TEST(a_file_with_a_name_outside_is_outside)
{
	weft_run *run = set_up(_i);

	ASSERT_OK(link("input/file", "in/hard"));
	ASSERT_ONE(run, SPEC(.fn = task_shed_inner_name), COMPLETED, "");
	assert_untouched();
}

static char racing_path[] = "in////file";
static int racing_fds[2];

static void *
swap_for_ever(void *unused)
{
	for (unsigned turn = 0;; turn++) {
		renameat2(AT_FDCWD, "in/near", AT_FDCWD, "in/far", RENAME_EXCHANGE);
		/* NOLINTNEXTLINE(bugprone-not-null-terminated-result): only its start changes */
		memcpy(racing_path, turn % 2 ? "input/file" : "in////file", sizeof(racing_path));
		dup2(racing_fds[turn % 2], GIVEN);
	}
	return NULL;
}

static int
task_race(weft_task *task, void *arg)
{
	pthread_t thread;
	int changes = 0;

	racing_fds[0] = open("in/file", O_RDONLY);
	racing_fds[1] = open("input/file", O_RDONLY);
	EXPECT(mkdir("in/near", 0700) == 0 && close(creat("in/near/file", 0600)) == 0);
	EXPECT(symlink("../input", "in/far") == 0);
	EXPECT(pthread_create(&thread, NULL, swap_for_ever, NULL) == 0);
	for (int i = 0; i < RACES || changes == 0; i++)
		changes += (chmod("in/near/file", 0777) == 0) + (chmod(racing_path, 0777) == 0) +
		    (fchmod(GIVEN, 0777) == 0);
	return 0;
}

START_TEST(swaps_in_a_race_lead_nowhere)
{
	ASSERT_ONE(set_up(_i), SPEC(.fn = task_race), COMPLETED, "");
	assert_untouched();
}

static int
task_change_file(weft_task *task, void *arg)
{
	return errno_of(chmod("in/file", 0700));
}

START_TEST(it_stays_refused_where_it_cannot_be_judged)
{
	weft_run *run = set_up(_i == 0 ? KERNEL_WITHOUT_LISTENER * USERS : 1);

	if (_i == 1) /* the caller wants its memory kept from its own user */
		ASSERT_OK(prctl(PR_SET_DUMPABLE, 0));
	ASSERT_ONE(run, SPEC(.fn = task_change_file), FAILED(EPERM), "");
}

START_TEST(another_directory_in_the_place_of_a_grant_is_not_granted)
{
	weft_scope *scope = open_run(set_up(_i));

	ASSERT_OK(rename("in", "was"));
	ASSERT_OK(rename("input", "in"));
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_change_file)), FAILED(EPERM));
	weft_close(scope);
}

static void *
flood(void *unused)
{
	for (;;)
		chmod("in/file", 0600);
	return NULL;
}

static int
task_flood(weft_task *task, void *arg)
{
	pthread_t thread;

	for (int i = 0; i < 32; i++)
		pthread_create(&thread, NULL, flood, NULL);
	flood(NULL);
	return 0;
}

START_TEST(a_flood_holds_up_neither_others_nor_its_end)
{
	weft_run *run = set_up(0);
	weft_scope *scope;

	weft_limit(run, 2);
	scope = open_run(run);
	submit_spec(scope, SPEC(.fn = task_flood));
	EVENTUALLY(mode_of("in/file") == 0600);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_change_file)), COMPLETED);
	ASSERT_OK(weft_abandon(scope, 0));
	ASSERT_NEXT(scope, 0, ABANDONED(CANCELLED));
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_change_file)), COMPLETED);
	weft_close(scope);
}

/* Only inside a request does it hold a file of the task's. */
static bool
stop_inside_request(pid_t broker, size_t idle_descriptors)
{
	ASSERT_OK(kill(broker, SIGSTOP));
	EVENTUALLY(process_state(broker) == 'T');
	if (process_descriptors(broker) > idle_descriptors)
		return true;
	ASSERT_OK(kill(broker, SIGCONT));
	return false;
}

/* A stopped broker is as good as one in a dead file system, while the scope cannot continue it. */
START_TEST(a_stuck_broker_is_not_needed_to_end_its_task)
{
	weft_run *run = set_up(0);
	pid_t supervisor, broker, keeper, worker;
	weft_scope *scope;
	size_t idle;

	weft_explain(run);
	scope = open_run(run);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_change_file)), COMPLETED);
	keeper = only_child(broker = only_child(supervisor = only_child(getpid())));
	idle = process_descriptors(broker);
	submit_spec(scope, SPEC(.fn = task_flood));
	EVENTUALLY(mode_of("in/file") == 0600);
	worker = only_child(keeper);
	ASSERT_OK(kill(supervisor, SIGSTOP));
	EVENTUALLY(process_state(supervisor) == 'T');
	EVENTUALLY(stop_inside_request(broker, idle));
	ASSERT_OK(kill(keeper, SIGTERM));
	EVENTUALLY(!process_alive(worker) && !process_alive(broker));
	ASSERT_OK(kill(supervisor, SIGCONT));
	ASSERT_NEXT(scope, 1, CRASHED(SCOPE_LOST, 0));
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_change_file)), COMPLETED);
	weft_close(scope);
}

SUITE(LOOP(a_function_changes_what_it_may_write, 3 * WITH_BROKER),
    LOOP(a_command_does_too_even_when_contained, 2 * USERS), LOOP(nobody_gains_an_identity, USERS),
    LOOP(links_and_descriptors_lead_nowhere, SETTINGS),
    LOOP(a_file_without_a_name_is_judged_by_its_last, 2 * USERS),
    LOOP(a_file_with_a_name_outside_is_outside, USERS), LOOP(swaps_in_a_race_lead_nowhere, USERS),
    LOOP(it_stays_refused_where_it_cannot_be_judged, 2),
    LOOP(another_directory_in_the_place_of_a_grant_is_not_granted, USERS),
    ONCE(a_flood_holds_up_neither_others_nor_its_end),
    ONCE(a_stuck_broker_is_not_needed_to_end_its_task))
