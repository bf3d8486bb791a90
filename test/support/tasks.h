/* Small tasks, short ways to run them, and assertions on how they ended. */
#ifndef TEST_TASKS_H
#define TEST_TASKS_H

#include <errno.h>
#include <signal.h>
#include <stdatomic.h>
#include <string.h>
#include <weft.h>

#include "support/process.h"

enum {
	FAILURE_CODE = 42,
	CRASH_SIGNAL = SIGUSR1, /* dumps no core */
	HANG_SECONDS = 100,     /* outlasts any test, yet leaves nothing for ever after a failure */
	LONG_MS = HANG_SECONDS * 1000,
	ROLL_SIZE = 4096
};

/* ---- The roll: shared memory in which tasks sign in, by index modulo ROLL_SIZE ---- */

struct roll_entry {
	atomic_int starts, pid, keeper;
	atomic_int offspring; /* for a task that forks to fill in */
	atomic_bool released;
};

struct roll {
	atomic_int starts;
	atomic_int waiting, peak; /* tasks inside await_release, now and at most */
	struct roll_entry task[ROLL_SIZE];
};

extern struct roll *roll;

/* new_run calls it.  Call it sooner for tasks to sign in from a spawner or a forked caller. */
void roll_open(void);
pid_t await_start(size_t index); /* returns the worker */
pid_t keeper_of(size_t index);   /* these two also wait for the start */
pid_t scope_of(size_t index);
void release_task(size_t index);
void release_all(void);

/* ---- Inside a task, where Check's assertions do not work ---- */

void sign_in(const weft_task *task); /* does nothing without a roll */
void await_release(const weft_task *task);
_Noreturn void hang(void);

/* Each signs in first. */
weft_fn task_index; /* writes its index in decimal */
weft_fn task_echo;  /* writes its input */
weft_fn task_gated; /* waits to be released, then writes its index */
weft_fn task_fail;  /* writes "why" and returns FAILURE_CODE */
weft_fn task_crash; /* writes "partial" and dies of CRASH_SIGNAL */
weft_fn task_hang;

/* ---- Running tasks.  Each helper fails the test if its call does. ---- */

#define STRINGS(...) ((const char *const[]){ __VA_ARGS__, NULL })
#define SH(script) STRINGS("sh", "-c", script)
#define TEXT(string) ((weft_bytes){ string, strlen(string) })
#define SPEC(...) (&(weft_spec){ __VA_ARGS__ })

weft_run *new_run(int limit);
void add_spec(weft_run *run, const weft_spec *spec);
void add_tasks(weft_run *run, weft_fn *fn, size_t count);
/* These three free the run. */
weft_account *start_run(weft_run *run);
weft_scope *open_run(weft_run *run);
weft_outcome *run_one(weft_run *run, const weft_spec *spec);

size_t submit_spec(weft_scope *scope, const weft_spec *spec);
weft_outcome *next_outcome(weft_scope *scope);
int64_t now_ms(void); /* monotonic */
const char *errno_name(int error);

/* ---- Assertions ---- */

struct ending {
	weft_kind kind;
	weft_cause cause;
	int code;
};

#define CRASHED(cause, code) ((struct ending){ WEFT_CRASHED, WEFT_CAUSE_##cause, code })
#define COMPLETED ((struct ending){ WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0 })
#define FAILED(code) ((struct ending){ WEFT_FAILED, WEFT_CAUSE_RETURNED, code })
#define ABANDONED(cause) ((struct ending){ WEFT_ABANDONED, WEFT_CAUSE_##cause, 0 })
#define NEVER_STARTED(cause) ((struct ending){ WEFT_NEVER_STARTED, WEFT_CAUSE_##cause, 0 })
#define NOT_SET_UP(error) ((struct ending){ WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, error })

/* Each returns NULL, or what is wrong in a buffer that the thread's next call overwrites. */
const char *ending_problem(const weft_outcome *outcome, struct ending expected);
const char *text_problem(weft_bytes bytes, const char *expected);
const char *range_problem(const weft_account *account, size_t from, size_t to, struct ending);
const char *next_problem(weft_scope *scope, size_t index, struct ending expected);
const char *one_problem(weft_run *run, const weft_spec *spec, struct ending, const char *value);
const char *refusal_problem(bool refused, int expected_errno);

/* A macro, so that a failure names the test's own line. */
#define ASSERT_NO_PROBLEM(call)                                                                    \
	do {                                                                                       \
		const char *problem_ = call;                                                       \
		ck_assert_msg(problem_ == NULL, "%s", problem_);                                   \
	} while (0)

#define ASSERT_ENDING(outcome, ending) ASSERT_NO_PROBLEM(ending_problem(outcome, ending))
#define ASSERT_TEXT(bytes, text) ASSERT_NO_PROBLEM(text_problem(bytes, text))
/* Positions from up to, but not including, to. */
#define ASSERT_RANGE(account, from, to, ending)                                                    \
	ASSERT_NO_PROBLEM(range_problem(account, from, to, ending))
/* Waits for the next outcome, and frees it. */
#define ASSERT_NEXT(scope, index, ending) ASSERT_NO_PROBLEM(next_problem(scope, index, ending))
/* run_one, a look at the ending and the value, and a free. */
#define ASSERT_ONE(run, spec, ending, value)                                                       \
	ASSERT_NO_PROBLEM(one_problem(run, spec, ending, value))
#define ASSERT_OK(call) ck_assert_msg((call) != -1, "%s: %s", #call, strerror(errno))
#define ASSERT_ERRNO(call, error) ASSERT_NO_PROBLEM(refusal_problem((call) == -1, error))
#define ASSERT_NULL_ERRNO(call, error) ASSERT_NO_PROBLEM(refusal_problem((call) == NULL, error))

#endif
