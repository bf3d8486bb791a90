/* The /proc, /tmp and /dev/shm of a task that is both confined and contained. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include "sandbox/hogs.h"

static char here[PATH_MAX];

/* The tests' directories are in the real /tmp, and HERE names this one for a script. */
static void
set_up(int round)
{
	need_sandbox();
	become_user(round);
	need_containment();
	if (strncmp(getcwd(here, sizeof(here)), "/tmp/", strlen("/tmp/")) != 0)
		skip("TMPDIR is not in /tmp");
}

static weft_run *
own_run(weft_sandbox *sandbox)
{
	weft_run *run = confined_run(sandbox);

	ASSERT_OK(weft_contain(run));
	return run;
}

#define SCRIPT(script) .argv = STRINGS("sh", "-c", ("exec 2>/dev/null; " script), here)

START_TEST(each_task_starts_with_empty_ones)
{
	weft_account *account;
	weft_run *run;

	set_up(_i);
	ASSERT_OK(chdir("/"));
	run = own_run(command_sandbox());
	for (int i = 0; i < 3; i++)
		add_spec(run,
		    SPEC(SCRIPT(
		        "find /tmp /dev/shm -mindepth 1; stat -c %a /tmp;"
		        "mkdir /tmp/weft-test /dev/shm/weft-test && chmod 0 /tmp/weft-test")));
	add_spec(run, SPEC(SCRIPT("stat -c %a /tmp && chmod 700 /tmp")));
	add_spec(run, SPEC(SCRIPT("stat -c %a /tmp")));
	account = start_run(run);
	ASSERT_RANGE(account, 0, 5, COMPLETED);
	for (size_t i = 0; i < 5; i++)
		ASSERT_TEXT(weft_at(account, i)->value, "1777\n");
	ASSERT_ERRNO(access("/tmp/weft-test", F_OK), ENOENT);
	weft_account_free(account);
}

START_TEST(files_there_have_modes_and_can_be_run)
{
	set_up(_i);
	ASSERT_ONE(own_run(command_sandbox()),
	    SPEC(
	        SCRIPT("cp /bin/true /tmp/a && ln -s /tmp/a /tmp/b && chmod 710 /tmp/b && /tmp/a &&"
	               "cd /tmp && ln a c && touch -d @5 c && stat -c '%a %Y' a")),
	    COMPLETED, "710 5\n");
}

START_TEST(their_size_is_bounded_and_counts_as_memory)
{
	weft_run *run;

	set_up(0);
	ASSERT_ONE(own_run(command_sandbox()),
	    SPEC(SCRIPT("for d in /tmp /dev/shm; do echo $(($(stat -f -c '%b * %S' $d))); done")),
	    COMPLETED, "1073741824\n1073741824\n");
	run = own_run(command_sandbox());
	ASSERT_OK(weft_quota(run, WEFT_RESIDENT_BYTES, 30 * MIB));
	ASSERT_ONE(run, SPEC(SCRIPT("head -c 20M /dev/zero | tee /tmp/a >/dev/shm/a; sleep 100")),
	    OVER(RESIDENT_BYTES), "");
}

START_TEST(proc_shows_the_task_and_nothing_of_the_caller)
{
	set_up(_i);
	ASSERT_ONE(own_run(command_sandbox()),
	    SPEC(SCRIPT("cat /proc/self/comm; grep -c MemTotal /proc/meminfo;"
	                "cat /proc/1/cmdline /proc/1/task/1/cmdline /proc/1/environ /proc/1/maps;"
	                "echo 1 >/proc/self/coredump_filter || cat /proc/self/coredump_filter")),
	    COMPLETED, "cat\n1\n00000000\n");
}

static void
furnish(void)
{
	ASSERT_OK(mkdir("shelf", 0700));
	ASSERT_OK(mkdir("shelf/desk", 0700));
	write_file("shelf/book", "#!/bin/sh\necho book\n");
	ASSERT_OK(chmod("shelf/book", 0700));
	write_file("secret", "secret\n");
	write_file("note", "note\n");
}

