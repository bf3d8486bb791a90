/* Paths that are allowed to one task alone. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "sandbox/fixture.h"

static weft_sandbox *made[8];

static const weft_sandbox *
beneath(const char *directory, const char *path, unsigned access)
{
	weft_sandbox **sandbox = made;

	while (*sandbox != NULL)
		sandbox++;
	weft_allow_beneath(*sandbox = weft_sandbox_new(), directory, path, access);
	return *sandbox;
}

static weft_run *
set_up(int round)
{
	enter_setting(round);
	ASSERT_OK(mkdir("a", 0700));
	ASSERT_OK(mkdir("b", 0700));
	ASSERT_OK(mkdir("common", 0700));
	write_file("a/file", "a");
	write_file("b/file", "b");
	write_file("common/file", "c");
	return confined_run(
	    with_path(allowing(command_sandbox(), WEFT_CALLER_MEMORY), "common", WEFT_READ));
}

/* A letter for each file that it can read, and a capital for each whose mode it can change. */
static int
task_survey(weft_task *task, void *arg)
{
	static const char *const paths[] = { "a/file", "b/file", "common/file" };

	for (size_t i = 0; i < COUNT(paths); i++) {
		if (open(paths[i], O_RDONLY) != -1)
			weft_write(task, paths[i], 1);
		if (chmod(paths[i], 0600) == 0)
			weft_write(task, &"ABC"[i], 1);
	}
	return 0;
}

static void
assert_survey(weft_scope *scope, const weft_sandbox *grants, const char *expected)
{
	weft_outcome *outcome;

	submit_spec(scope, SPEC(.fn = task_survey, .grants = grants));
	ASSERT_ENDING(outcome = next_outcome(scope), COMPLETED);
	ASSERT_TEXT(outcome->value, expected);
	weft_outcome_free(outcome);
}

START_TEST(each_task_has_its_own_on_top_of_the_runs)
{
	weft_run *run = set_up(_i / 2);
	weft_spawner *spawner = _i % 2 ? weft_spawner_new() : NULL;
	bool has_broker = _i / 2 < WITH_BROKER;
	weft_scope *scope;

	if (spawner != NULL)
		weft_spawn_from(run, spawner);
	scope = open_run(run);
	assert_survey(scope, NULL, "c");
	assert_survey(scope, beneath(".", "a", WEFT_READ | WEFT_WRITE), has_broker ? "aAc" : "ac");
	assert_survey(scope, NULL, "c");
	assert_survey(scope, beneath(".", "b/file", WEFT_READ), "bc");
	assert_survey(scope, beneath("b", "/./file", WEFT_WRITE), has_broker ? "Bc" : "c");
	weft_close(scope);
	weft_spawner_free(spawner);
}

START_TEST(a_command_has_them_beside_its_other_strings)
{
	weft_run *run = set_up(_i);
	weft_sandbox *grants =
	    with_path(with_path(weft_sandbox_new(), "a/file", WEFT_READ), "b", WEFT_WRITE);

	ASSERT_ONE(run,
	    SPEC(.argv = SH("cat ../a/file >$NAME && chmod 700 $NAME && ! cat file"),
	        .directory = "b", .environment = STRINGS("NAME=copy"), .grants = grants),
	    COMPLETED, "");
	ck_assert_str_eq(file_text("b/copy"), "a");
	weft_sandbox_free(grants);
}

START_TEST(a_reused_worker_passes_them_to_nobody)
{
	weft_run *run = set_up(0);
	weft_sandbox *sandbox = allowing(function_sandbox(), WEFT_SHARED_WORKERS);
	weft_scope *scope;

	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	weft_reuse(run, 100);
	scope = open_run(run);
	assert_survey(scope, NULL, "");
	assert_survey(scope, beneath(".", "a", WEFT_READ | WEFT_WRITE), "aA");
	assert_survey(scope, NULL, "");
	weft_close(scope);
}

static const struct {
	const char *path;
	int error;
	const char *why;
} bad_paths[] = {
	{ "missing\033", ENOENT, "/a/missing? does not exist" },
	{ "link", ELOOP, "/a/link goes through a symbolic link" },
	{ "link/file", ELOOP, "/a/link/file goes through a symbolic link" },
	{ "file/more", ENOTDIR, "cannot be opened" },
	{ "../b", EINVAL, "" },
	{ "x/..", EINVAL, "" },
	{ "", EINVAL, "" },
	{ "/./", EINVAL, "" },
};

START_TEST(a_bad_path_fails_that_task_alone)
{
	weft_run *run = set_up(0);
	const weft_sandbox *grants = beneath("a", bad_paths[_i].path, WEFT_READ);
	weft_account *account;
	char text[512];

	ASSERT_OK(symlink("../b", "a/link"));
	add_spec(run, SPEC(.fn = task_survey, .grants = grants));
	add_spec(run, SPEC(.argv = STRINGS("true"), .grants = grants));
	add_spec(run, SPEC(.fn = task_survey));
	account = start_run(run);
	ASSERT_RANGE(account, 0, 2, NOT_SET_UP(bad_paths[_i].error));
	weft_describe(weft_at(account, 1), text, sizeof(text));
	ck_assert_msg(strstr(text, bad_paths[_i].why) != NULL, "%s", text);
	ASSERT_TEXT(weft_at(account, 2)->value, "c");
	weft_account_free(account);
}

START_TEST(a_path_that_has_become_a_link_is_not_followed)
{
	weft_run *run = set_up(_i);
	weft_sandbox *grants = with_path(weft_sandbox_new(), "a", WEFT_READ);

	ASSERT_OK(rename("a", "was"));
	ASSERT_OK(symlink("b", "a"));
	ASSERT_ONE(run, SPEC(.fn = task_survey, .grants = grants), NOT_SET_UP(ELOOP), "");
	weft_sandbox_free(grants);
}

START_TEST(a_path_of_the_runs_does_not_pass_to_another_file)
{
	weft_scope *scope = open_run(set_up(_i));

	ASSERT_OK(rename("common", "was"));
	ASSERT_OK(rename("b", "common"));
	assert_survey(scope, beneath(".", "a", WEFT_READ), "a");
	weft_close(scope);
}

START_TEST(they_need_a_confined_run_and_hold_only_paths)
{
	weft_sandbox *grants = with_path(weft_sandbox_new(), ".", WEFT_READ);
	weft_run *run = new_run(1);

	ASSERT_ONE(new_run(1), SPEC(.fn = task_survey, .grants = grants), NOT_SET_UP(EINVAL), "");
	ASSERT_ERRNO(
	    weft_add_spec(run, SPEC(.fn = task_survey, .grants = allowing(grants, WEFT_NETWORK))),
	    EINVAL);
	weft_sandbox_free(grants);
	weft_free(run);
}

SUITE(LOOP(each_task_has_its_own_on_top_of_the_runs, 2 * SETTINGS),
    LOOP(a_command_has_them_beside_its_other_strings, USERS),
    ONCE(a_reused_worker_passes_them_to_nobody),
    LOOP(a_bad_path_fails_that_task_alone, COUNT(bad_paths)),
    LOOP(a_path_that_has_become_a_link_is_not_followed, USERS),
    LOOP(a_path_of_the_runs_does_not_pass_to_another_file, USERS),
    ONCE(they_need_a_confined_run_and_hold_only_paths))
