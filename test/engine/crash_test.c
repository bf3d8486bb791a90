/* A function that crashes or times out says where.  backtrace_test.sh has the ways to build one. */
#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "engine/fixture.h"

/* The sanitizers would get there first. */
#define RAW __attribute__((noinline, no_sanitize("address", "undefined")))
#define BAD_ADDRESS ((void *)0x18)

static int *volatile nowhere = BAD_ADDRESS;
static volatile int zero;

static RAW int
poke(weft_task *task, void *arg)
{
	*nowhere = 1;
	return 0;
}

static RAW int
give_up(weft_task *task, void *arg)
{
	abort();
}

static RAW int
recurse(weft_task *task, void *arg)
{
	volatile char frame[256];

	frame[0] = 0;
	return zero == 0 ? recurse(task, arg) + frame[0] : 0;
}

static RAW int
overflow(weft_task *task, void *arg)
{
	setrlimit(RLIMIT_STACK, &(struct rlimit){ 1 << 20, 1 << 20 });
	return recurse(task, arg);
}

static RAW void *
poke_in_thread(void *arg)
{
	*nowhere = 2;
	return arg;
}

static int
start_threads(weft_task *task, void *arg)
{
	pthread_t thread;

	for (int i = 0; i < 4; i++)
		pthread_create(&thread, NULL, poke_in_thread, NULL);
	hang();
}

static RAW int
call_nothing(weft_task *task, void *arg)
{
	weft_fn *volatile wild = (weft_fn *)BAD_ADDRESS;

	return wild(task, arg) + zero;
}

static RAW int
read_past_file(weft_task *task, void *arg)
{
	return *(volatile char *)mmap(NULL, 1, PROT_READ, MAP_SHARED, memfd_create("", 0), 0);
}

/* With a second thread about, the allocator holds its lock when it finds the damage. */
static RAW int
free_twice(weft_task *task, void *arg)
{
	void *(*allocate)(size_t) = dlsym(RTLD_DEFAULT, "__libc_malloc");
	void (*release)(void *) = dlsym(RTLD_DEFAULT, "__libc_free");
	pthread_t thread;
	void *block;

	pthread_create(&thread, NULL, (void *(*)(void *))pause, NULL);
	block = allocate(5000);
	allocate(5000);
	release(block);
	release(block);
	return zero;
}

static int
borrow_signal(weft_task *task, void *arg)
{
	signal(SIGSEGV, signal(SIGSEGV, SIG_IGN));
	return poke(task, arg);
}

static const char *
text_of(const weft_outcome *outcome)
{
	static char text[16384];
	void *libdw = dlopen("libdw.so.1", RTLD_LAZY);

	if (libdw == NULL)
		skip("libdw is missing");
	dlclose(libdw);
	ck_assert_int_eq(weft_backtrace(outcome, text, sizeof(text)), strlen(text));
	return text;
}

#define ASSERT_SAYS(outcome, part)                                                                 \
	do {                                                                                       \
		const char *text_ = text_of(outcome);                                              \
		ck_assert_msg(strstr(text_, part) != NULL, "no <%s> in %.1500s", part, text_);     \
	} while (0)

static weft_run *
quiet_run(void)
{
	weft_run *run = new_run(1);

	ASSERT_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 }));
	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_DEFAULT, WEFT_ROUTE_DISCARD));
	return run;
}

static void
assert_poked(const weft_outcome *outcome)
{
	ASSERT_ENDING(outcome, CRASHED(SIGNAL, SIGSEGV));
	ck_assert_ptr_nonnull(outcome->trace);
	ck_assert(outcome->trace->has_address && !outcome->trace->is_overflow);
	ck_assert_uint_eq(outcome->trace->address, (uintptr_t)BAD_ADDRESS);
	ck_assert_uint_lt(outcome->trace->frames[0].address - (uintptr_t)poke, 256);
	ck_assert_str_eq(outcome->trace->frames[0].module, "crash_test");
	ASSERT_SAYS(outcome, "#0 poke ");
}

static const struct {
	weft_fn *fn;
	int signal;
	const char *reason, *frame;
} crashes[] = {
	{ poke, SIGSEGV, "(Segmentation fault): address not mapped at 0x18\n", "#0 poke " },
	{ give_up, SIGABRT, "(Aborted): sent by raise or abort\n", " give_up" },
	{ overflow, SIGSEGV, ": stack overflow at 0x", " are the same\n  and more\n" },
	{ start_threads, SIGSEGV, "at 0x18\n", "#0 poke_in_thread " },
	{ read_past_file, SIGBUS, ": no page behind the address at 0x", "#0 read_past_file " },
	{ free_twice, SIGABRT, "abort\n", " free_twice" },
	{ borrow_signal, SIGSEGV, "crashed: signal 11", "#0 poke " },
#if defined(__x86_64__) || defined(__aarch64__)
	{ call_nothing, SIGSEGV, "at 0x18\n", "#0 0x18\n  #1 call_nothing " },
#endif
};

