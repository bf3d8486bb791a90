/* The private temporary directory. */
#include <dirent.h>
#include <fcntl.h>
#include <glob.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "proto/broker_message.h"
#include "sandbox/fixture.h"

enum { DEPTH = 3000 };

static const char *
tmpdir(void)
{
	const char *path = getenv("TMPDIR");

	return path != NULL ? path : "";
}

static void
set_up(int round)
{
	enter_setting(round);
	ASSERT_OK(mkdir("tmp", 0700));
	ASSERT_OK(mkdir("precious", 0700));
	write_file("precious/file", "kept");
	ASSERT_OK(setenv("TMPDIR", "tmp", 1));
}

static weft_run *
with_tmp(weft_run *run)
{
	ASSERT_OK(weft_private_tmp(run));
	return run;
}

static weft_sandbox *
any_task(void)
{
	return allowing(command_sandbox(), WEFT_CALLER_MEMORY);
}

static void
assert_nothing_left(void)
{
	EVENTUALLY(rmdir("tmp") == 0);
	ck_assert_str_eq(file_text("precious/file"), "kept");
}

START_TEST(each_task_has_a_fresh_one)
{
	const weft_spec *spec =
	    SPEC(.argv = SH("ls -A $TMPDIR && echo >$TMPDIR/x && printf $TMPDIR"),
	        .environment = STRINGS("TMPDIR=/nowhere"), .directory = "/");
	weft_spawner *spawner = NULL;
	weft_account *account;
	weft_run *run;

	set_up(_i % USERS);
	run = with_tmp(_i / USERS == 0 ? new_run(1) : confined_run(any_task()));
	if (_i / USERS == 2)
		weft_spawn_from(run, spawner = weft_spawner_new());
	if (_i / USERS == 3) {
		need_containment();
		weft_contain(run);
	}
	add_spec(run, spec);
	add_spec(run, spec);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 2, COMPLETED);
	ck_assert_str_ne(weft_at(account, 0)->value.data, weft_at(account, 1)->value.data);
	ck_assert_int_eq(*(const char *)weft_at(account, 1)->value.data, '/');
	ASSERT_OK(rmdir("tmp"));
	weft_account_free(account);
	weft_spawner_free(spawner);
}

static int
task_show_tmp(weft_task *task, void *arg)
{
	struct stat status;

	EXPECT(stat(tmpdir(), &status) == 0 && (status.st_mode & ALLPERMS) == 0700);
	EXPECT(status.st_mtime != 1 && weft_printf(task, "%s", tmpdir()) == 0);
	if (weft_index(task) == 1)
		EXPECT(chmod(tmpdir(), 0750) == 0);
	if (weft_index(task) == 2)
		EXPECT(utimensat(
		           AT_FDCWD, tmpdir(), (struct timespec[2]){ { 1, 0 }, { 1, 0 } }, 0) == 0);
	return 0;
}

START_TEST(an_empty_one_carries_nothing_to_the_next_task)
{
	weft_scope *scope;

	set_up(_i);
	scope = open_run(with_tmp(confined_run(function_sandbox())));
	for (int i = 0; i < 4; i++) {
		weft_outcome *outcome;

		submit_spec(scope, SPEC(.fn = task_show_tmp));
		ASSERT_ENDING(outcome = next_outcome(scope), COMPLETED);
		ASSERT_ERRNO(access(outcome->value.data, F_OK), ENOENT);
		weft_outcome_free(outcome);
	}
	weft_close(scope);
	assert_nothing_left();
}

static int
task_pass_on_name(weft_task *task, void *arg)
{
	char byte;

	EXPECT(dprintf(STDOUT_FILENO, "%s", tmpdir()) > 0);
	return read(STDIN_FILENO, &byte, 1) != 1;
}

