/* Describing a sandbox, and what a run does with one that it cannot have. */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/kernel.h"
#include "sandbox/fixture.h"

static int
task_read(weft_task *task, void *arg)
{
	return errno_of(open(weft_input(task).data, O_RDONLY));
}

static int
task_append(weft_task *task, void *arg)
{
	return errno_of(open(weft_input(task).data, O_WRONLY | O_APPEND));
}

#define READING(path) SPEC(.fn = task_read, .input = TEXT(path))
#define APPENDING(path) SPEC(.fn = task_append, .input = TEXT(path))

static weft_run *
run_with_path(const char *path, unsigned access)
{
	return confined_run(with_path(function_sandbox(), path, access));
}

static void
assert_refused(weft_run *run, int error)
{
	ASSERT_NULL_ERRNO(weft_start(run), error);
	ASSERT_NULL_ERRNO(weft_open(run), error);
	weft_free(run);
}

START_TEST(bad_arguments_are_refused)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = new_run(1);

	ASSERT_ERRNO(weft_allow_path(NULL, "/", WEFT_READ), EINVAL);
	ASSERT_ERRNO(weft_allow_path(sandbox, NULL, WEFT_READ), EINVAL);
	ASSERT_ERRNO(weft_allow_path(sandbox, "/", 0), EINVAL);
	ASSERT_ERRNO(weft_allow_path(sandbox, "/", 8), EINVAL);
	ASSERT_ERRNO(weft_allow_system(NULL), EINVAL);
	ASSERT_ERRNO(weft_allow(NULL, WEFT_NETWORK), EINVAL);
	ASSERT_ERRNO(weft_allow(sandbox, 99), EINVAL);
	ASSERT_ERRNO(weft_confine(NULL, sandbox), EINVAL);
	ASSERT_ERRNO(weft_contain(NULL), EINVAL);
	ck_assert_int_eq(weft_probe(99), 0);
	ck_assert_ptr_null(weft_missing(NULL));
	ck_assert_ptr_null(weft_missing(run));
	ASSERT_ERRNO(weft_confine(run, NULL), EINVAL);
	assert_refused(run, EINVAL);
	weft_sandbox_free(sandbox);
	weft_sandbox_free(NULL);
}

START_TEST(failed_call_on_a_sandbox_stops_the_run)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = new_run(1);

	ASSERT_ERRNO(weft_allow_path(sandbox, "absent", WEFT_READ), ENOENT);
	ASSERT_ERRNO(weft_confine(run, sandbox), ENOENT);
	assert_refused(run, ENOENT);
	weft_sandbox_free(sandbox);
}

START_TEST(reuse_is_refused)
{
	weft_run *run = confined_run(function_sandbox());

	weft_reuse(run, 2);
	assert_refused(run, EINVAL);
}

START_TEST(function_needs_a_spawner_or_the_callers_memory)
{
	weft_run *run = confined_run(command_sandbox());
	weft_scope *scope = weft_open(run);

	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = task_nothing)), EPERM);
	submit_spec(scope, SPEC(.argv = STRINGS("true")));
	ASSERT_NEXT(scope, 0, COMPLETED);
	weft_close(scope);
	weft_add(run, task_nothing, NULL);
	assert_refused(run, EPERM);
}

START_TEST(each_access_gives_itself_alone)
{
	enter_setting(_i);
	write_file("file", "");
	write_file("other", "");
	ASSERT_ONE(run_with_path("file", WEFT_READ), READING("file"), COMPLETED, "");
	ASSERT_ONE(run_with_path("file", WEFT_READ), READING("other"), FAILED(EACCES), "");
	ASSERT_ONE(run_with_path("file", WEFT_READ), APPENDING("file"), FAILED(EACCES), "");
	ASSERT_ONE(run_with_path("file", WEFT_WRITE), APPENDING("file"), COMPLETED, "");
	ASSERT_ONE(run_with_path("file", WEFT_WRITE), READING("file"), FAILED(EACCES), "");
}

START_TEST(program_runs_only_where_allowed)
{
	write_file("script", "#!/bin/sh\necho ran\n");
	ASSERT_OK(chmod("script", 0700));
	ASSERT_ONE(confined_run(with_path(command_sandbox(), ".", WEFT_READ)),
	    SPEC(.argv = STRINGS("./script")), NOT_SET_UP(EACCES), "");
	ASSERT_ONE(confined_run(with_path(command_sandbox(), ".", WEFT_EXECUTE)),
	    SPEC(.argv = STRINGS("./script")), COMPLETED, "ran\n");
}

START_TEST(first_landlock_is_enough)
{
	highest_landlock_abi = 1;
	write_file("file", "");
	ASSERT_ONE(run_with_path(".", WEFT_WRITE), APPENDING("file"), COMPLETED, "");
	ASSERT_ONE(run_with_path(".", WEFT_WRITE), READING("file"), FAILED(EACCES), "");
}

