/*
 * The handlers run in a worker whose heap, stack and locks may be in any state, and in whatever it
 * has forked.  They write only to the mailbox, and only in the worker itself.
 *
 * Whatever goes wrong in here, a task that has crashed must still die, and of its own signal.  So
 * a second fault, or an alarm, abandons the walk and keeps the frames that it has found.
 */
#include "worker/crash.h"

#include <errno.h>
#include <poll.h>
#include <setjmp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/hooks.h"
#include "worker/unwind.h"

/* A task's own SA_ONSTACK handlers get this stack too.  It takes no memory until it is used. */
enum { STACK_SIZE = 256 << 10, LONGEST_STEP_SECONDS = 2, LONGEST_REPORT_SECONDS = 10 };

const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, 0 };

static struct mailbox *mailbox;
static atomic_int tracer; /* the thread that is writing the trace, or 0 */
static sigjmp_buf escape; /* where that thread goes if it faults or hangs */

/* The sanitizer's own handlers, and the crash that is passed on to one. */
static signal_handler *reporters[NSIG];
static struct {
	siginfo_t *info; /* NULL until the tracer has a crash */
	void *context;
} crash;

static void on_crash(int number, siginfo_t *info, void *context);

static void
catch_signal(int number, signal_handler *handler)
{
	struct sigaction action = {
		.sa_sigaction = handler,
		.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESTART,
	};

	sigfillset(&action.sa_mask);
	sigaction(number, &action, NULL);
}

static void
catch_fatal_signals(void)
{
	for (const int *number = fatal_signals; *number != 0; number++)
		catch_signal(*number, on_crash);
}

/* Makes this thread the tracer.  Returns NULL if there is a finding, which nothing replaces. */
static struct trace *
begin_trace(void)
{
	for (int none = 0; !atomic_compare_exchange_strong(&tracer, &none, gettid()); none = 0)
		poll(NULL, 0, 1);
	if (mailbox->last.trace.finding[0] != '\0')
		return NULL;
	return memset(&mailbox->last.trace, 0, sizeof(mailbox->last.trace));
}

/* Gives the step up if it faults, or takes longer.  With 0 seconds the task keeps its own alarm. */
static void
attempt(void (*step)(struct trace *), struct trace *trace, unsigned seconds)
{
	sigset_t others, before;

	sigfillset(&others);
	for (const int *number = fatal_signals; *number != 0; number++)
		sigdelset(&others, *number);
	if (seconds > 0) {
		sigdelset(&others, SIGALRM);
		alarm(seconds);
	}
	if (sigsetjmp(escape, true) != 0)
		return;
	sigprocmask(SIG_SETMASK, &others, &before);
	step(trace);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void
ask_runtime(struct trace *trace)
{
	hooks_describe_stack(trace->runtime_stack, sizeof(trace->runtime_stack) - 1);
}

static void
walk_stack(struct trace *trace, unsigned seconds)
{
	attempt(unwind_stack, trace, seconds);
	attempt(unwind_name_modules, trace, seconds);
	attempt(ask_runtime, trace, seconds);
}

/* The registers are put back for the core dump. */
static void
trace_crash(struct trace *trace, const siginfo_t *info, ucontext_t *context)
{
	mcontext_t registers;

	trace->signal = info->si_signo;
	trace->reason = info->si_code;
	trace->address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
	if (context != NULL) {
		registers = context->uc_mcontext;
		unwind_wild_call(trace, &context->uc_mcontext);
	}
	walk_stack(trace, LONGEST_STEP_SECONDS);
	if (context != NULL) {
		context->uc_mcontext = registers;
		unwind_at_least_one(trace, &registers);
	}
}

static void
call_reporter(struct trace *unused)
{
	(void)unused;
	reporters[crash.info->si_signo](crash.info->si_signo, crash.info, crash.context);
}

static void
examine_crash(siginfo_t *info, void *context)
{
	struct trace *trace = begin_trace();

	crash.info = info;
	crash.context = context;
	catch_fatal_signals();
	catch_signal(SIGALRM, on_crash);
	if (trace != NULL)
		trace_crash(trace, info, context);
	if (reporters[info->si_signo] != NULL && context != NULL)
		attempt(call_reporter, NULL, LONGEST_REPORT_SECONDS);
}

void
crash_report_with(int number, signal_handler *handler)
{
	reporters[number] = handler;
}

/* The signal arrives as the handler returns, so a core dump shows the fault and not the handler. */
static void
raise_again(const siginfo_t *info)
{
	sigaction(info->si_signo, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info->si_signo, info) == -1)
		tgkill(getpid(), gettid(), info->si_signo);
}

