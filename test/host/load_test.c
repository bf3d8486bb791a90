/* Spawners that begin with an exec.  This program is linked with the shared library. */
#include <pthread.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "engine/fixture.h"

static void
install(const char *name)
{
	unlink("plugin.so");
	ASSERT_OK(symlink(beside_self(name), "plugin.so"));
}

static weft_spawner *
load(const char *name)
{
	weft_outcome *outcome;
	weft_spawner *spawner = weft_spawner_load(beside_self(name), &outcome);

	ck_assert_msg(spawner != NULL, "%s: %s", strerror(errno),
	    outcome != NULL ? (const char *)outcome->diagnostics.data : "");
	ASSERT_ENDING(outcome, COMPLETED);
	weft_outcome_free(outcome);
	return spawner;
}

static weft_fn *
find(weft_spawner *spawner, const char *name)
{
	weft_fn *function = weft_lookup(spawner, name);

	ck_assert_msg(function != NULL, "%s: %s", name, strerror(errno));
	return function;
}

static weft_run *
run_from(weft_spawner *spawner)
{
	weft_run *run = new_run(2);

	if (spawner != NULL)
		ASSERT_OK(weft_spawn_from(run, spawner));
	return run;
}

static void
assert_call(weft_scope *scope, const weft_spec *spec, const char *value)
{
	weft_outcome *outcome = weft_call(scope, spec);

	ck_assert_msg(outcome != NULL, "%s", strerror(errno));
	ASSERT_ENDING(outcome, COMPLETED);
	ASSERT_TEXT(outcome->value, value);
	weft_outcome_free(outcome);
}

static void
repeat_question(void *unused, weft_question *question)
{
	weft_answer(question, TEXT("answer"), -1);
}

START_TEST(a_function_runs_through_every_interface)
{
	size_t descriptors = process_descriptors(getpid());
	weft_spawner *spawner = load("module_1.so");
	weft_fn *version = find(spawner, "version"), *count = find(spawner, "count");
	weft_run *run = run_from(spawner);
	weft_stream *stream = weft_map_ordered(weft_stream_array("ab", 2, 1), version, NULL, run);
	weft_outcome *outcome;
	weft_worker *worker;
	weft_scope *scope;

	ck_assert_int_eq(weft_stream_next(stream, &outcome), 1);
	ASSERT_TEXT(outcome->value, "version 1 of a");
	weft_outcome_free(outcome);
	weft_stream_close(stream);
	ASSERT_ONE(run_from(spawner), SPEC(.fn = version, .input = TEXT("x")), COMPLETED,
	    "version 1 of x");
	ASSERT_ONE(run_from(spawner), SPEC(.argv = SH("printf hello")), COMPLETED, "hello");
	weft_on_ask(run, repeat_question, NULL);
	scope = open_run(run);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = count)), COMPLETED);
	assert_call(scope, SPEC(.fn = count, .arg = &(int){ 7 }, .arg_size = sizeof(int)), "7");
	assert_call(scope, SPEC(.fn = find(spawner, "ask"), .input = TEXT("?")), "answer");
	worker = weft_worker_open(scope);
	for (char number[] = "1"; *number <= '5'; ++*number)
		assert_call(scope, SPEC(.fn = count, .worker = worker), number);
	weft_worker_close(worker);
	weft_close(scope);
	weft_spawner_free(spawner);
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(confined_tasks_can_come_from_it)
{
	weft_spawner *spawner = load("module_1.so");
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = run_from(spawner);

	ASSERT_OK(weft_confine(run, sandbox));
	weft_sandbox_free(sandbox);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	ASSERT_ONE(run, SPEC(.fn = find(spawner, "count")), COMPLETED, "1");
	weft_spawner_free(spawner);
}
END_TEST

static void
assert_refused(weft_spawner *spawner, weft_fn *function)
{
	weft_run *run = run_from(spawner);
	weft_scope *scope = weft_open(run);

	ASSERT_ERRNO(weft_submit(scope, SPEC(.fn = function)), ELIBACC);
	ASSERT_NULL_ERRNO(weft_call(scope, SPEC(.fn = function)), ELIBACC);
	weft_close(scope);
	ASSERT_NULL_ERRNO(
	    weft_map_ordered(weft_stream_array("a", 1, 1), function, NULL, run), ELIBACC);
	ASSERT_NULL_ERRNO(weft_spawner_prepare(spawner, SPEC(.fn = function), NULL), ELIBACC);
	weft_add(run, function, NULL);
	ASSERT_NULL_ERRNO(weft_start(run), ELIBACC);
	weft_free(run);
}