START_TEST(name_service_files_come_with_the_network)
{
	const weft_spec *spec = SPEC(.argv = SH("exec </etc/hosts"));

	if (access("/etc/hosts", R_OK) == -1)
		skip("there is no /etc/hosts");
	ASSERT_ONE(confined_run(allowing(command_sandbox(), WEFT_NETWORK)), spec, COMPLETED, "");

	weft_outcome *outcome = run_one(confined_run(command_sandbox()), spec);

	ck_assert_int_eq(outcome->kind, WEFT_FAILED);
	weft_outcome_free(outcome);
}

START_TEST(run_takes_a_copy)
{
	weft_sandbox *sandbox = function_sandbox();
	weft_run *run = new_run(1);

	ASSERT_OK(weft_confine(run, sandbox));
	weft_sandbox_free(with_path(sandbox, ".", WEFT_READ));
	ASSERT_ONE(run, READING("."), FAILED(EACCES), "");
}

START_TEST(path_is_resolved_when_and_where_it_is_given)
{
	weft_spawner *spawner = weft_spawner_new();
	weft_run *run;

	ASSERT_OK(mkdir("directory", 0700));
	ASSERT_OK(symlink("directory", "link"));
	run = run_with_path("link", WEFT_READ);
	ASSERT_OK(unlink("link"));
	ASSERT_OK(chdir("directory"));
	weft_spawn_from(run, spawner);
	weft_spawner_free(spawner);
	ASSERT_ONE(run, READING("."), COMPLETED, "");
}

START_TEST(path_swapped_for_a_link_is_refused)
{
	weft_run *run;

	ASSERT_OK(mkdir("directory", 0700));
	run = run_with_path("directory", WEFT_READ);
	ASSERT_OK(rmdir("directory"));
	ASSERT_OK(symlink(".", "directory"));
	weft_add(run, task_nothing, NULL);
	assert_refused(run, ELOOP);
}

START_TEST(paths_cost_no_descriptors)
{
	weft_sandbox *sandbox = function_sandbox();
	size_t before = process_descriptors(getpid());
	char name[16];

	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 64, 64 }));
	for (int i = 0; i < 200; i++) {
		snprintf(name, sizeof(name), "%d", i);
		write_file(name, "");
		with_path(sandbox, name, WEFT_READ);
	}
	ASSERT_ONE(confined_run(sandbox), READING("199"), COMPLETED, "");
	ck_assert_uint_eq(process_descriptors(getpid()), before);
}

static const struct {
	int call;
	weft_feature feature;
	const char *name;
} features[] = {
	{ SCMP_SYS(seccomp), WEFT_FEATURE_SECCOMP, "seccomp" },
	{ SYS_landlock_create_ruleset, WEFT_FEATURE_LANDLOCK, "Landlock" },
};

START_TEST(missing_feature_is_named)
{
	weft_run *run = confined_run(function_sandbox());

	ck_assert_ptr_null(weft_missing(run));
	refuse_call(features[_i].call, ENOSYS, 0, NULL);
	ck_assert_int_eq(weft_probe(features[_i].feature), 0);
	ck_assert_ptr_nonnull(strstr(weft_missing(run), features[_i].name));
	weft_add(run, task_nothing, NULL);
	assert_refused(run, ENOTSUP);
}

#define IS(argument, value)                                                                        \
	{                                                                                          \
		argument, SCMP_CMP_EQ, value, 0                                                    \
	}
#define IS_GIVEN(argument)                                                                         \
	{                                                                                          \
		argument, SCMP_CMP_NE, 0, 0                                                        \
	}

/* The first few are taken before the run starts, and the rest in a keeper or worker. */
enum { EARLY_STEPS = 4 };

static const struct step {
	int call; /* 0 for the latch, which a filter cannot tell from the allow-list */
	unsigned count;
	struct scmp_arg_cmp tests[2];
} steps[] = {
	{ SYS_landlock_create_ruleset, 1, { IS_GIVEN(0) } },
	{ SCMP_SYS(openat2) },
	{ SYS_landlock_add_rule },
	{ SCMP_SYS(memfd_create) },
	{ SCMP_SYS(mmap), 2, { IS(2, PROT_NONE), IS(3, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED) } },
	{ SCMP_SYS(prctl), 1, { IS(0, PR_SET_DUMPABLE) } },
	{ SCMP_SYS(prlimit64), 2, { IS(1, RLIMIT_CORE), IS_GIVEN(2) } },
	{ SCMP_SYS(prctl), 1, { IS(0, PR_SET_NO_NEW_PRIVS) } },
	{ SCMP_SYS(seccomp), 1, { IS_GIVEN(2) } },
	{ SCMP_SYS(prlimit64), 2, { IS(1, RLIMIT_AS), IS_GIVEN(2) } },
	{ SCMP_SYS(prlimit64), 2, { IS(1, RLIMIT_FSIZE), IS_GIVEN(2) } },
	{ SCMP_SYS(prlimit64), 2, { IS(1, RLIMIT_NOFILE), IS_GIVEN(2) } },
	{ SYS_landlock_restrict_self },
	{ 0 },
};

