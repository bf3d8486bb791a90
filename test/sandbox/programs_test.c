/* What real programs ask of the system, and get in the sandbox. */
#include <fcntl.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/personality.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "sandbox/calls.h"
#include "sandbox/fixture.h"

/* cat ends only when both sleeps have gone, though their parent dies first. */
START_TEST(timeout_ends_its_own_command_alone)
{
	enter_setting(_i);
	ASSERT_ONE(confined_run(command_sandbox()),
	    SPEC(.argv = SH("{ timeout .1 sh -c 'sleep 100 | sleep 100'; echo $?; } | cat;"
	                    "timeout -s KILL .1 sleep 100; echo $?")),
	    COMPLETED, "124\n137\n");
}

static void
exit_with_7(int signal)
{
	_exit(7);
}

/* The first child has a subgroup, and the second has not. */
static int
task_signal_groups(weft_task *task, void *arg)
{
	int status;

	if (fork() == 0) {
		signal(SIGHUP, exit_with_7);
		if (setpgid(0, 0) == -1 || kill(0, SIGHUP) == -1)
			_exit(1);
		hang();
	}
	EXPECT(wait(&status) != -1 && status == W_EXITCODE(7, 0));
	if (fork() == 0)
		_exit(kill(0, SIGTERM) == -1);
	hang();
}

START_TEST(a_signal_to_the_group_reaches_the_callers_subgroup_or_else_all)
{
	enter_setting(_i);
	ASSERT_ONE(confined_run(allowing(function_sandbox(), WEFT_PROCESSES)),
	    SPEC(.fn = task_signal_groups), CRASHED(SIGNAL, SIGTERM), "");
}

/* An older kernel may lack an option, but says so by another error. */
#define NOT_REFUSED(call) EXPECT((call) != -1 || errno != EPERM)

static int
task_mind_itself(weft_task *task, void *arg)
{
	const struct timeval brief = { 0, 1000 };
	unsigned long room[128];
	int pair[2], number = 1 << 16;

	NOT_REFUSED(prctl(OPTION_GET_AUXV, room, sizeof(room), 0, 0));
	NOT_REFUSED(prctl(OPTION_SET_VMA, 0, 0, 0, 0));
	NOT_REFUSED(prctl(OPTION_GET_MDWE, 0, 0, 0, 0));
	NOT_REFUSED(prctl(PR_GET_SPECULATION_CTRL, 0, 0, 0, 0));
	EXPECT(prctl(PR_GET_CHILD_SUBREAPER, &number) == 0 && number == 0);
	EXPECT(prctl(PR_CAP_AMBIENT, PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0) == 0);
	EXPECT(prctl(PR_GET_SECUREBITS) != -1 && prctl(PR_SET_PDEATHSIG, SIGTERM) == 0);
	EXPECT(prctl(PR_SET_DUMPABLE, 0) == 0);
	EXPECT(personality(0xffffffff) != -1 && personality(ADDR_NO_RANDOMIZE) == -1);
	EXPECT(socketpair(AF_UNIX, SOCK_STREAM, 0, pair) == 0);
	EXPECT(setsockopt(pair[0], SOL_SOCKET, SO_SNDBUF, &number, sizeof(number)) == 0);
	EXPECT(setsockopt(pair[0], SOL_SOCKET, SO_PASSCRED, &number, sizeof(number)) == 0);
	EXPECT(setsockopt(pair[0], SOL_SOCKET, SO_RCVTIMEO, &brief, sizeof(brief)) == 0);
	EXPECT(read(pair[0], room, 1) == -1 && errno == EAGAIN);
	EXPECT(setsockopt(pair[0], SOL_SOCKET, SO_BROADCAST, &number, sizeof(number)) == -1);
	return 0;
}

START_TEST(calls_that_concern_the_task_alone_work)
{
	enter_setting(_i);
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(.fn = task_mind_itself), COMPLETED, "");
}

START_TEST(a_mode_can_be_set_through_the_link_to_the_working_directory)
{
	become_user(_i);
	ASSERT_ONE(confined_run(with_path(command_sandbox(), ".", WEFT_READ | WEFT_WRITE)),
	    SPEC(.argv =
	             SH("mkdir d && cd d && : >f && chmod 604 /proc/self/cwd/f && stat -c %a f")),
	    COMPLETED, "604\n");
}

START_TEST(git_is_told_to_do_without_settings_that_it_may_not_read)
{
	const weft_spec *spec =
	    SPEC(.argv = SH("echo \"$GIT_CONFIG_NOSYSTEM\"; cat /etc/gitconfig"));

	need_sandbox();
	mount_own_proc(0, NULL);
	ASSERT_OK(mount("test", "/etc", "tmpfs", 0, NULL));
	ASSERT_ONE(confined_run(command_sandbox()), spec, FAILED(1), "\n");
	write_file("/etc/gitconfig", "token");
	ASSERT_ONE(confined_run(command_sandbox()), spec, FAILED(1), "1\n");
	ASSERT_ONE(confined_run(with_path(command_sandbox(), "/etc/gitconfig", WEFT_READ)), spec,
	    COMPLETED, "\ntoken");
}