START_TEST(a_function_is_refused_anywhere_else)
{
	weft_spawner *first = load("module_1.so"), *twin = load("module_1.so");
	weft_spawner *forked = weft_spawner_new();
	weft_fn *count = find(first, "count");
	weft_run *run = run_from(first);

	assert_refused(NULL, count);
	assert_refused(forked, count);
	assert_refused(twin, count);
	assert_refused(first, task_index);
	ASSERT_NULL_ERRNO(
	    weft_merge((weft_stream *[]){ weft_stream_array("a", 1, 1) }, 1, run), ELIBACC);
	ASSERT_OK(weft_add(run, count, NULL));
	ASSERT_ERRNO(weft_add(run, find(twin, "count"), NULL), ELIBACC);
	ASSERT_ERRNO(weft_add(run, task_index, NULL), ELIBACC);
	weft_free(run);
	weft_spawner_free(first);
	assert_refused(NULL, count);
	assert_refused(twin, count);
	weft_spawner_free(twin);
	weft_spawner_free(forked);
}
END_TEST

START_TEST(a_prepared_spawner_has_the_functions_of_its_forebears)
{
	weft_spawner *first = load("module_1.so"), *second, *third;
	weft_fn *count = find(first, "count"), *later;
	weft_account *account;
	weft_run *run;

	ck_assert_ptr_nonnull(second = weft_spawner_prepare(first, SPEC(.fn = count), NULL));
	assert_refused(first, later = find(second, "count"));
	weft_spawner_free(first);
	ck_assert_ptr_nonnull(third = weft_spawner_prepare(second, SPEC(.fn = later), NULL));
	weft_spawner_free(second);
	add_tasks(run = run_from(third), count, 1);
	add_tasks(run, later, 1);
	add_tasks(run, count, 1);
	account = start_run(run);
	for (size_t i = 0; i < 3; i++)
		ASSERT_TEXT(weft_at(account, i)->value, "3");
	weft_account_free(account);
	weft_spawner_free(third);
}
END_TEST

START_TEST(a_map_from_it_can_be_merged)
{
	weft_spawner *forked = _i == 0 ? NULL : weft_spawner_new(), *spawner = load("module_1.so");
	weft_run *inner = run_from(spawner), *outer = run_from(forked);
	weft_stream *stream =
	    weft_map_ordered(weft_stream_array("a", 1, 1), find(spawner, "version"), NULL, inner);
	weft_outcome *outcome;

	stream = weft_merge(&stream, 1, outer);
	ck_assert_int_eq(weft_stream_next(stream, &outcome), 1);
	ASSERT_TEXT(outcome->value, "version 1 of a");
	weft_outcome_free(outcome);
	weft_stream_close(stream);
	weft_free(inner);
	weft_free(outer);
	weft_spawner_free(spawner);
	weft_spawner_free(forked);
}
END_TEST