/* Within a step the signal is not blocked, and so arrives at once. */
void
crash_leave_report(void)
{
	if (crash.info != NULL && atomic_load(&tracer) == gettid())
		raise_again(crash.info);
}

/* A task that saves and restores the handler with signal(3) loses SA_SIGINFO. */
static bool
has_details(int number)
{
	struct sigaction action;

	return sigaction(number, NULL, &action) == 0 && (action.sa_flags & SA_SIGINFO) != 0;
}

static void
on_crash(int number, siginfo_t *info, void *context)
{
	siginfo_t plain = { .si_signo = number, .si_code = SI_KERNEL };

	if (atomic_load(&tracer) == gettid())
		siglongjmp(escape, 1);
	if (number == SIGALRM) {
		tgkill(getpid(), atomic_load(&tracer), SIGALRM);
		return;
	}
	if (!has_details(number) || info == NULL) {
		info = &plain;
		context = NULL;
	}
	if (getpid() == atomic_load(&mailbox->worker))
		examine_crash(info, context);
	raise_again(info);
}

/* It waits for the keeper's next signal, or a task that was asleep would run on as if woken. */
static void
on_stuck(int number, siginfo_t *info, void *context)
{
	int error = errno, asked = INQUIRY_ASKED;
	struct trace *trace;

	(void)number;
	(void)info;
	(void)context;
	if (gettid() != atomic_load(&mailbox->worker) || atomic_load(&mailbox->inquiry) != asked)
		return;
	if ((trace = begin_trace()) != NULL)
		walk_stack(trace, 0);
	atomic_store(&tracer, 0);
	atomic_compare_exchange_strong(&mailbox->inquiry, &asked, INQUIRY_ANSWERED);
	while (atomic_load(&mailbox->inquiry) == INQUIRY_ANSWERED)
		poll(NULL, 0, 1);
	errno = error;
}

/* Returns NULL, and is then not the tracer, if there is a finding or this thread has crashed. */
static struct trace *
begin_finding(const char *name)
{
	struct trace *trace;

	if (atomic_load(&tracer) == gettid())
		return NULL;
	if ((trace = begin_trace()) != NULL)
		memcpy(trace->finding, name, strnlen(name, sizeof(trace->finding) - 1));
	else
		atomic_store(&tracer, 0);
	return trace;
}

static void
end_finding(struct trace *trace)
{
	attempt(unwind_name_modules, trace, 0);
	atomic_store(&tracer, 0);
}

void
crash_note_finding(const struct finding *finding)
{
	struct trace *trace = begin_finding(finding->name);

	if (trace == NULL)
		return;
	trace->address = finding->address;
	attempt(unwind_own_stack, trace, 0);
	unwind_begin_at(trace, finding->reporter);
	unwind_begin_at(trace, finding->fault);
	end_finding(trace);
}

void
crash_note_stack(const char *name, const uint64_t *frames, size_t count)
{
	struct trace *trace = begin_finding(name);

	if (trace == NULL)
		return;
	memcpy(trace->frames, frames, count * sizeof(*frames));
	trace->frame_count = (uint8_t)count;
	end_finding(trace);
}

bool
crash_has_finding(void)
{
	return mailbox->last.trace.finding[0] != '\0';
}

int
crash_prepare(const struct parent *parent)
{
	/* A keeper that descends from a worker, as under a prepared spawner, has one already. */
	static stack_t stack = { .ss_sp = MAP_FAILED, .ss_size = STACK_SIZE };

	if (stack.ss_sp == MAP_FAILED)
		stack.ss_sp = mmap(
		    NULL, STACK_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	/* EPERM means that the run was started on an alternate stack, which then has to do. */
	if (stack.ss_sp == MAP_FAILED || (sigaltstack(&stack, NULL) == -1 && errno != EPERM))
		return -1;
	mailbox = parent->mailbox;
	atomic_store(&tracer, 0);
	catch_fatal_signals();
	if (parent->image->settings.trace_wait > 0)
		catch_signal(STUCK_SIGNAL, on_stuck);
	return 0;
}