/* As systemd's DynamicUser and RestrictSUIDSGID arrange. */
START_TEST(the_sandbox_works_without_openat2)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);
	weft_sandbox *sandbox = with_path(function_sandbox(), ".", WEFT_READ | WEFT_WRITE);

	ASSERT_OK(weft_allow_system(sandbox));
	ASSERT_OK(weft_allow(sandbox, WEFT_PROCESSES));
	ck_assert_int_eq(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(openat2), 0), 0);
	ck_assert_int_eq(seccomp_load(filter), 0);
	seccomp_release(filter);
	ASSERT_ONE(confined_run(sandbox),
	    SPEC(.argv = SH("mkdir d && : >d/f && chmod 604 d/../d/f && ln -s /proc/self/cwd m && "
	                    "touch -h m && ! chmod 600 m/d/f && stat -c %a d/f")),
	    COMPLETED, "604\n");
}

static int
task_leave_mark(weft_task *task, void *arg)
{
	return errno_of(mkdir("function", 0700));
}

static weft_run *
marking_run(void)
{
	weft_sandbox *sandbox = with_path(function_sandbox(), ".", WEFT_WRITE);
	weft_run *run;

	ASSERT_OK(weft_allow_system(sandbox));
	run = confined_run(sandbox);
	for (weft_resource resource = WEFT_MEMORY_BYTES; resource <= WEFT_OPEN_FILES; resource++)
		weft_quota(run, resource, UINT64_MAX);
	weft_add(run, task_leave_mark, NULL);
	add_spec(run, SPEC(.argv = STRINGS("mkdir", "command")));
	return run;
}

static int
remove_marks(void)
{
	return (rmdir("function") == 0) + (rmdir("command") == 0);
}

START_TEST(code_never_runs_after_a_failed_step)
{
	const struct step *step = &steps[_i / 2];
	weft_account *account;

	if (_i % 2 != 0 || step->call == 0) /* a later kernel needs no latch in each worker */
		highest_landlock_abi = 2;
	weft_account_free(start_run(marking_run()));
	ck_assert_int_eq(remove_marks(), 2);
	if (!(latch_fails = step->call == 0))
		refuse_call(step->call, EIO, step->count, step->tests);
	if (step - steps < EARLY_STEPS) {
		assert_refused(marking_run(), EIO);
	} else {
		account = start_run(marking_run());
		ASSERT_RANGE(account, 0, 2, NOT_SET_UP(EIO));
		weft_account_free(account);
	}
	ck_assert_int_eq(remove_marks(), 0);
}

START_TEST(code_never_runs_without_the_shared_latch)
{
	weft_account *account;

	refuse_call(SCMP_SYS(seccomp), EIO, 1, &WITH_LISTENER);
	account = start_run(marking_run());
	ASSERT_RANGE(account, 0, 2, NOT_SET_UP(EIO));
	ck_assert_int_eq(remove_marks(), 0);
	weft_account_free(account);
}

static void *
idle(void *arg)
{
	hang();
}

static void
start_thread(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, idle, NULL);
}

START_TEST(fork_handler_that_starts_a_thread_is_refused)
{
	weft_run *run = confined_run(function_sandbox());

	pthread_atfork(NULL, NULL, start_thread);
	weft_add(run, task_nothing, NULL);
	assert_refused(run, EBUSY);
}

SUITE(ONCE(bad_arguments_are_refused), ONCE(the_sandbox_works_without_openat2),
    ONCE(failed_call_on_a_sandbox_stops_the_run), ONCE(reuse_is_refused),
    ONCE(function_needs_a_spawner_or_the_callers_memory),
    LOOP(each_access_gives_itself_alone, SETTINGS), ONCE(program_runs_only_where_allowed),
    ONCE(first_landlock_is_enough), ONCE(name_service_files_come_with_the_network),
    ONCE(run_takes_a_copy), ONCE(path_is_resolved_when_and_where_it_is_given),
    ONCE(path_swapped_for_a_link_is_refused), ONCE(paths_cost_no_descriptors),
    LOOP(missing_feature_is_named, COUNT(features)),
    LOOP(code_never_runs_after_a_failed_step, 2 * COUNT(steps)),
    ONCE(code_never_runs_without_the_shared_latch),
    ONCE(fork_handler_that_starts_a_thread_is_refused))