/* The test plays an accomplice in another slot. */
START_TEST(one_that_another_task_could_have_opened_is_never_passed_on)
{
	weft_sandbox *around = weft_sandbox_new();
	char path[PATH_MAX] = "";
	int ends[2], directory;
	weft_scope *scope;
	struct stat status;

	set_up(0);
	with_path(around, "tmp", WEFT_READ);
	scope = open_run(
	    with_tmp(confined_run(_i == 0 ? with_path(any_task(), ".", WEFT_READ) : any_task())));
	ASSERT_OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	submit_spec(scope,
	    SPEC(.fn = task_pass_on_name, .grants = _i == 0 ? NULL : around,
	        .descriptors = (weft_descriptor[]){ { ends[1], 0 }, { ends[1], 1 } },
	        .descriptor_count = 2));
	ASSERT_OK(read(ends[0], path, sizeof(path) - 1));
	ASSERT_OK(directory = open(path, O_PATH));
	ASSERT_OK(write(ends[0], "", 1));
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_OK(fstat(directory, &status));
	ck_assert_uint_eq(status.st_nlink, 0);
	weft_close(scope);
	weft_sandbox_free(around);
}

static int
task_use_tmpfile(weft_task *task, void *arg)
{
	FILE *file = tmpfile();
	char text[8] = "";

	EXPECT(file != NULL && fputs("text", file) >= 0 && fseek(file, 0, SEEK_SET) == 0);
	EXPECT(fgets(text, sizeof(text), file) != NULL && access(tmpdir(), W_OK) == 0);
	EXPECT(open("precious", O_RDWR | O_TMPFILE | O_EXCL, 0600) == -1 && errno == EACCES);
	return weft_printf(task, "%s", text);
}

START_TEST(tmpfile_works_in_a_function)
{
	weft_account *account;
	weft_run *run;

	set_up(_i);
	add_tasks(run = with_tmp(confined_run(function_sandbox())), task_use_tmpfile, 20);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 20, COMPLETED);
	ASSERT_TEXT(weft_at(account, 19)->value, "text");
	weft_account_free(account);
}

static int
task_make_a_mess(weft_task *task, void *arg)
{
	char precious[PATH_MAX], name[16];

	EXPECT(realpath("precious", precious) != NULL && chdir(tmpdir()) == 0);
	EXPECT(close(creat("../0", 0)) == 0 && mkfifo("fifo", 0) == 0 && mkdir("closed", 0) == 0);
	for (int i = 0; i < DEPTH; i++) {
		sprintf(name, "%d", i % 7);
		EXPECT(
		    symlink(precious, "link") == 0 && mkdir(name, 0300) == 0 && chdir(name) == 0);
		if (i % 100 == 0)
			chmod("..", 0);
	}
	return weft_printf(task, "%s", tmpdir());
}

START_TEST(removal_survives_depth_modes_and_links)
{
	weft_outcome *outcome;
	weft_scope *scope;

	set_up(_i % USERS + (_i / USERS == 2 ? WITH_BROKER : 0));
	scope = open_run(with_tmp(_i < USERS ? new_run(1) : confined_run(function_sandbox())));
	submit_spec(scope, SPEC(.fn = task_make_a_mess));
	ASSERT_ENDING(outcome = next_outcome(scope), COMPLETED);
	if (_i / USERS != 2) /* with no listener, it takes the broker to change the modes */
		ASSERT_ERRNO(access(outcome->value.data, F_OK), ENOENT);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_nothing)), COMPLETED);
	weft_close(scope);
	ASSERT_OK(rmdir("tmp"));
	ck_assert_str_eq(file_text("precious/file"), "kept");
	weft_outcome_free(outcome);
}

static const weft_spec *
holder(void)
{
	static const char *const argv[] = { "sh", "-c",
		"mkdir $TMPDIR/d; echo >$TMPDIR/d/secret; chmod 0 $TMPDIR/d; echo >ready; exec sleep 100",
		NULL };
	static const weft_spec spec = { .argv = argv };

	return &spec;
}

static weft_scope *
open_holder(void)
{
	weft_run *run = with_tmp(confined_run(with_path(any_task(), ".", WEFT_READ | WEFT_WRITE)));
	weft_scope *scope;

	weft_limit(run, 2);
	submit_spec(scope = open_run(run), holder());
	EVENTUALLY(access("ready", F_OK) == 0);
	return scope;
}