START_TEST(only_the_functions_of_the_module_are_found)
{
	weft_spawner *spawner = load("module_1.so"), *forked = weft_spawner_new();

	ck_assert(find(spawner, "count") == find(spawner, "count"));
	for (const char *const *name = STRINGS("missing", "", "counter", "system", "idle");
	     *name != NULL; name++)
		ASSERT_NULL_ERRNO(weft_lookup(spawner, *name), ENOENT);
	ASSERT_NULL_ERRNO(weft_lookup(spawner, NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_lookup(forked, "count"), EINVAL);
	ASSERT_NULL_ERRNO(weft_lookup(NULL, "count"), EINVAL);
	weft_spawner_free(spawner);
	weft_spawner_free(forked);
}
END_TEST

START_TEST(a_module_that_cannot_be_loaded_says_why)
{
	const struct {
		const char *module, *habit, *message;
		struct ending ending;
	} cases[] = {
		{ "absent.so", "", "absent.so: cannot open shared object file", FAILED(1) },
		{ "./text.so", "", "text.so: file too short", FAILED(1) },
		{ "./plugin.so", "thread", "left threads running", FAILED(1) },
		{ "./plugin.so", "crash", "", CRASHED(SIGNAL, SIGUSR1) },
		{ "./plugin.so", "exit", "", CRASHED(EXITED, 0) },
	};
	size_t descriptors = process_descriptors(getpid());
	weft_outcome *outcome;

	adopt_orphans();
	close(create_file("text.so", "not a library"));
	install("module_1.so");
	setenv("MODULE_HABIT", cases[_i].habit, 1);
	ASSERT_NULL_ERRNO(weft_spawner_load(cases[_i].module, &outcome), ECANCELED);
	ASSERT_ENDING(outcome, cases[_i].ending);
	ck_assert_ptr_nonnull(strstr(outcome->diagnostics.data, cases[_i].message));
	weft_outcome_free(outcome);
	ck_assert_uint_eq(process_descriptors(getpid()), descriptors);
	ASSERT_NO_CHILDREN();
}
END_TEST

START_TEST(a_host_may_ignore_sigchld_and_have_no_standard_streams)
{
	weft_outcome *outcome;
	weft_spawner *spawner;

	signal(SIGCHLD, SIG_IGN);
	setenv("MODULE_HABIT", "talk", 1);
	for (int fd = 0; fd <= STDERR_FILENO; fd++)
		close(fd);
	ck_assert_ptr_nonnull(spawner = weft_spawner_load(beside_self("module_1.so"), &outcome));
	ASSERT_ENDING(outcome, COMPLETED);
	ASSERT_TEXT(outcome->output, "loading\n");
	weft_outcome_free(outcome);
	ASSERT_ONE(run_from(spawner), SPEC(.fn = find(spawner, "count")), COMPLETED, "1");
	weft_spawner_free(spawner);
	setenv("MODULE_HABIT", "thread", 1);
	ASSERT_NULL_ERRNO(weft_spawner_load(beside_self("module_1.so"), &outcome), ECANCELED);
	ck_assert_ptr_nonnull(strstr(outcome->diagnostics.data, "left threads running"));
	weft_outcome_free(outcome);
}
END_TEST

START_TEST(a_crash_report_names_its_functions)
{
	weft_spawner *spawner = load("module_1.so");
	weft_outcome *outcome =
	    run_one(run_from(spawner), SPEC(.fn = find(spawner, "crash_in_module")));
	char report[4096];

	ck_assert_int_eq(outcome->kind, WEFT_CRASHED);
	weft_backtrace(outcome, report, sizeof(report));
	ck_assert_msg(strstr(report, "crash_in_module") != NULL, "%s", report);
	weft_outcome_free(outcome);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(it_holds_none_of_the_hosts_memory)
{
	static char secret[32];
	weft_spawner *spawner;

#ifdef __SANITIZE_ADDRESS__
	skip("the sanitizer's memory is too large to search");
#endif
	snprintf(secret, sizeof(secret), "swordfish%d", 42);
	setenv("SHARED_ON_PURPOSE", "marlin42", 1);
	spawner = load("module_1.so");
	ASSERT_ONE(run_from(spawner),
	    SPEC(.fn = find(spawner, "search"), .input = TEXT("24nilram")), COMPLETED, "found");
	ASSERT_ONE(run_from(spawner),
	    SPEC(.fn = find(spawner, "search"), .input = TEXT("24hsifdrows")), COMPLETED,
	    "not found");
	weft_spawner_free(spawner);
}
END_TEST

static void *
load_and_run(void *unused)
{
	for (int i = 0; i < 5; i++) {
		weft_spawner *spawner = weft_spawner_load(beside_self("module_1.so"), NULL);
		weft_run *run = weft_new();
		weft_outcome *outcome;

		weft_spawn_from(run, spawner);
		weft_add(run, weft_lookup(spawner, "count"), NULL);
		ck_assert_ptr_nonnull(outcome = weft_race(run));
		ASSERT_TEXT(outcome->value, "1");
		weft_outcome_free(outcome);
		weft_free(run);
		weft_spawner_free(spawner);
	}
	return load("module_1.so");
}

START_TEST(any_thread_can_make_one_and_the_host_is_never_forked)
{
	pthread_t threads[4];
	void *spawners[COUNT(threads)];

	pthread_atfork(abort, NULL, NULL);
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_create(&threads[i], NULL, load_and_run, NULL);
	for (size_t i = 0; i < COUNT(threads); i++)
		pthread_join(threads[i], &spawners[i]);
	for (size_t i = 0; i < COUNT(threads); i++) {
		weft_spawner *spawner = spawners[i];

		ASSERT_ONE(run_from(spawner), SPEC(.fn = find(spawner, "count")), COMPLETED, "1");
		weft_spawner_free(spawner);
	}
}
END_TEST

START_TEST(a_new_version_replaces_a_spawner_that_died)
{
	weft_spawner *old, *new;
	pid_t process;

	adopt_orphans();
	install("module_1.so");
	old = weft_spawner_load("./plugin.so", NULL);
	ck_assert_uint_eq(process_children(getpid(), &process, 1), 1);
	install("module_2.so");
	new = weft_spawner_load("./plugin.so", NULL);
	ASSERT_ONE(run_from(old), SPEC(.fn = find(old, "version"), .input = TEXT("x")), COMPLETED,
	    "version 1 of x");
	kill(process, SIGKILL);
	EVENTUALLY(!process_alive(process));
	ASSERT_NULL_ERRNO(weft_lookup(old, "count"), EOWNERDEAD);
	ASSERT_ONE(run_from(new), SPEC(.fn = find(new, "version"), .input = TEXT("x")), COMPLETED,
	    "version 2 of x");
	weft_spawner_free(old);
	weft_spawner_free(new);
	ASSERT_NO_CHILDREN();
}
END_TEST

/* ---- Any program ---- */

static int
print_surroundings(weft_task *task, void *arg)
{
	return weft_printf(task, "%s", getenv("GIVEN"));
}

static weft_fn *
find_own(const char *name)
{
	return strcmp(name, "print") == 0 ? print_surroundings : NULL;
}

static __attribute__((constructor)) void
serve_if_invited(void)
{
	if (weft_serve(find_own) == -1 && errno != ENOTCONN)
		_exit(errno);
}

START_TEST(a_program_can_serve_even_through_a_shell)
{
	const weft_spec spec = {
		.argv = STRINGS(
		    "sh", "-c", "ls; sleep 100 & printf $! >&2; \"$0\"", beside_self("load_test")),
		.environment = STRINGS("GIVEN=given", "PATH=/usr/bin:/bin"),
		.directory = "place",
		.tag = environ,
	};
	weft_outcome *outcome;
	weft_spawner *spawner;

	ASSERT_OK(mkdir("place", 0700));
	close(create_file("place/inside", ""));
	spawner = weft_spawner_exec(&spec, &outcome);
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_ptr_eq(outcome->tag, environ);
	ck_assert_ptr_nonnull(strstr(outcome->output.data, "inside"));
	EVENTUALLY(!process_alive((pid_t)number_in(outcome->diagnostics)));
	ASSERT_ONE(run_from(spawner), SPEC(.fn = find(spawner, "print")), COMPLETED, "given");
	weft_outcome_free(outcome);
	weft_spawner_free(spawner);
}
END_TEST

START_TEST(a_program_that_does_not_serve_gives_only_its_outcome)
{
	const struct {
		weft_spec spec;
		struct ending ending;
	} cases[] = {
		{ { .argv = STRINGS("true") }, CRASHED(EXITED, 0) },
		{ { .argv = SH("exit 3") }, FAILED(3) },
		{ { .argv = STRINGS("./missing") }, NOT_SET_UP(ENOENT) },
		{ { .argv = STRINGS("true"), .directory = "missing" }, NOT_SET_UP(ENOENT) },
		{ { .argv = SH("sleep 100; :"), .timeout_ms = SHORT_MS }, ABANDONED(TIMEOUT) },
		{ { .argv = STRINGS("head", "-c", "100M", "/dev/zero") },
		    CRASHED(QUOTA, WEFT_OUTPUT_BYTES) },
	};
	weft_outcome *outcome;

	adopt_orphans();
	ASSERT_NULL_ERRNO(weft_spawner_exec(&cases[_i].spec, &outcome), ECANCELED);
	ASSERT_ENDING(outcome, cases[_i].ending);
	if (outcome->kind == WEFT_NEVER_STARTED)
		ck_assert_ptr_nonnull(strstr(outcome->diagnostics.data, cases[_i].spec.argv[0]));
	weft_outcome_free(outcome);
	reap_all();
}
END_TEST

START_TEST(a_program_gets_none_of_the_callers_descriptors)
{
	weft_outcome *outcome;

	ASSERT_OK(dup2(create_file("private", ""), 9));
	weft_spawner_exec(SPEC(.argv = STRINGS("test", "-e", "/proc/self/fd/9")), &outcome);
	ASSERT_ENDING(outcome, FAILED(1));
	weft_outcome_free(outcome);
}
END_TEST

START_TEST(what_cannot_be_heeded_is_refused)
{
	const weft_spec specs[] = { { 0 }, { .fn = task_index },
		{ .argv = STRINGS("true"), .input = TEXT("x") },
		{ .argv = STRINGS("true"), .pids = 1 },
		{ .argv = STRINGS("true"), .timeout_ms = -1 } };
	weft_outcome *outcome;

	for (size_t i = 0; i < COUNT(specs); i++) {
		ASSERT_NULL_ERRNO(weft_spawner_exec(&specs[i], &outcome), EINVAL);
		ck_assert_ptr_null(outcome);
	}
	ASSERT_NULL_ERRNO(weft_spawner_load(NULL, NULL), EINVAL);
	ASSERT_NULL_ERRNO(weft_spawner_load("", NULL), EINVAL);
}
END_TEST

START_TEST(serving_takes_an_invitation_of_the_same_release)
{
	const char other_release[40] = "weft spawner\0\0\0\0"
	                               "0.0.1";
	char room[64];
	int ends[2];
	pid_t child;

	ASSERT_OK(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, ends));
	if ((child = fork()) == 0) {
		int writer = fcntl(ends[0], F_DUPFD, 4);

		dup2(ends[1], 3);
		write(writer, "hello", 5);
		if (weft_serve(find_own) != -1 || errno != ENOTCONN ||
		    read(3, room, sizeof(room)) != 5)
			_exit(1);
		write(writer, other_release, sizeof(other_release));
		_exit(weft_serve(find_own) == -1 ? errno : 2);
	}
	ck_assert_int_eq(exit_status(child), EPROTO);
}
END_TEST

static int
wait_for_slow_program(void)
{
	weft_spawner_exec(SPEC(.argv = SH("sleep 100 & echo $! >new; mv new pid; wait")), NULL);
	return 1;
}

static int
hold_spawner(void)
{
	if (weft_spawner_load(beside_self("module_1.so"), NULL) != NULL)
		close(create_file("pid", ""));
	hang();
}

START_TEST(nothing_outlives_the_caller)
{
	pid_t caller;

	adopt_orphans();
	caller = fork_caller(_i == 0 ? wait_for_slow_program : hold_spawner);
	EVENTUALLY(access("pid", F_OK) == 0);
	kill(caller, SIGKILL);
	reap_all();
}
END_TEST

SUITE(ONCE(a_function_runs_through_every_interface), ONCE(confined_tasks_can_come_from_it),
    ONCE(a_function_is_refused_anywhere_else),
    ONCE(a_prepared_spawner_has_the_functions_of_its_forebears),
    LOOP(a_map_from_it_can_be_merged, 2), ONCE(only_the_functions_of_the_module_are_found),
    LOOP(a_module_that_cannot_be_loaded_says_why, 5),
    ONCE(a_host_may_ignore_sigchld_and_have_no_standard_streams),
    ONCE(a_crash_report_names_its_functions), ONCE(it_holds_none_of_the_hosts_memory),
    ONCE(any_thread_can_make_one_and_the_host_is_never_forked),
    ONCE(a_new_version_replaces_a_spawner_that_died),
    ONCE(a_program_can_serve_even_through_a_shell),
    LOOP(a_program_that_does_not_serve_gives_only_its_outcome, 6),
    ONCE(a_program_gets_none_of_the_callers_descriptors), ONCE(what_cannot_be_heeded_is_refused),
    ONCE(serving_takes_an_invitation_of_the_same_release), LOOP(nothing_outlives_the_caller, 2))
