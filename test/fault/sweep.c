#include "fault/sweep.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>

#include "fault/inject.h"

enum { MOST_HITS = 24, MOST_COMPLAINTS = 10, FEW_TRIALS = 20, HIGHEST_FD = 64 };

static const struct cast *current_cast;
static void (*current_play)(void);
static unsigned trials, fired, complaints;

/* ---- In the caller ---- */

static bool
is_call(const char *name)
{
	return strcmp(injector->fault.site->call->name, name) == 0;
}

/* The library names a shortage in its own way, and can only tell that a process has died. */
static bool
is_explained(int error)
{
	const struct fault *fault = &injector->fault;

	switch (error) {
	case ENOMEM:
	case EMFILE:
	case EPIPE:
		return true;
	case EOWNERDEAD:
		return fault->site->role != ROLE_KEEPER && fault->site->role != ROLE_BROKER;
	case EPROTO: /* a reused worker's later results lie behind one that could not be read */
		return is_call("read");
	case EBADF: /* a worker that was forked ahead always has room for the launch's descriptors
	             */
		return is_call("recvmsg") && fault->site->role == ROLE_WORKER;
	case EIO: /* stands for any read of the compiled filter that falls short */
		return fault->error == EIO || is_call("pread");
	case ENOSYS: /* a probe cannot tell a refusal from an absence; nor a call, a lost broker */
		return fault->error == ENOSYS || is_call("readlink") || is_call("access") ||
		    fault->mode == MODE_FAMINE || fault->site->role == ROLE_BROKER;
	case ENOTSUP:
		return fault->error == EPERM || fault->error == ENOSYS || fault->error == ENOTSUP;
	default:
		return error == fault->error;
	}
}

/* An interrupted call excuses nothing. */
static bool
is_excused(struct ending ending)
{
	if (!injector->has_fired || injector->fault.error == EINTR)
		return false;
	if (ending.kind != WEFT_CRASHED && ending.kind != WEFT_NEVER_STARTED)
		return false;
	if (ending.cause == WEFT_CAUSE_STATE_LOST)
		return ending.kind == WEFT_NEVER_STARTED;
	return ending.cause == WEFT_CAUSE_SCOPE_LOST ||
	    (ending.cause == WEFT_CAUSE_SYSTEM && is_explained(ending.code));
}

static uint64_t
open_descriptors(void)
{
	uint64_t open = 0;

	for (int fd = 0; fd < HIGHEST_FD; fd++)
		open |= (uint64_t)(fcntl(fd, F_GETFD) != -1) << fd;
	return open;
}

static bool
mask_is(const sigset_t *expected)
{
	sigset_t mask;

	sigprocmask(SIG_SETMASK, NULL, &mask);
	for (int signal = 1; signal < NSIG; signal++)
		if (sigismember(&mask, signal) != sigismember(expected, signal))
			return false;
	return true;
}

static void
play_and_look_around(void)
{
	uint64_t descriptors = open_descriptors();
	sigset_t mask;

	sigemptyset(&mask);
	sigaddset(&mask, SIGUSR2);
	sigprocmask(SIG_SETMASK, &mask, NULL);
	inject_assume(ROLE_CALLER);
	current_play();
	if (holdings.blocks != 0 || holdings.mapped_bytes != 0)
		complain("leaked %ld blocks and %ld mapped bytes", holdings.blocks,
		    holdings.mapped_bytes);
	if (open_descriptors() != descriptors)
		complain("the caller's descriptors changed");
	if (!mask_is(&mask))
		complain("the signal mask changed");
	if (waitpid(-1, NULL, WNOHANG | __WALL) != -1)
		complain("the caller was left a child");
	for (size_t task = 0; task < CAST_SIZE; task++)
		if (has_processes(task))
			complain("task %zu outlived its run", task);
}

weft_run *
sweep_run(int limit)
{
	weft_run *run = weft_new();

	if (run == NULL) {
		judge_refusal("weft_new");
		return NULL;
	}
	if (limit > 0)
		weft_limit(run, limit);
	return run;
}

weft_run *
sweep_run_of_cast(int limit)
{
	weft_run *run = sweep_run(limit);

	cast_add(run);
	return run;
}

weft_run *
sweep_with_signal(weft_run *run)
{
	weft_signal *signal = weft_cancel_signal();

	if (signal == NULL) {
		judge_refusal("weft_cancel_signal");
		weft_free(run);
		return NULL;
	}
	weft_cancel_with(run, signal);
	weft_signal_free(signal);
	return run;
}