static int
task_snoop(weft_task *task, void *arg)
{
	glob_t directories;

	EXPECT(glob("tmp/*", 0, NULL, &directories) == 0 && directories.gl_pathc == 2);
	for (size_t i = 0; i < directories.gl_pathc; i++) {
		EXPECT(chmod(directories.gl_pathv[i], 0700) == -1 && errno == EPERM);
		EXPECT(opendir(directories.gl_pathv[i]) == NULL && errno == EACCES);
		EXPECT(rename(directories.gl_pathv[i], "tmp/moved") == 0 &&
		    chmod("tmp/moved", 0700) == -1);
		EXPECT(rename("tmp/moved", directories.gl_pathv[i]) == 0);
	}
	return 0;
}

START_TEST(no_task_finds_anothers_though_all_around_is_granted)
{
	weft_scope *scope;

	set_up(_i);
	scope = open_holder();
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_snoop)), COMPLETED);
	weft_close(scope);
	assert_nothing_left();
}

/* A directory that was opened before its mode changed can be listed ever after. */
START_TEST(nor_at_the_moment_when_it_is_made)
{
	weft_scope *scope;

	set_up(_i % USERS);
	if (_i >= USERS) /* which new directories inherit */
		ASSERT_OK(chmod("tmp", S_ISGID | 0700));
	refuse_call(SCMP_SYS(fchmod), 0, 1, &SCMP_A1(SCMP_CMP_EQ, UNLISTABLE_MODE));
	scope = open_holder();
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_snoop)), COMPLETED);
	weft_close(scope);
	assert_nothing_left();
}

static int
task_swap_directory(weft_task *task, void *arg)
{
	const char *directory = dirname(strdupa(tmpdir()));

	EXPECT(rename(directory, "tmp/moved") == 0 && symlink("../precious", directory) == 0);
	return 0;
}

START_TEST(a_directory_that_is_swapped_for_a_link_harms_nobody)
{
	weft_scope *scope;

	set_up(_i);
	scope = open_run(with_tmp(confined_run(with_path(any_task(), "tmp", WEFT_WRITE))));
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_swap_directory)), COMPLETED);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.argv = SH("echo >$TMPDIR/x"))), COMPLETED);
	weft_close(scope);
	ASSERT_OK(rmdir("tmp/moved"));
	assert_nothing_left();
}

enum { CALLER = 1, SCOPE = 2, BROKER = 4, KEEPER = 8 };

static const unsigned victims[] = { CALLER, SCOPE, BROKER, KEEPER, CALLER | SCOPE, SCOPE | KEEPER,
	BROKER | KEEPER };

START_TEST(it_goes_whoever_is_killed)
{
	pid_t family[4];

	set_up(1);
	if ((family[0] = fork()) == 0) {
		open_holder();
		hang();
	}
	EVENTUALLY(access("ready", F_OK) == 0);
	for (int i = 1; i < 4; i++)
		family[i] = only_child(family[i - 1]);
	for (int i = 0; i < 4; i++)
		if (victims[_i] >> i & 1)
			kill(family[i], SIGKILL);
	assert_nothing_left();
	kill(family[0], SIGKILL);
	ASSERT_OK(waitpid(family[0], NULL, 0));
}

START_TEST(a_task_does_not_start_without_it)
{
	weft_outcome *outcome;

	ASSERT_OK(setenv("TMPDIR", "missing", 1));
	outcome = run_one(
	    with_tmp(_i == 0 ? new_run(1) : confined_run(any_task())), SPEC(.fn = task_nothing));
	ASSERT_ENDING(outcome, NOT_SET_UP(ENOENT));
	ck_assert_ptr_nonnull(strstr(outcome->diagnostics.data, "TMPDIR"));
	weft_outcome_free(outcome);
}

SUITE(LOOP(an_empty_one_carries_nothing_to_the_next_task, USERS),
    LOOP(one_that_another_task_could_have_opened_is_never_passed_on, 2),
    LOOP(each_task_has_a_fresh_one, 4 * USERS), LOOP(tmpfile_works_in_a_function, WITH_BROKER),
    LOOP(removal_survives_depth_modes_and_links, 3 * USERS),
    LOOP(no_task_finds_anothers_though_all_around_is_granted, USERS),
    LOOP(nor_at_the_moment_when_it_is_made, 2 * USERS),
    LOOP(a_directory_that_is_swapped_for_a_link_harms_nobody, USERS),
    LOOP(it_goes_whoever_is_killed, COUNT(victims)), LOOP(a_task_does_not_start_without_it, 2))
