/* Code that means no harm works in the sandbox as it is. */
#include <fcntl.h>
#include <pthread.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#ifdef HAVE_ZLIB
#include <zlib.h>
#endif

#include "sandbox/fixture.h"

enum { THREADS = 4, LARGE = 4 << 20, FUTURE_CALL = 900 };

static void *
use_heap(void *arg)
{
	char *volatile block = calloc(1, LARGE);

	pthread_setname_np(pthread_self(), "helper");
	if (block == NULL)
		return NULL;
	free(block);
	return arg;
}

static int
task_use_threads(weft_task *task, void *arg)
{
	pthread_t threads[THREADS];
	void *result = task;

	for (int i = 0; i < THREADS; i++)
		if (pthread_create(&threads[i], NULL, use_heap, task) != 0)
			return 1;
	for (int i = 0; i < THREADS && result != NULL; i++)
		pthread_join(threads[i], &result);
	return result == NULL;
}

static int
task_use_libc(weft_task *task, void *arg)
{
	time_t now = time(NULL);
	char byte;

	return localtime(&now) == NULL || clock() == -1 || usleep(1) == -1 ||
	    getrandom(&byte, 1, 0) != 1 || sysconf(_SC_NPROCESSORS_ONLN) < 1 || isatty(1) ||
	    getchar() != EOF || syscall(FUTURE_CALL) != -1 || errno != ENOSYS;
}

static int
task_use_files(weft_task *task, void *arg)
{
	int from = memfd_create("from", MFD_ALLOW_SEALING), to = memfd_create("to", 0);

	if (write(from, "text", 4) != 4 || fcntl(from, F_ADD_SEALS, F_SEAL_WRITE) == -1 ||
	    copy_file_range(from, &(off64_t){ 0 }, to, NULL, 4, 0) != 4 || mlock(&to, 1) == -1)
		return errno;
	/* After this error, and no other, libuv and grep go on to read and write. */
	return sendfile(to, from, NULL, 1) != -1 || errno != EINVAL ||
	    splice(from, NULL, STDOUT_FILENO, NULL, 1, 0) != -1 || errno != EINVAL;
}

START_TEST(harmless_calls_work_and_others_can_be_done_without)
{
	enter_setting(_i);
	ASSERT_ONE(confined_run(function_sandbox()), SPEC(.fn = task_use_files), COMPLETED, "");
}

static void *
pin_self(void *failed)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(sched_getcpu(), &cpus);
	*(int *)failed = pthread_setaffinity_np(pthread_self(), sizeof(cpus), &cpus) != 0 ||
	    sched_setaffinity(getpid(), sizeof(cpus), &cpus) == -1 ||
	    sched_setaffinity(getppid(), sizeof(cpus), &cpus) != -1;
	return NULL;
}

static int
task_pin_thread(weft_task *task, void *arg)
{
	pthread_t thread;
	int failed = 1;

	if (pthread_create(&thread, NULL, pin_self, &failed) == 0)
		pthread_join(thread, NULL);
	return failed;
}

START_TEST(thread_sets_its_own_affinity)
{
	weft_run *run;

	become_user(_i);
	run = confined_run(function_sandbox());
	if (_i >= USERS) {
		need_containment();
		ASSERT_OK(weft_contain(run));
	}
	ASSERT_ONE(run, SPEC(.fn = task_pin_thread), COMPLETED, "");
}

static int
task_spawn_in_group(weft_task *task, void *arg)
{
	posix_spawnattr_t attributes;
	pid_t child;

	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP);
	return posix_spawn(
	           &child, "/bin/true", NULL, &attributes, (char *[]){ "true", NULL }, NULL) ||
	    getpgid(child) != getpid();
}

START_TEST(child_that_wants_a_group_runs_in_the_tasks)
{
	enter_setting(_i);
	ASSERT_ONE(confined_run(allowing(command_sandbox(), WEFT_CALLER_MEMORY)),
	    SPEC(.fn = task_spawn_in_group), COMPLETED, "");
}

