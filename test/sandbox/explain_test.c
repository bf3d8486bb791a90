/* What a run is told of its tasks' refusals. */
#include <fcntl.h>
#include <limits.h>
#include <netinet/in.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "sandbox/fixture.h"

static char here[PATH_MAX], heard[1 << 16];
static size_t events;

/* A line for each: the task, a letter for the kind, the access, and the path from here. */
static void
note(void *context, const weft_event *event)
{
	const char *text = event->piece.data;
	size_t skip = event->piece.size >= strlen(here) && memcmp(text, here, strlen(here)) == 0 ?
	    strlen(here) :
	    0;

	ck_assert_int_eq(event->type, WEFT_EVENT_REFUSED);
	events++;
	snprintf(heard + strlen(heard), sizeof(heard) - strlen(heard), "%zu %c%u %.*s\n",
	    event->index, " fnpc"[event->refusal], event -> access, (int)(event->piece.size - skip),
	    text + skip);
}

static weft_run *
explaining(weft_sandbox *sandbox)
{
	weft_run *run;

	ck_assert_ptr_nonnull(getcwd(here, sizeof(here)));
	ASSERT_OK(mkdir("desk", 0700));
	ASSERT_OK(mkdir("shelf", 0700));
	ASSERT_OK(mkdir("safe", 0700));
	write_file("shelf/book", "");
	write_file("safe/secret", "");
	with_path(
	    with_path(sandbox, "desk", WEFT_READ | WEFT_WRITE | WEFT_EXECUTE), "shelf", WEFT_READ);
	run = confined_run(sandbox);
	ASSERT_OK(weft_watch(run, note, NULL));
	ASSERT_OK(weft_explain(run));
	return run;
}

static int
task_try_paths(weft_task *task, void *arg)
{
	EXPECT(open("shelf/book", O_RDONLY) != -1 && creat("desk/new", 0600) != -1);
	EXPECT(open("safe/missing", O_RDONLY) == -1 && open("safe", O_PATH) != -1);
	EXPECT(mkdir("safe", 0700) == -1 && unlink("safe/missing") == -1);
	EXPECT(symlink("../safe/secret", "desk/link") == 0 && open("desk/link", O_RDONLY) == -1);
	EXPECT(open("safe/secret", O_RDONLY) == -1 && errno == EACCES);
	EXPECT(open("shelf/book", O_RDWR) == -1 && mkdir("safe/new/", 0700) == -1);
	EXPECT(rename("desk/new", "shelf/new") == -1 && chmod("safe/secret", 0600) == -1);
	EXPECT(renameat2(AT_FDCWD, "desk/new", AT_FDCWD, "desk/", RENAME_NOREPLACE) == -1);
	EXPECT(link("desk/new", "desk") == -1 && errno == EEXIST);
	EXPECT(open("/proc/self/cmdline", O_WRONLY) == -1);
	return unlink("desk/link");
}

#define PATHS(task)                                                                                \
	task " f1 /safe/secret\n" task " f2 /shelf/book\n" task " f2 /safe\n" task                 \
	     " f2 /shelf\n" task " f2 /safe/secret\n" task " f2 /proc\n"

START_TEST(each_path_comes_once_for_each_task)
{
	weft_account *account;
	weft_run *run;

	enter_setting(_i);
	add_tasks(run = explaining(function_sandbox()), task_try_paths, 2);
	ASSERT_RANGE(account = start_run(run), 0, 2, COMPLETED);
	ck_assert_str_eq(heard, _i < WITH_BROKER ? PATHS("0") PATHS("1") : "");
	weft_account_free(account);
}

static int
task_try_calls(weft_task *task, void *arg)
{
	const struct sockaddr_in address = { AF_INET, htons(9), { htonl(INADDR_LOOPBACK) } };

	EXPECT(socket(AF_INET, SOCK_STREAM, 0) == -1 && errno == EPERM);
	EXPECT(connect(-1, (const void *)&address, sizeof(address)) == -1 && errno == EPERM);
	EXPECT(socket(AF_UNIX, SOCK_STREAM, 0) == -1 && fork() == -1 && errno == EPERM);
	EXPECT(open("desk/new", O_WRONLY | O_CREAT, 04700) == -1 && errno == EPERM);
	EXPECT(syscall(SYS_inotify_init1, 0) == -1 && errno == ENOSYS);
	return 0;
}