weft_run *
sweep_with_spawner(weft_run *run)
{
	weft_spawner *spawner = weft_spawner_new();

	if (spawner == NULL) {
		judge_refusal("weft_spawner_new");
		weft_free(run);
		return NULL;
	}
	weft_spawn_from(run, spawner);
	weft_spawner_free(spawner);
	return run;
}

void
sweep_start(weft_run *run)
{
	weft_account *account = weft_start(run);

	if (account != NULL)
		judge_account(account);
	else if (run != NULL)
		judge_refusal("weft_start");
	weft_account_free(account);
	weft_free(run);
}

/* ---- In the test ---- */

static const char *
trial(struct fault fault)
{
	int status;

	injector->fault = fault;
	injector->hits = 0;
	injector->has_fired = false;
	if (!cast_outwait(cast_begin(current_cast, play_and_look_around), &status))
		complain("the caller hung");
	else if (status != 0)
		complain("the caller ended with wait status %#x", (unsigned)status);
	return cast_end();
}

/* The offsets are for addr2line. */
static void
print_complaint(const struct fault *fault, const char *complaint)
{
	static const char *const roles[] = { "", "caller", "spawner", "scope", "broker", "keeper",
		"worker" };
	static const char *const modes[] = { "", "once", "persistently", "and a famine" };
	Dl_info program;

	dladdr(fault->site->path[0], &program);
	printf("%s's %s, hit %u, %s %s: %s\n\tat", roles[fault->site->role],
	    fault->site->call->name, fault->hit, errno_name(fault->error), modes[fault->mode],
	    complaint);
	for (int i = 0; i < PATH_LENGTH; i++)
		printf(" %#tx", (char *)fault->site->path[i] - 1 - (char *)program.dli_fbase);
	putchar('\n');
	fflush(stdout);
}

static void
try(struct fault fault)
{
	const char *complaint;

	if (fault.error == 0 || complaints == MOST_COMPLAINTS)
		return;
	complaint = trial(fault);
	trials++;
	fired += injector->has_fired;
	if (complaint != NULL) {
		print_complaint(&fault, complaint);
		complaints++;
	}
}

static void
try_hit(const struct site *site, unsigned hit, bool is_full)
{
	const int *errors = site->call->errors;

	for (int i = 0; i < MOST_ERRORS; i++)
		try((struct fault){ MODE_ONCE, site, hit, errors[i] });
	if (is_full || errors[0] != ENOMEM)
		try((struct fault){ MODE_PERSISTENT, site, hit, errors[0] });
	if (is_full || errors[0] == ENOMEM)
		try((struct fault){ MODE_FAMINE, site, hit, errors[0] });
}

static void
take_census(void)
{
	const char *complaint;

	for (size_t i = 0; i < MOST_SITES; i++)
		injector->sites[i].hits = 0;
	complaint = trial((struct fault){ MODE_CENSUS });
	ck_assert_msg(complaint == NULL, "with no fault: %s", complaint);
}

/* So that the scope has a limit to raise, and its workers one to put back. */
static void
lower_open_files(void)
{
	struct rlimit limit;

	ASSERT_OK(getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = HIGHEST_FD;
	ASSERT_OK(setrlimit(RLIMIT_NOFILE, &limit));
}

void
sweep(const struct cast *cast, void (*play)(void))
{
	bool is_full = getenv("WEFT_SWEEP") != NULL, is_known[MOST_SITES];

	current_cast = cast;
	current_play = play;
	for (size_t i = 0; i < MOST_SITES; i++)
		is_known[i] = injector->sites[i].key != 0;
	lower_open_files();
	cast_open(is_excused);
	take_census();
	for (size_t i = 0; i < MOST_SITES; i++) {
		const struct site *site = &injector->sites[i];
		unsigned hits = is_full ? MOST_HITS : !is_known[i];

		for (unsigned hit = 0; hit < hits && hit < site->hits; hit++)
			try_hit(site, hit, is_full);
	}
	printf("%u faults in %u trials\n", fired, trials);
	ck_assert_msg(complaints == 0, "%u faults were mishandled, as listed above", complaints);
	/* Timing can take a run past a site, but not past most of them. */
	ck_assert_uint_ge(fired + FEW_TRIALS, trials / 2);
}