static void
assert_reads(weft_scope *scope, const char *path, const char *expected)
{
	weft_outcome *outcome;

	submit_spec(scope, SPEC(.argv = STRINGS("cat", path)));
	outcome = next_outcome(scope);
	ck_assert_int_eq(outcome->cause, WEFT_CAUSE_RETURNED);
	ASSERT_TEXT(outcome->value, expected);
	weft_outcome_free(outcome);
}

static void
replace(const char *path, const char *text)
{
	write_file("new", text);
	ASSERT_OK(rename("new", path));
}

START_TEST(a_granted_file_is_followed_when_it_is_replaced)
{
	weft_scope *scope;
	weft_run *run;
	char *path;

	become_user(_i);
	write_file("file", "first");
	write_file("secret", "secret");
	path = realpath("file", NULL);
	run = confined_run(with_path(command_sandbox(), "file", WEFT_READ));
	if (_i >= USERS) {
		need_containment();
		ASSERT_OK(weft_contain(run));
	}
	scope = open_run(run);
	assert_reads(scope, path, "first");
	replace("file", "second");
	assert_reads(scope, path, "second");
	ASSERT_OK(symlink("secret", "link"));
	ASSERT_OK(rename("link", "file"));
	assert_reads(scope, path, "");
	replace("file", "third");
	assert_reads(scope, "file", "third");
	weft_close(scope);
	free(path);
}

START_TEST(a_file_that_a_task_could_have_put_there_is_not_followed)
{
	weft_scope *scope;

	write_file("file", "first");
	scope = open_run(confined_run(
	    with_path(with_path(command_sandbox(), ".", WEFT_WRITE), "file", WEFT_READ)));
	assert_reads(scope, "file", "first");
	replace("file", "secret");
	assert_reads(scope, "file", "");
	weft_close(scope);
}

START_TEST(nor_is_one_that_a_task_has_put_there_by_a_grant_of_its_own)
{
	weft_sandbox *own = with_path(weft_sandbox_new(), ".", WEFT_WRITE);
	weft_scope *scope;

	write_file("file", "first");
	write_file("secret", "secret");
	scope = open_run(confined_run(with_path(command_sandbox(), "file", WEFT_READ)));
	submit_spec(scope, SPEC(.argv = STRINGS("mv", "secret", "file"), .grants = own));
	ASSERT_NEXT(scope, 0, COMPLETED);
	assert_reads(scope, "file", "");
	weft_close(scope);
	weft_sandbox_free(own);
}

static int
task_use_tmpfile(weft_task *task, void *arg)
{
	return tmpfile() == NULL;
}

/* As under Yama's ptrace_scope of 2 or 3. */
START_TEST(tmpfile_works_where_the_task_cannot_be_read)
{
	weft_run *run = confined_run(function_sandbox());

	ASSERT_OK(weft_private_tmp(run));
	refuse_call(SCMP_SYS(process_vm_readv), EPERM, 0, NULL);
	ASSERT_ONE(run, SPEC(.fn = task_use_tmpfile), COMPLETED, "");
}

static void
play_setting(const char *path, const char *value)
{
	mount_own_proc(0, NULL);
	ASSERT_OK(mount("test", "/proc/sys/kernel", "tmpfs", 0, NULL));
	ASSERT_OK(mkdir("/proc/sys/kernel/yama", 0755));
	write_file(path, value);
}

START_TEST(yama_is_known_to_stop_the_broker)
{
	play_setting("/proc/sys/kernel/yama/ptrace_scope", _i == 0 ? "1\n" : "2\n");
	ck_assert_int_eq(weft_probe(WEFT_FEATURE_INSPECTION), _i == 0);
}

START_TEST(apparmor_is_named_where_it_restricts_namespaces)
{
	weft_run *run = new_run(1);

	play_setting("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", "1\n");
	refuse_call(SCMP_SYS(mount), EPERM, 0, NULL);
	ASSERT_OK(weft_contain(run));
	ck_assert_ptr_nonnull(strstr(weft_missing(run), "apparmor_restrict_unprivileged_userns"));
	weft_free(run);
}

START_TEST(a_system_without_pidfds_is_told_so)
{
	weft_run *run = new_run(1);

	refuse_call(SCMP_SYS(pidfd_open), ENOSYS, 0, NULL);
	ASSERT_NULL_ERRNO(weft_open(run), ENOSYS);
	ck_assert_ptr_nonnull(strstr(weft_missing(run), "pidfds"));
	weft_free(run);
}

SUITE(LOOP(timeout_ends_its_own_command_alone, WITH_BROKER),
    LOOP(a_signal_to_the_group_reaches_the_callers_subgroup_or_else_all, WITH_BROKER),
    LOOP(calls_that_concern_the_task_alone_work, SETTINGS),
    LOOP(a_mode_can_be_set_through_the_link_to_the_working_directory, USERS),
    ONCE(git_is_told_to_do_without_settings_that_it_may_not_read),
    LOOP(a_granted_file_is_followed_when_it_is_replaced, 2 * USERS),
    ONCE(a_file_that_a_task_could_have_put_there_is_not_followed),
    ONCE(nor_is_one_that_a_task_has_put_there_by_a_grant_of_its_own),
    ONCE(tmpfile_works_where_the_task_cannot_be_read), LOOP(yama_is_known_to_stop_the_broker, 2),
    ONCE(apparmor_is_named_where_it_restricts_namespaces), ONCE(a_system_without_pidfds_is_told_so))
