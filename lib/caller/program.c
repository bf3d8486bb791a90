/*
 * vfork copies none of the caller's page tables and runs none of its fork handlers.
 *
 * The caller holds both ends of a pipe, set to send SIGKILL to the program's group on any event.
 * The caller's death is one.  So is writing a byte, which unlike kill(2) cannot hit a stranger
 * after the host has reaped the program.  The child sets that up before its exec, which posix_spawn
 * could not do, so there is no moment at which the caller's death would leave it running.
 */
#include "caller/program.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/hooks.h"
#include "base/kernel.h"
#include "base/process.h"
#include "caller/assembly.h"
#include "caller/child.h"
#include "proto/invitation.h"

enum { OUT, ERR, EXIT, EVENT_COUNT };
enum { SWITCH_ENDS = 2, MOST_OUTPUT_BYTES = 16 << 20 };

struct program {
	struct pollfd events[EVENT_COUNT];
	int switches[SWITCH_ENDS];
	struct assembly output;
	size_t output_size;
	volatile int error;     /* with which the child gave up */
	struct verdict verdict; /* if it is not the exit status that decides */
};

/* ---- In the child, which shares the caller's memory and so may call only the kernel ---- */

static int
tie(const struct program *program)
{
	if (setsid() == -1)
		return -1;
	for (int i = 0; i < SWITCH_ENDS; i++)
		if (fcntl(program->switches[i], F_SETOWN, -getpid()) == -1 ||
		    process_signal_on_io(program->switches[i], SIGKILL) == -1)
			return -1;
	return 0;
}

/* All of given are above 2, and the one that goes to INVITATION_FD comes last. */
static int
arrange_descriptors(const int *given, const struct fd_list *inherited)
{
	for (int as = STDOUT_FILENO; as <= INVITATION_FD; as++)
		if (dup2(given[as - STDOUT_FILENO], as) == -1 || fcntl(as, F_SETFD, 0) == -1)
			return -1;
	for (size_t i = 0; i < inherited->count; i++)
		if (inherited->fds[i] == STDIN_FILENO || inherited->fds[i] > INVITATION_FD)
			close(inherited->fds[i]);
	return open("/dev/null", O_RDONLY) == -1 ? -1 : 0;
}

static _Noreturn void
execute(struct program *program, const weft_spec *spec, const int *given,
    const struct fd_list *inherited)
{
	sigset_t none;

	for (int number = 1; number < NSIG; number++)
		sigaction(number, &(struct sigaction){ .sa_handler = SIG_DFL }, NULL);
	sigemptyset(&none);
	if (tie(program) == 0 && arrange_descriptors(given, inherited) == 0 &&
	    (spec->directory == NULL || chdir(spec->directory) == 0) &&
	    sigprocmask(SIG_SETMASK, &none, NULL) == 0)
		execvpe(spec->argv[0], (char *const *)spec->argv,
		    spec->environment != NULL ? (char *const *)spec->environment : environ);
	program->error = errno;
	_exit(EXIT_FAILURE);
}

/* ---- In the caller ---- */

/* Signals are blocked so that none of the caller's handlers runs in the child. */
static pid_t
spawn(struct program *program, const weft_spec *spec, const int *given)
{
	struct fd_list inherited = { 0 };
	sigset_t all, before;
	pid_t pid = -1;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	if (fd_list_open(&inherited) == 0 && (pid = vfork()) == 0)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): it is written for this */
		execute(program, spec, given, &inherited);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	fd_list_free(&inherited);
	if (program->error == 0)
		return pid;
	child_discard(pid);
	return fail(program->error);
}

/* Leaves -1 for an end that it could not make. */
static int
open_pipe(int *reader, int *writer)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) == -1)
		return -1;
	*reader = fd_lift(ends[0]);
	*writer = fd_lift(ends[1]);
	return *reader == -1 || *writer == -1 ? -1 : 0;
}

static pid_t
start(struct program *program, const weft_spec *spec, int channel)
{
	int fds[] = { -1, -1, channel };
	pid_t pid = -1;

	if (open_pipe(&program->events[OUT].fd, &fds[OUT]) == 0 &&
	    open_pipe(&program->events[ERR].fd, &fds[ERR]) == 0 &&
	    open_pipe(&program->switches[0], &program->switches[1]) == 0)
		pid = spawn(program, spec, fds);
	fd_close_all(fds, 2);
	return pid;
}

