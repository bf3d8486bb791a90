/*
 * posix_spawn copies none of the caller's page tables and runs none of its fork handlers.
 *
 * The caller holds both ends of a pipe, set to send SIGKILL to the program's group on any event.
 * The caller's death is one.  So is writing a byte, which unlike kill(2) cannot hit a stranger
 * after the host has reaped the program.
 */
#include "caller/program.h"

#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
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
	struct verdict verdict; /* if it is not the exit status that decides */
};

/* The posix_spawn calls return their errors, so these two do too. */
static int
close_the_rest(posix_spawn_file_actions_t *actions)
{
	struct fd_list open = { 0 };
	int error = fd_list_open(&open) == 0 ? 0 : errno;

	for (size_t i = 0; i < open.count && error == 0; i++)
		if (open.fds[i] > INVITATION_FD && open.fds[i] < sysconf(_SC_OPEN_MAX) &&
		    fcntl(open.fds[i], F_GETFD) == 0)
			error = posix_spawn_file_actions_addclose(actions, open.fds[i]);
	fd_list_free(&open);
	return error;
}

static int
add_actions(posix_spawn_file_actions_t *actions, const weft_spec *spec, const int *fds)
{
	int error = 0;

	/* All of fds are above 2, and the one that goes to INVITATION_FD comes last. */
	for (int as = STDOUT_FILENO; as <= INVITATION_FD && error == 0; as++)
		error = posix_spawn_file_actions_adddup2(actions, fds[as - STDOUT_FILENO], as);
	if (error == 0)
		error = posix_spawn_file_actions_addopen(
		    actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
	if (error == 0 && spec->directory != NULL)
		error = posix_spawn_file_actions_addchdir_np(actions, spec->directory);
	return error == 0 ? close_the_rest(actions) : error;
}

static pid_t
spawn(const weft_spec *spec, const int *fds)
{
	char *const *environment =
	    spec->environment != NULL ? (char *const *)spec->environment : environ;
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t signals;
	pid_t pid;
	int error;

	posix_spawn_file_actions_init(&actions);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(
	    &attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGDEF | POSIX_SPAWN_SETSIGMASK);
	sigfillset(&signals);
	posix_spawnattr_setsigdefault(&attributes, &signals);
	sigemptyset(&signals);
	posix_spawnattr_setsigmask(&attributes, &signals);
	if ((error = add_actions(&actions, spec, fds)) == 0)
		error = posix_spawnp(&pid, spec->argv[0], &actions, &attributes,
		    (char *const *)spec->argv, environment);
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
	return error == 0 ? pid : fail(error);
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
		pid = spawn(spec, fds);
	fd_close_all(fds, 2);
	return pid;
}

static int
tie(struct program *program, pid_t pid)
{
	for (int i = 0; i < SWITCH_ENDS; i++)
		if (fcntl(program->switches[i], F_SETOWN, -pid) == -1 ||
		    process_signal_on_io(program->switches[i], SIGKILL) == -1)
			return -1;
	return program->events[EXIT].fd = fd_lift(process_pidfd(pid));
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

	if (tie(program, pid) == -1 && errno != ESRCH) {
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
