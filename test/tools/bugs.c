/*
 * For the tests of this directory, which build it with each tool, as a program and as a module.
 *
 *	bugs MODE TASK...
 *
 * Runs the tasks one after another, and prints a line for each: its name, its crash's identity,
 * its description, and the functions of its trace.  Tasks are given their positions as input.
 */
#undef NDEBUG
#include <assert.h>
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ptrace.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft.h>

/* NOLINTBEGIN(clang-analyzer-*): the bugs are meant */

#ifdef __clang__
#define FUNCTION __attribute__((noinline, disable_tail_calls))
#else
#define FUNCTION __attribute__((noinline, optimize("no-optimize-sibling-calls")))
#endif

static void *volatile kept, *volatile chain;
static int *volatile nowhere;
static volatile int sink, largest = 0x7fffffff;

static FUNCTION void
fine(int n)
{
	free(kept = malloc((size_t)n + 1)); /* counted in tasks */
	kept = NULL;
}

static FUNCTION void
overflow(int n)
{
	((volatile char *)(kept = malloc(8)))[8 + n % 4] = 1;
}

static FUNCTION void
use_after_free(int n)
{
	free(kept = malloc(8));
	sink = ((unsigned char *)kept)[n % 8];
}

static FUNCTION void
double_free(int n)
{
	free(kept = malloc(8));
	free(kept);
}

static FUNCTION void
copy_too_much(int n)
{
	static char source[64];

	memcpy(kept = malloc(8), source, (size_t)n + 9);
}

static FUNCTION void
print_too_much(int n)
{
	char text[64];

	sink = snprintf(text, sizeof(text), "%s.", (char *)memset(kept = malloc(8), 'x', 8));
}

static FUNCTION void
signed_overflow(int n)
{
	sink = largest + 1 + n;
}

static FUNCTION void
bad_shift(int n)
{
	sink = sink << (40 + n);
}

static FUNCTION void
overflow_and_hang(int n)
{
	signed_overflow(n);
	pause();
}

static FUNCTION void
leak(int n)
{
	for (int i = 0; i < 10; i++)
		kept = malloc((size_t)n + 100);
	kept = NULL;
}

static FUNCTION void
other_leak(int n)
{
	for (int i = 0; i < 10; i++)
		kept = calloc(1, 1 << 20);
	kept = NULL;
}

static FUNCTION void
hold(int n)
{
	void **link = malloc(sizeof(*link));

	*link = chain;
	chain = link;
}

static FUNCTION void
hold_many(int n)
{
	for (int i = 0; i < 300000; i++)
		hold(n);
}

static FUNCTION void
hold_many_and_leak(int n)
{
	hold_many(n);
	leak(n);
}

static FUNCTION void *
racer(void *unused)
{
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, NULL);
	for (int i = 0; i < 100; i++) {
		sink = i;
		usleep(100);
	}
	return unused;
}