START_TEST(a_crash_says_where)
{
	weft_outcome *outcome = run_one(quiet_run(), SPEC(.fn = crashes[_i].fn));

	ASSERT_ENDING(outcome, CRASHED(SIGNAL, crashes[_i].signal));
	ASSERT_SAYS(outcome, crashes[_i].reason);
	ASSERT_SAYS(outcome, crashes[_i].frame);
	weft_outcome_free(outcome);
}
END_TEST

enum { PLAIN, REUSED, SPAWNED, CONFINED, CONTAINED, SETTING_COUNT };

static weft_run *
run_with(int setting)
{
	weft_run *run = quiet_run();
	weft_spawner *spawner = setting == SPAWNED ? weft_spawner_new() : NULL;
	weft_sandbox *sandbox = weft_sandbox_new();

	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD));
	ASSERT_OK(weft_allow(sandbox, WEFT_CALLER_MEMORY));
	if (setting == REUSED)
		ASSERT_OK(weft_reuse(run, 100));
	if (setting == SPAWNED)
		ASSERT_OK(weft_spawn_from(run, spawner));
	if (setting == CONFINED)
		ASSERT_OK(weft_confine(run, sandbox));
	if (setting == CONTAINED)
		ASSERT_OK(weft_contain(run));
	weft_spawner_free(spawner);
	weft_sandbox_free(sandbox);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	return run;
}

static int
succeed(weft_task *task, void *arg)
{
	return 0;
}

START_TEST(only_the_task_that_crashed_has_a_trace)
{
	weft_run *run = run_with(_i);
	weft_account *account;

	for (int i = 0; i < 12; i++)
		add_tasks(run, i % 4 == 2 ? poke : succeed, 1);
	account = start_run(run);
	for (size_t i = 0; i < 12; i++) {
		if (i % 4 == 2) {
			assert_poked(weft_at(account, i));
		} else {
			ASSERT_ENDING(weft_at(account, i), COMPLETED);
			ck_assert_ptr_null(weft_at(account, i)->trace);
		}
	}
	weft_account_free(account);
}
END_TEST

static int
outlive_crashed_child(weft_task *task, void *arg)
{
	int status;

	if (fork() == 0)
		poke(task, arg);
	if (wait(&status) == -1 || WTERMSIG(status) != SIGSEGV)
		return 1;
	signal(SIGSEGV, SIG_DFL);
	return raise(SIGSEGV);
}

START_TEST(neither_a_forked_copy_nor_a_command_leaves_a_trace)
{
	weft_outcome *outcome = run_one(quiet_run(),
	    _i == 0 ? SPEC(.fn = outlive_crashed_child) : SPEC(.argv = SH("kill -SEGV $$")));

	ASSERT_ENDING(outcome, CRASHED(SIGNAL, SIGSEGV));
	ck_assert_ptr_null(outcome->trace);
	ck_assert_str_eq(text_of(outcome), "crashed: signal 11 (Segmentation fault)\n");
	weft_outcome_free(outcome);
}
END_TEST

/* The unwinder follows the return address, and faults in turn. */
static RAW int
smash_stack(weft_task *task, void *arg)
{
	volatile char *frame = __builtin_frame_address(0);

	for (int i = 0; i < 64; i++)
		frame[i] = 0x41;
	abort();
}

START_TEST(a_smashed_stack_does_not_change_the_signal)
{
	weft_outcome *outcome = run_one(quiet_run(), SPEC(.fn = smash_stack));

	ASSERT_ENDING(outcome, CRASHED(SIGNAL, SIGABRT));
	ASSERT_SAYS(outcome, " smash_stack");
	weft_outcome_free(outcome);
}
END_TEST

START_TEST(the_text_is_cut_like_that_of_snprintf)
{
	weft_outcome *outcome = run_one(quiet_run(), SPEC(.fn = poke));
	const char *whole = text_of(outcome);
	int length = (int)strlen(whole);

	ck_assert_int_eq(weft_backtrace(outcome, NULL, 0), length);
	for (size_t size = 1; size <= (size_t)length; size += 23) {
		char *part = malloc(size);

		ck_assert_int_eq(weft_backtrace(outcome, part, size), length);
		ck_assert(strlen(part) == size - 1 && strncmp(part, whole, size - 1) == 0);
		free(part);
	}
	ck_assert_ptr_null(dlopen("libdw.so.1", RTLD_LAZY | RTLD_NOLOAD));
	ASSERT_ERRNO(weft_backtrace(outcome, NULL, 1), EINVAL);
	ASSERT_ERRNO(weft_backtrace(NULL, NULL, 0), EINVAL);
	ASSERT_ERRNO(weft_trace_timeouts(NULL, 1), EINVAL);
	weft_outcome_free(outcome);
}
END_TEST

/* ---- Streams ---- */

static int
pull_and_poke(void *state, weft_bytes *item)
{
	weft_fn *volatile original = poke; /* and not a copy that the compiler has specialised */

	return original(NULL, NULL);
}