static void
read_output(struct program *program, int which)
{
	char piece[16 << 10];
	ssize_t size = TEMP_FAILURE_RETRY(read(program->events[which].fd, piece, sizeof(piece)));

	if (size <= 0)
		fd_close(&program->events[which].fd);
	else if ((program->output_size += (size_t)size) > MOST_OUTPUT_BYTES)
		program->verdict =
		    (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES };
	else
		assembly_store(&program->output, which == OUT ? FRAME_VALUE : FRAME_STDERR,
		    (weft_bytes){ piece, (size_t)size });
}

/* Its exit counts only once all that it wrote has been read. */
static void
follow(struct program *program, int64_t until)
{
	struct pollfd *events = program->events;
	bool is_gone = events[EXIT].fd == -1;

	while (program->verdict.kind == 0) {
		if (poll(events, EVENT_COUNT,
		        is_gone ? 0 : clock_timeout(hooks_wake_time(until))) == -1) {
			if (errno != EINTR)
				program->verdict =
				    (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, errno };
		} else if ((is_gone || events[EXIT].revents != 0) &&
		    (events[OUT].revents | events[ERR].revents) == 0) {
			return;
		} else if (clock_now() >= until) {
			program->verdict =
			    (struct verdict){ WEFT_ABANDONED, WEFT_CAUSE_TIMEOUT, 0 };
		} else if (hooks_want_interruption()) {
			program->verdict =
			    (struct verdict){ WEFT_ABANDONED, WEFT_CAUSE_CANCELLED, 0 };
		} else {
			for (int which = OUT; which <= ERR; which++)
				if (events[which].revents != 0)
					read_output(program, which);
		}
	}
}

/* The status is lost if the host ignores SIGCHLD or reaps all its children. */
static struct verdict
reap(int pidfd)
{
	siginfo_t info;

	if (TEMP_FAILURE_RETRY(waitid(P_PIDFD, (id_t)pidfd, &info, WEXITED)) == -1)
		return (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, ECHILD };
	if (info.si_code != CLD_EXITED)
		return (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SIGNAL, info.si_status };
	return (struct verdict){ info.si_status == 0 ? WEFT_COMPLETED : WEFT_FAILED,
		WEFT_CAUSE_RETURNED, info.si_status };
}

static struct verdict
see_out(struct program *program, pid_t pid, int64_t until)
{
	struct verdict ending;

	if ((program->events[EXIT].fd = fd_lift(process_pidfd(pid))) == -1 && errno != ESRCH) {
		ending = (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_SYSTEM, errno };
		child_discard(pid);
		return ending;
	}
	follow(program, until);
	if (TEMP_FAILURE_RETRY(write(program->switches[1], "", 1)) == -1)
		fd_close_all(program->switches, SWITCH_ENDS);
	ending = reap(program->events[EXIT].fd);
	return program->verdict.kind != 0 ? program->verdict : ending;
}

static struct verdict
explain_failure(struct program *program, const char *name)
{
	const struct verdict verdict = { WEFT_NEVER_STARTED, WEFT_CAUSE_SYSTEM, errno };
	char line[PATH_MAX];

	snprintf(line, sizeof(line), "%s could not be started\n", name);
	assembly_store(&program->output, FRAME_STDERR, (weft_bytes){ line, strlen(line) });
	return verdict;
}

void
program_run(const weft_spec *spec, int channel, weft_outcome *outcome)
{
	struct program program = {
		.events = { { -1, POLLIN, 0 }, { -1, POLLIN, 0 }, { -1, POLLIN, 0 } },
		.switches = { -1, -1 },
	};
	struct conclusion conclusion = { 0 };
	int64_t begun = clock_now();
	pid_t pid;

	assembly_init(&program.output);
	if ((pid = start(&program, spec, channel)) == -1) {
		conclusion.verdict = explain_failure(&program, spec->argv[0]);
	} else {
		conclusion.started = clock_read(CLOCK_REALTIME);
		conclusion.verdict = see_out(&program, pid,
		    spec->timeout_ms > 0 ? clock_add(begun, clock_span(spec->timeout_ms)) : NEVER);
		conclusion.wall = clock_now() - begun;
	}
	fd_close_all(program.switches, SWITCH_ENDS);
	for (int i = 0; i < EVENT_COUNT; i++)
		fd_close(&program.events[i].fd);
	assembly_finish(&program.output, 0, &conclusion, outcome);
	outcome->output = outcome->value;
	outcome->tag = spec->tag;
}