START_TEST(public_settings_can_be_read_and_no_others)
{
	static const char script[] =
	    "for f in passwd group shadow environment gitconfig ssl/private ssh; do"
	    "	if (exec </etc/$f) 2>/dev/null; then echo $f; fi; done";

	enter_setting(_i);
	ASSERT_ONE(confined_run(command_sandbox()), SPEC(.argv = SH(script)), COMPLETED,
	    "passwd\ngroup\n");
}

static int
task_write_much(weft_task *task, void *arg)
{
	static char zeros[LARGE];

	return weft_write(task, zeros, sizeof(zeros));
}

static int
task_print(weft_task *task, void *arg)
{
	printf("out");
	fprintf(stderr, "err");
	return weft_write(task, weft_input(task).data, weft_input(task).size);
}

static int
task_abort(weft_task *task, void *arg)
{
	abort();
}

static int
task_exit(weft_task *task, void *arg)
{
	exit(3);
}

START_TEST(functions_just_work)
{
	weft_account *account;
	weft_run *run;

	enter_setting(_i);
	run = confined_run(function_sandbox());
	add_spec(run, SPEC(.fn = task_print, .input = TEXT("in")));
	weft_add(run, task_write_much, NULL);
	weft_add(run, task_use_threads, NULL);
	weft_add(run, task_use_libc, NULL);
	weft_add(run, task_abort, NULL);
	weft_add(run, task_exit, NULL);
	account = start_run(run);
	ASSERT_RANGE(account, 0, 4, COMPLETED);
	ASSERT_TEXT(weft_at(account, 0)->value, "in");
	ASSERT_TEXT(weft_at(account, 0)->output, "out");
	ASSERT_TEXT(weft_at(account, 0)->diagnostics, "err");
	ck_assert_uint_eq(weft_at(account, 1)->value.size, LARGE);
	ASSERT_ENDING(weft_at(account, 4), CRASHED(SIGNAL, SIGABRT));
	ASSERT_ENDING(weft_at(account, 5), CRASHED(EXITED, 3));
	weft_account_free(account);
}

#ifdef HAVE_ZLIB
static int
task_round_trip(weft_task *task, void *arg)
{
	Bytef packed[256], plain[256];
	uLongf packed_size = sizeof(packed), plain_size = sizeof(plain);

	return compress(packed, &packed_size, weft_input(task).data, weft_input(task).size) ||
	    uncompress(plain, &plain_size, packed, packed_size) ||
	    weft_write(task, plain, plain_size);
}
#endif

START_TEST(zlib_just_works)
{
#ifdef HAVE_ZLIB
	ASSERT_ONE(confined_run(function_sandbox()),
	    SPEC(.fn = task_round_trip, .input = TEXT("abcabcabc")), COMPLETED, "abcabcabc");
#else
	skip("zlib is not installed");
#endif
}

START_TEST(scripts_just_work)
{
	static const char script[] =
	    "set -e; mkdir a b; sort >a/sorted; gzip <a/sorted >a/z; mv a/z b; ln -s z b/link;"
	    "cp b/link copy; mkfifo fifo; echo >a/sorted; rm -r a; ls -l >/dev/null;"
	    "head -c 1 /dev/urandom >/dev/null; (gzip -d <copy) & wait";

	enter_setting(_i);
	ASSERT_ONE(confined_run(with_path(command_sandbox(), ".", WEFT_READ | WEFT_WRITE)),
	    SPEC(.argv = SH(script), .input = TEXT("b\na\n")), COMPLETED, "a\nb\n");
}

START_TEST(lone_program_needs_no_processes)
{
	weft_sandbox *sandbox;

	enter_setting(_i);
	sandbox = weft_sandbox_new();
	ASSERT_OK(weft_allow_system(sandbox));
	ASSERT_ONE(confined_run(sandbox), SPEC(.argv = STRINGS("cat"), .input = TEXT("hello")),
	    COMPLETED, "hello");
	ASSERT_ONE(confined_run(weft_sandbox_new()), SPEC(.argv = STRINGS("true")),
	    NOT_SET_UP(EACCES), "");
}