START_TEST(a_trace_passes_through_streams)
{
	weft_run *run = quiet_run();
	weft_stream *stream = _i == 0 ?
	    weft_stream_new(pull_and_poke, NULL, NULL) :
	    weft_map_ordered(weft_stream_array("a", 1, 1), poke, NULL, run);
	weft_outcome *outcome;

	for (int merges = _i == 0 ? 1 : _i - 1; merges > 0; merges--)
		stream = weft_merge(&stream, 1, NULL);
	stream = weft_map_unordered(stream, succeed, NULL, NULL);
	ck_assert_int_eq(weft_stream_next(stream, &outcome), 1);
	weft_stream_close(stream);
	assert_poked(outcome);
	weft_outcome_free(outcome);
	weft_free(run);
}
END_TEST

/* ---- Timeouts ---- */

static RAW int
doze(weft_task *task, void *arg)
{
	sleep(HANG_SECONDS);
	return zero;
}

/* On a busy machine the time can run out before the function has begun. */
static weft_outcome *
time_out(int setting, int64_t grace, weft_fn *fn, const char *sign)
{
	for (int64_t ms = 20;; ms *= 2) {
		weft_run *run = run_with(setting);
		weft_outcome *outcome;

		ASSERT_OK(weft_trace_timeouts(run, LONG_MS));
		ASSERT_OK(weft_grace(run, grace));
		outcome = run_one(run, SPEC(.fn = fn, .timeout_ms = ms));
		if (strstr(text_of(outcome), sign) != NULL)
			return outcome;
		ck_assert_msg(ms < 3000, "no <%s> in %s", sign, text_of(outcome));
		weft_outcome_free(outcome);
	}
}

START_TEST(a_timeout_says_where_on_request)
{
	weft_outcome *outcome = time_out(_i / 2, _i % 2 * LONG_MS, doze, " doze ");

	ASSERT_ENDING(outcome, ABANDONED(TIMEOUT));
	ASSERT_SAYS(outcome, "abandoned: timed out\n  #0 ");
	ck_assert_int_eq(outcome->trace->signal, 0);
	weft_outcome_free(outcome);
}
END_TEST

static int
poke_when_stopped(weft_task *task, void *arg)
{
	signal(SIGTERM, (void (*)(int))poke);
	hang();
}

START_TEST(a_crash_in_the_grace_replaces_the_trace)
{
	weft_outcome *outcome = time_out(PLAIN, LONG_MS, poke_when_stopped, "crashed");

	assert_poked(outcome);
	weft_outcome_free(outcome);
}
END_TEST

static int
hang_deaf(weft_task *task, void *arg)
{
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_BLOCK, &all, NULL);
	hang();
}

START_TEST(a_task_that_does_not_answer_is_still_killed)
{
	weft_run *run = quiet_run();

	ASSERT_OK(weft_trace_timeouts(run, 20));
	ASSERT_ONE(run, SPEC(.fn = hang_deaf, .timeout_ms = 50), ABANDONED(TIMEOUT), "");
}
END_TEST

static RAW int
spin(weft_task *task, void *arg)
{
	while (zero == 0)
		continue;
	return 0;
}

/* On a busy machine the task may not get to answer in the little time that it has. */
START_TEST(a_broken_limit_says_where_too)
{
	for (int tries = 0;; tries++) {
		weft_run *run = quiet_run();
		weft_outcome *outcome;
		bool says_where;

		ASSERT_OK(weft_trace_timeouts(run, LONG_MS));
		outcome = run_one(run, SPEC(.fn = spin, .cpu_ms = 50));
		ASSERT_ENDING(outcome, CRASHED(QUOTA, WEFT_CPU_SECONDS));
		says_where = strstr(text_of(outcome), " spin ") != NULL;
		weft_outcome_free(outcome);
		if (says_where)
			return;
		ck_assert_int_lt(tries, 20);
	}
}
END_TEST

START_TEST(no_other_stop_is_traced)
{
	weft_run *run = quiet_run();
	weft_outcome *outcome;

	if (_i > 0)
		ASSERT_OK(weft_trace_timeouts(run, LONG_MS));
	ASSERT_OK((_i == 2 ? weft_deadline : weft_timeout)(run, 100));
	outcome = run_one(run, _i == 1 ? SPEC(.argv = STRINGS("sleep", "100")) : SPEC(.fn = doze));
	ck_assert_int_eq(outcome->cause, _i == 2 ? WEFT_CAUSE_DEADLINE : WEFT_CAUSE_TIMEOUT);
	ck_assert_ptr_null(outcome->trace);
	weft_outcome_free(outcome);
}
END_TEST

SUITE(LOOP(a_crash_says_where, COUNT(crashes)),
    LOOP(only_the_task_that_crashed_has_a_trace, SETTING_COUNT),
    LOOP(neither_a_forked_copy_nor_a_command_leaves_a_trace, 2),
    ONCE(a_smashed_stack_does_not_change_the_signal), ONCE(the_text_is_cut_like_that_of_snprintf),
    LOOP(a_trace_passes_through_streams, 4),
    LOOP(a_timeout_says_where_on_request, 2 * SETTING_COUNT),
    ONCE(a_crash_in_the_grace_replaces_the_trace), ONCE(a_broken_limit_says_where_too),
    ONCE(a_task_that_does_not_answer_is_still_killed), LOOP(no_other_stop_is_traced, 3))