static weft_sandbox *
with_furniture(weft_sandbox *sandbox)
{
	with_path(sandbox, "shelf/desk", WEFT_READ | WEFT_WRITE);
	with_path(sandbox, "note", WEFT_READ);
	return with_path(sandbox, "shelf", WEFT_READ);
}

#define TRY_EVERYTHING                                                                             \
	"for d in . \"$0\"; do cat $d/note $d/secret; tail -n 1 $d/shelf/book; $d/shelf/book;"     \
	"for f in new note secret shelf/new shelf/book shelf/desk/new; do"                         \
	"  (echo >>$d/$f) && echo wrote $f; chmod 600 $d/$f && echo changed $f;"                   \
	"done; done; mv \"$0\" /tmp/moved; echo >/tmp/own && test \"$(pwd -P)\" = \"$0\""
#define AS_GRANTED "note\necho book\nwrote shelf/desk/new\nchanged shelf/desk/new\n"

/* By relative and absolute paths, as the run's grants and as the task's own. */
START_TEST(grants_beneath_them_are_visible_and_no_wider)
{
	weft_sandbox *own;

	set_up(_i);
	furnish();
	ASSERT_ONE(own_run(with_furniture(command_sandbox())), SPEC(SCRIPT(TRY_EVERYTHING)),
	    COMPLETED, AS_GRANTED AS_GRANTED);
	ck_assert_str_eq(file_text("shelf/desk/new"), "\n\n");
	own = with_furniture(weft_sandbox_new());
	ASSERT_OK(chdir("/"));
	ASSERT_ONE(own_run(command_sandbox()),
	    SPEC(SCRIPT(TRY_EVERYTHING), .grants = own, .directory = here), COMPLETED,
	    AS_GRANTED AS_GRANTED);
	weft_sandbox_free(own);
}

START_TEST(the_next_task_does_not_see_a_tasks_own_grant)
{
	weft_sandbox *own;
	weft_account *account;
	weft_run *run;

	set_up(_i);
	furnish();
	own = with_path(weft_sandbox_new(), "note", WEFT_READ);
	run = own_run(command_sandbox());
	for (int i = 0; i < 4; i++)
		add_spec(run, SPEC(SCRIPT("cat \"$0/note\""), .grants = i % 2 == 1 ? own : NULL));
	account = start_run(run);
	for (size_t i = 0; i < 4; i++)
		ASSERT_TEXT(weft_at(account, i)->value, i % 2 == 1 ? "note\n" : "");
	weft_account_free(account);
	weft_sandbox_free(own);
}

START_TEST(a_granted_directory_is_one_mount_by_any_path)
{
	set_up(_i);
	ASSERT_ONE(own_run(with_path(command_sandbox(), ".", WEFT_READ | WEFT_WRITE)),
	    SPEC(SCRIPT("echo >a && ln a \"$0/b\"")), COMPLETED, "");
	ASSERT_OK(access("b", F_OK));
}

START_TEST(the_real_one_stays_if_it_is_granted_or_a_grant_would_grow)
{
	set_up(_i);
	furnish();
	ASSERT_ONE(own_run(with_path(command_sandbox(), "/tmp", WEFT_READ)),
	    SPEC(SCRIPT("cat \"$0/secret\"; echo >/dev/shm/own")), COMPLETED, "secret\n");
	ASSERT_ONE(own_run(with_path(command_sandbox(), "note", WEFT_WRITE)),
	    SPEC(SCRIPT("echo more >>\"$0/note\" && ! cat \"$0/note\"")), COMPLETED, "");
}

START_TEST(a_grant_that_is_named_through_a_link_is_not_lost)
{
	char link[PATH_MAX + 8];

	set_up(0);
	furnish();
	ASSERT_OK(symlink("shelf", "link"));
	snprintf(link, sizeof(link), "%s/link", here);
	ASSERT_ONE(
	    own_run(with_path(command_sandbox(), _i == 0 ? link : "link", WEFT_READ | WEFT_WRITE)),
	    SPEC(SCRIPT("echo kept >\"$0/link/new\"")), COMPLETED, "");
	ck_assert_str_eq(file_text("shelf/new"), "kept\n");
}