static FUNCTION void
race(int n)
{
	pthread_t threads[2];

	for (int i = 0; i < 2; i++)
		pthread_create(&threads[i], NULL, racer, NULL);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static FUNCTION __attribute__((no_sanitize("undefined"))) void
null_write(int n)
{
	nowhere[n] = 1;
}

static FUNCTION void
null_string(int n)
{
	sink = (int)strlen((char *)nowhere + n);
}

/* Each of these two is one bug, and they are in one function. */
static FUNCTION void
check(int n, int which)
{
	assert(which != 0);
	sink = n;
	assert(which != 1);
}

static FUNCTION void
first_assert(int n)
{
	check(n, sink & 0);
}

static FUNCTION void
second_assert(int n)
{
	check(n, 1 + (sink & 0));
}

static FUNCTION void
give_up(void)
{
	abort();
}

static FUNCTION void
give_up_here(int n)
{
	give_up();
}

static FUNCTION void
give_up_there(int n)
{
	sink = n;
	give_up();
}

/* weft calls tasks from a function of this name. */
static FUNCTION void
function_call(int which)
{
	assert(which != 0);
	sink = which;
	assert(which != 1);
}

static FUNCTION void
namesake(int n)
{
	function_call(n % 2);
}

static FUNCTION void
nested(int n)
{
	if (n > 0)
		nested(n - 1);
	else
		null_write(n);
	sink = n;
}

static void ping(int n);

static FUNCTION void
pong(int n)
{
	if (largest > 0)
		ping(n);
	sink = n;
}

static FUNCTION void
ping(int n)
{
	pong(n);
	sink = n + 1;
}

/* The stack runs out at another point of the cycle each time. */
static FUNCTION void
endless(int n)
{
	kept = __builtin_alloca((size_t)n * 16 + 1);
	ping(n);
}

static FUNCTION void
wild_call(int n)
{
	((void (*)(void))(nowhere + n + 1))();
}

static FUNCTION void
leave(int n)
{
	exit(3); /* counted at exit */
}

static FUNCTION void
change_directory(int n)
{
	assert(chdir("/proc") == 0);
}

static FUNCTION void
run_program(int n)
{
	assert(system("[ -z \"$LD_PRELOAD\" ]") == 0); /* NOLINT(cert-env33-c) */
}

/* LeakSanitizer cannot attach to a process that has a tracer.  The child waits to be killed. */
static FUNCTION void
leak_under_tracer(int n)
{
	pid_t worker = getpid();
	int ends[2];

	assert(pipe(ends) == 0);
	if (fork() == 0) {
		int result = (int)ptrace(PTRACE_SEIZE, worker, NULL, NULL);

		assert(write(ends[1], &result, sizeof(result)) > 0);
		while (waitpid(worker, &result, __WALL) > 0 && WIFSTOPPED(result))
			ptrace(PTRACE_CONT, worker, NULL, WSTOPSIG(result));
		_exit(0);
	}
	if (read(ends[0], &n, sizeof(n)) <= 0 || n != 0)
		exit(77);
	leak(n);
}

static void nest(int n);

#define TASK(name)                                                                                 \
	{                                                                                          \
#name, name                                                                        \
	}

static const struct {
	const char *name;
	void (*call)(int);
} tasks[] = { TASK(fine), TASK(overflow), TASK(use_after_free), TASK(double_free),
	TASK(copy_too_much), TASK(print_too_much), TASK(signed_overflow), TASK(bad_shift),
	TASK(overflow_and_hang), TASK(leak), TASK(other_leak), TASK(hold), TASK(hold_many),
	TASK(namesake), TASK(hold_many_and_leak), TASK(race), TASK(null_write), TASK(null_string),
	TASK(first_assert), TASK(second_assert), TASK(give_up_here), TASK(give_up_there),
	TASK(nested), TASK(endless), TASK(wild_call), TASK(leave), TASK(change_directory),
	TASK(run_program), TASK(leak_under_tracer), TASK(nest) };

struct request {
	char name[32];
	int position;
};

FUNCTION int
perform(weft_task *task, void *arg)
{
	const struct request *request = weft_input(task).data;

	for (size_t i = 0; i < sizeof(tasks) / sizeof(*tasks); i++) {
		if (strcmp(request->name, tasks[i].name) == 0) {
#ifdef WRITES_COUNTS
			void __gcov_reset(void), __gcov_dump(void);

			__gcov_reset();
			tasks[i].call(request->position);
			__gcov_dump();
#else
			tasks[i].call(request->position);
#endif
			return 0;
		}
	}
	return 1;
}

static FUNCTION void
nest(int n)
{
	const struct request requests[] = { { "fine" }, { "fine" } };
	weft_account *account = weft_map(requests, 2, sizeof(*requests), 2, perform, NULL);

	assert(weft_at(account, 1)->kind == WEFT_COMPLETED);
	weft_account_free(account);
}

#ifndef MODULE

static bool
is(const char *mode, const char *word)
{
	return strstr(mode, word) != NULL;
}

static void
print(const char *name, const weft_outcome *outcome)
{
	char text[256], **names = outcome->trace != NULL ? weft_frame_names(outcome->trace) : NULL;

	weft_describe(outcome, text, sizeof(text));
	printf("%s %016" PRIx64 " %s |", name, weft_crash_id(outcome), text);
	for (size_t i = 0; names != NULL && i < outcome->trace->count; i++)
		printf(" %s", names[i] != NULL ? names[i] : "?");
	printf(" \n");
	fputs(outcome->diagnostics.data, stderr);
	free(names);
}

static weft_spawner *
make_spawner(const char *mode)
{
	const struct request request = { "hold" };
	const weft_spec preparing = { .fn = perform, .input = { &request, sizeof(request) } };
	const char *module = is(mode, "by-name") ? "module.so" : "./module.so";
	weft_outcome *outcome = NULL;
	weft_spawner *spawner = is(mode, "loaded") ? weft_spawner_load(module, &outcome) :
	    is(mode, "prepared") ? weft_spawner_prepare(NULL, &preparing, &outcome) :
	                           weft_spawner_new();

	if (spawner == NULL)
		err(1, "no spawner: %s", outcome != NULL ? (char *)outcome->diagnostics.data : "");
	weft_outcome_free(outcome);
	return spawner;
}

static weft_scope *
open_scope(const char *mode, weft_spawner *spawner)
{
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = weft_new();
	weft_scope *scope;

	weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE);
	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	if (spawner != NULL)
		weft_spawn_from(run, spawner);
	if (is(mode, "reused"))
		weft_reuse(run, 100);
	if (is(mode, "confined"))
		weft_confine(run, sandbox);
	if (is(mode, "contained"))
		weft_contain(run);
	if (is(mode, "limited"))
		weft_quota(run, WEFT_PIDS, 1);
	if (is(mode, "hurried"))
		weft_timeout(run, 2000);
	if ((scope = weft_open(run)) == NULL)
		err(weft_missing(run) != NULL ? 77 : 1, "weft_open");
	weft_sandbox_free(sandbox);
	weft_free(run);
	return scope;
}

int
main(int argc, char **argv)
{
	const char *mode = argv[1];
	weft_spawner *spawner = NULL;
	weft_spec spec = { .fn = perform };
	weft_scope *scope;

	sink = argc; /* counted before the run */
	if (is(mode, "leaking")) {
		leak(0);
		other_leak(0);
	}
	if (is(mode, "spawned") || is(mode, "prepared") || is(mode, "loaded"))
		spawner = make_spawner(mode);
	if (is(mode, "loaded"))
		spec.fn = weft_lookup(spawner, "perform");
	scope = open_scope(mode, spawner);
	for (int i = 2; i < argc; i++) {
		struct request request = { .position = i - 2 };
		weft_outcome *outcome;

		if (is(mode, "kept") && spec.worker == NULL)
			spec.worker = weft_worker_open(scope);
		snprintf(request.name, sizeof(request.name), "%s", argv[i]);
		spec.input = (weft_bytes){ &request, sizeof(request) };
		if ((outcome = weft_call(scope, &spec)) == NULL)
			err(1, "weft_call");
		print(argv[i], outcome);
		if (outcome->kind != WEFT_COMPLETED) {
			weft_worker_close(spec.worker);
			spec.worker = NULL;
		}
		weft_outcome_free(outcome);
	}
	weft_worker_close(spec.worker);
	weft_close(scope);
	weft_spawner_free(spawner);
	fflush(stdout);
	if (is(mode, "leaking"))
		_exit(0);
	return 0;
}

#endif

/* NOLINTEND(clang-analyzer-*) */