START_TEST(task_may_signal_its_own_group)
{
	enter_setting(_i);
	ASSERT_ONE(confined_run(command_sandbox()), SPEC(.argv = SH("sleep 100 & kill 0; wait")),
	    CRASHED(SIGNAL, SIGTERM), "");
}

static int
task_answer(weft_task *task, void *fd)
{
	char word[4];

	return recv(*(int *)fd, word, sizeof(word), 0) != sizeof(word) ||
	    send(*(int *)fd, "pong", 4, 0) == -1;
}

/* The numbers cover those that the library is using for itself at the time. */
START_TEST(named_descriptors_work_under_any_number)
{
	char word[5] = "";
	int ends[2];

	ASSERT_OK(socketpair(AF_UNIX, SOCK_STREAM, 0, ends));
	for (int number = 0; number < 24; number++) {
		ASSERT_OK(write(ends[0], "ping", 4));
		ASSERT_ONE(confined_run(function_sandbox()),
		    SPEC(.fn = task_answer, .arg = &number, .descriptor_count = 1,
		        .descriptors = &(weft_descriptor){ ends[1], number }),
		    COMPLETED, "");
		ASSERT_OK(read(ends[0], word, 4));
		ck_assert_str_eq(word, "pong");
	}
}

START_TEST(explicit_route_is_kept)
{
	weft_run *run = confined_run(function_sandbox());
	int saved = dup(STDOUT_FILENO);

	ASSERT_OK(dup2(open("out", O_WRONLY | O_CREAT, 0600), STDOUT_FILENO));
	weft_route_output(run, WEFT_ROUTE_INHERIT, WEFT_ROUTE_DISCARD);
	ASSERT_ONE(run, SPEC(.fn = task_print), COMPLETED, "");
	ASSERT_OK(dup2(saved, STDOUT_FILENO));
	ck_assert_str_eq(file_text("out"), "out");
}

START_TEST(grace_reaches_a_confined_task)
{
	weft_run *run;
	weft_scope *scope;
	weft_outcome *outcome;

	enter_setting(_i);
	run = confined_run(with_path(command_sandbox(), ".", WEFT_WRITE));
	weft_grace(run, LONG_MS);
	add_spec(run,
	    SPEC(.argv = SH("trap 'echo bye; exit' TERM; : >ready; while :; do sleep 0.01; done")));
	scope = open_run(run);
	ASSERT_ERRNO(weft_next(scope, &outcome, 0), EAGAIN);
	EVENTUALLY(access("ready", F_OK) == 0);
	weft_stop(scope);
	outcome = next_outcome(scope);
	ASSERT_ENDING(outcome, ABANDONED(CANCELLED));
	ASSERT_TEXT(outcome->value, "bye\n");
	weft_outcome_free(outcome);
	weft_close(scope);
}

START_TEST(many_slots_work_at_once)
{
	enum { TASKS = 200 };
	weft_run *run = confined_run(function_sandbox());
	weft_account *account;

	weft_limit(run, 20);
	add_tasks(run, task_nothing, TASKS);
	account = start_run(run);
	ASSERT_RANGE(account, 0, TASKS, COMPLETED);
	weft_account_free(account);
}

SUITE(LOOP(thread_sets_its_own_affinity, 2 * USERS),
    LOOP(child_that_wants_a_group_runs_in_the_tasks, SETTINGS),
    LOOP(harmless_calls_work_and_others_can_be_done_without, SETTINGS),
    LOOP(public_settings_can_be_read_and_no_others, USERS), LOOP(functions_just_work, SETTINGS),
    ONCE(zlib_just_works), LOOP(scripts_just_work, SETTINGS),
    LOOP(lone_program_needs_no_processes, SETTINGS), LOOP(task_may_signal_its_own_group, SETTINGS),
    ONCE(named_descriptors_work_under_any_number), ONCE(explicit_route_is_kept),
    LOOP(grace_reaches_a_confined_task, SETTINGS), ONCE(many_slots_work_at_once))