START_TEST(a_call_comes_with_what_would_allow_it)
{
	enter_setting(_i);
	ASSERT_ONE(explaining(function_sandbox()), SPEC(.fn = task_try_calls), COMPLETED, "");
	ck_assert_str_eq(heard,
	    "0 n0 socket\n0 n0 127.0.0.1:9\n0 c0 socket(AF_UNIX)\n0 p0 clone\n0 c0 openat\n");
}

START_TEST(a_scripts_interpreter_is_named)
{
	weft_run *run = explaining(command_sandbox());

	write_file("desk/script", "#!safe/secret\n");
	ASSERT_OK(chmod("desk/script", 0700));
	ASSERT_OK(chmod("safe/secret", 0700));
	ASSERT_ONE(run, SPEC(.argv = STRINGS("desk/script")), NOT_SET_UP(EACCES), "");
	ck_assert_str_eq(heard, "0 f4 /safe/secret\n");
}

static int
task_try_many(weft_task *task, void *arg)
{
	char path[32];

	for (int i = 0; i < 2 * WEFT_MAX_REFUSALS; i++) {
		sprintf(path, "safe/%d", i);
		EXPECT(open(path, O_RDONLY) == -1 && errno == EACCES);
	}
	return 0;
}

START_TEST(their_number_is_bounded)
{
	weft_run *run = explaining(function_sandbox());
	char path[32];

	for (int i = 0; i < 2 * WEFT_MAX_REFUSALS; i++) {
		sprintf(path, "safe/%d", i);
		write_file(path, "");
	}
	ASSERT_ONE(run, SPEC(.fn = task_try_many), COMPLETED, "");
	ck_assert_uint_eq(events, WEFT_MAX_REFUSALS);
}

static int
task_attack(weft_task *task, void *arg)
{
	if (arg != NULL)
		signal(SIGSYS, SIG_IGN);
	return (int)syscall(SYS_chroot, "missing");
}

START_TEST(death_by_the_filter_names_the_call)
{
	bool has_broker = _i / 2 < WITH_BROKER;
	weft_outcome *outcome;
	char text[80];

	enter_setting(_i / 2);
	outcome = run_one(
	    confined_run(function_sandbox()), SPEC(.fn = task_attack, .arg = _i % 2 ? text : NULL));
	ASSERT_ENDING(outcome, STOPPED);
	ck_assert_int_eq(outcome->system_call, has_broker ? SYS_chroot : -1);
	weft_describe(outcome, text, sizeof(text));
	ck_assert_str_eq(text,
	    has_broker ? "crashed: stopped by the sandbox for calling chroot" :
	                 "crashed: stopped by the sandbox");
	weft_outcome_free(outcome);
}

static int
task_attack_in_child(weft_task *task, void *arg)
{
	int status;

	if (fork() == 0)
		_exit(task_attack(task, NULL));
	EXPECT(wait(&status) != -1 && WIFSIGNALED(status) && WTERMSIG(status) == SIGSYS);
	return 0;
}

START_TEST(a_childs_death_is_for_its_parent_to_judge)
{
	ASSERT_ONE(explaining(allowing(function_sandbox(), WEFT_PROCESSES)),
	    SPEC(.fn = task_attack_in_child), COMPLETED, "");
	ck_assert_str_eq(heard, "0 c0 chroot\n");
}

SUITE(LOOP(each_path_comes_once_for_each_task, SETTINGS),
    LOOP(a_call_comes_with_what_would_allow_it, WITH_BROKER), ONCE(a_scripts_interpreter_is_named),
    ONCE(their_number_is_bounded), LOOP(death_by_the_filter_names_the_call, 2 * SETTINGS),
    ONCE(a_childs_death_is_for_its_parent_to_judge))
