/*
 * The handlers here run inside the sanitizer, which holds its locks, on the stack of the fault.
 * They only take note.  Whether the task then ends or runs on is up to the sanitizer's options.
 */
#include "worker/sanitizer.h"

#include <signal.h>
#include <unistd.h>

#include "base/module.h"
#include "worker/crash.h"
#include "worker/hook.h"
#include "worker/leaks.h"
#include "worker/sanitizer_api.h"

#define CALLER() ((uintptr_t)__builtin_return_address(0))

/* The handlers are also inherited by supervisors, and by the copies that a task forks. */
static pid_t worker;

bool
sanitizer_is_present(void)
{
	return set_death_callback != NULL;
}

int
sanitizer_thread_count(void)
{
	return tsan_read_report != NULL;
}

static void
note(struct finding finding)
{
	if (getpid() == worker)
		crash_note_finding(&finding);
}

static void
on_asan_report(const char *text)
{
	(void)text;
	note((struct finding){ asan_report_name(), (uintptr_t)asan_report_address(),
	    (uintptr_t)asan_report_pc(), CALLER() });
}

static void
on_ubsan_report(void)
{
	const char *name, *message, *file;
	unsigned line, column;
	char *address;

	ubsan_read_report(&name, &message, &file, &line, &column, &address);
	note((struct finding){ name, (uintptr_t)address, .reporter = CALLER() });
}

static void
on_tsan_report(void *report)
{
	const char *name;
	void *stack;
	int n;

	tsan_read_report(report, &name, &n, &n, &n, &n, &n, &n, &n, &stack, 0);
	note((struct finding){ name, .reporter = CALLER() });
}

/* For the reports that no hook has announced, and for the sanitizer's own failures. */
static void
on_death(void)
{
	crash_leave_report();
	leaks_leave_check();
	note((struct finding){ "fatal-error", .reporter = CALLER() });
}

static bool
is_in_sanitizer(uintptr_t address)
{
	struct module its, sanitizers;

	return module_holding(&its, address) &&
	    module_holding(&sanitizers, (uintptr_t)set_death_callback) &&
	    module_is_same(&its, &sanitizers);
}

/* The program has not yet set handlers of its own.  A preloaded sanitizer may not have, either. */
static __attribute__((constructor(101))) void
remember_signal_handlers(void)
{
	struct sigaction action;

	if (asan_start != NULL)
		asan_start();
	for (const int *number = fatal_signals; sanitizer_is_present() && *number != 0; number++)
		if (sigaction(*number, NULL, &action) == 0 && (action.sa_flags & SA_SIGINFO) &&
		    is_in_sanitizer((uintptr_t)action.sa_sigaction))
			crash_report_with(*number, action.sa_sigaction);
}

void
sanitizer_begin_run(void)
{
	worker = 0;
	set_death_callback(on_death);
	if (asan_set_callback != NULL)
		asan_set_callback(on_asan_report);
	hook_divert(ubsan_on_report, on_ubsan_report);
	hook_divert((any_hook *)tsan_on_report, (any_hook *)on_tsan_report);
}

void
sanitizer_begin_worker(void)
{
	worker = getpid();
}
