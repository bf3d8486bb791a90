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

#include "worker/unwind.h"

/* A task's own SA_ONSTACK handlers get this stack too.  It takes no memory until it is used. */
enum { STACK_SIZE = 256 << 10, LONGEST_STEP_SECONDS = 2 };

static const int fatal_signals[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP, 0 };

static struct mailbox *mailbox;
static atomic_int tracer; /* the thread that is writing the trace, or 0 */
static sigjmp_buf escape; /* where that thread goes if it faults or hangs */

static void on_crash(int number, siginfo_t *info, void *context);

static void
catch_signal(int number, void (*handler)(int, siginfo_t *, void *))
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

static struct trace *
begin_trace(void)
{
	for (int none = 0; !atomic_compare_exchange_strong(&tracer, &none, gettid()); none = 0)
		poll(NULL, 0, 1);
	return memset(&mailbox->last.trace, 0, sizeof(mailbox->last.trace));
}

/* Gives the step up if it faults or, after a crash, hangs.  A stuck task keeps its own alarm. */
static void
attempt(void (*step)(struct trace *), struct trace *trace)
{
	sigset_t others, before;

	sigfillset(&others);
	for (const int *number = fatal_signals; *number != 0; number++)
		sigdelset(&others, *number);
	if (trace->signal != 0) {
		sigdelset(&others, SIGALRM);
		alarm(LONGEST_STEP_SECONDS);
	}
	if (sigsetjmp(escape, true) != 0)
		return;
	sigprocmask(SIG_SETMASK, &others, &before);
	step(trace);
	sigprocmask(SIG_SETMASK, &before, NULL);
}

static void
walk_stack(struct trace *trace)
{
	attempt(unwind_stack, trace);
	attempt(unwind_name_modules, trace);
}

/* The registers are put back for the core dump. */
static void
trace_crash(const siginfo_t *info, ucontext_t *context)
{
	struct trace *trace = begin_trace();
	mcontext_t registers;

	trace->signal = info->si_signo;
	trace->reason = info->si_code;
	trace->address = info->si_code > 0 ? (uintptr_t)info->si_addr : 0;
	catch_fatal_signals();
	catch_signal(SIGALRM, on_crash);
	if (context != NULL) {
		registers = context->uc_mcontext;
		unwind_wild_call(trace, &context->uc_mcontext);
	}
	walk_stack(trace);
	if (context != NULL) {
		context->uc_mcontext = registers;
		unwind_at_least_one(trace, &registers);
	}
}

/* The signal arrives as the handler returns, so a core dump shows the fault and not the handler. */
static void
raise_again(const siginfo_t *info)
{
	sigaction(info->si_signo, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	if (syscall(SYS_rt_tgsigqueueinfo, getpid(), gettid(), info->si_signo, info) == -1)
		tgkill(getpid(), gettid(), info->si_signo);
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
		trace_crash(info, context);
	raise_again(info);
}

/* It waits for the keeper's next signal, or a task that was asleep would run on as if woken. */
static void
on_stuck(int number, siginfo_t *info, void *context)
{
	int error = errno, asked = INQUIRY_ASKED;

	(void)number;
	(void)info;
	(void)context;
	if (gettid() != atomic_load(&mailbox->worker) || atomic_load(&mailbox->inquiry) != asked)
		return;
	walk_stack(begin_trace());
	atomic_store(&tracer, 0);
	atomic_compare_exchange_strong(&mailbox->inquiry, &asked, INQUIRY_ANSWERED);
	while (atomic_load(&mailbox->inquiry) == INQUIRY_ANSWERED)
		poll(NULL, 0, 1);
	errno = error;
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