START_TEST(a_directory_that_was_replaced_does_not_pass_for_empty)
{
	weft_scope *scope;

	set_up(_i);
	furnish();
	scope = open_run(own_run(with_path(command_sandbox(), "shelf", WEFT_READ)));
	submit_spec(scope, SPEC(SCRIPT("ls \"$0/shelf\"")));
	ASSERT_NEXT(scope, 0, COMPLETED);
	ASSERT_OK(rename("shelf", "old"));
	ASSERT_OK(mkdir("shelf", 0700));
	submit_spec(scope, SPEC(SCRIPT("ls \"$0/shelf\" || exit 1")));
	ASSERT_NEXT(scope, 1, FAILED(1));
	weft_close(scope);
}

START_TEST(a_private_directory_is_still_on_the_disk_and_is_removed)
{
	weft_account *account;
	weft_run *run;

	set_up(_i);
	ASSERT_OK(mkdir("tmp", 0700));
	ASSERT_OK(setenv("TMPDIR", "tmp", 1));
	run = own_run(command_sandbox());
	ASSERT_OK(weft_private_tmp(run));
	for (int i = 0; i < 3; i++)
		add_spec(run,
		    SPEC(SCRIPT(
		        "ls -A \"$TMPDIR\"; echo >\"$TMPDIR/a\" && chmod 600 \"$TMPDIR/a\" &&"
		        "test $(stat -c %d \"$TMPDIR\") = $(stat -c %d .)")));
	account = start_run(run);
	ASSERT_RANGE(account, 0, 3, COMPLETED);
	ASSERT_TEXT(weft_at(account, 2)->value, "");
	ASSERT_OK(rmdir("tmp"));
	weft_account_free(account);
}

/* As under systemd, where a mount spreads to the namespace that it was copied from. */
START_TEST(the_callers_are_left_alone)
{
	set_up(0);
	mount_own_proc(0, NULL);
	ASSERT_OK(mount(NULL, "/", NULL, MS_REC | MS_SHARED, NULL));
	furnish();
	ASSERT_ONE(own_run(with_furniture(command_sandbox())), SPEC(SCRIPT("true")), COMPLETED, "");
	ASSERT_OK(chdir(here));
	write_file("secret", "still there");
}

START_TEST(a_new_proc_keeps_times_as_the_old_one_does)
{
	const unsigned long flags[] = { MS_NOATIME, MS_STRICTATIME, MS_NODIRATIME };
	int status;

	mount_own_proc(0, NULL);
	if (fork() == 0) {
		become_ordinary_user();
		_exit(weft_probe(WEFT_FEATURE_CONTAINMENT));
	}
	if (wait(&status) == -1 || status == 0)
		skip("an ordinary user cannot make PID namespaces");
	mount_own_proc(flags[_i], NULL);
	become_ordinary_user();
	ck_assert_int_eq(weft_probe(WEFT_FEATURE_CONTAINMENT), 1);
}

SUITE(LOOP(each_task_starts_with_empty_ones, USERS),
    LOOP(files_there_have_modes_and_can_be_run, USERS),
    ONCE(their_size_is_bounded_and_counts_as_memory),
    LOOP(proc_shows_the_task_and_nothing_of_the_caller, USERS),
    LOOP(grants_beneath_them_are_visible_and_no_wider, USERS),
    LOOP(the_next_task_does_not_see_a_tasks_own_grant, USERS),
    LOOP(a_granted_directory_is_one_mount_by_any_path, USERS),
    LOOP(the_real_one_stays_if_it_is_granted_or_a_grant_would_grow, USERS),
    LOOP(a_private_directory_is_still_on_the_disk_and_is_removed, USERS),
    LOOP(a_grant_that_is_named_through_a_link_is_not_lost, 2),
    LOOP(a_directory_that_was_replaced_does_not_pass_for_empty, USERS),
    ONCE(the_callers_are_left_alone), LOOP(a_new_proc_keeps_times_as_the_old_one_does, 3))
