/*
 * These programs are written by hand, because loading costs by the instruction and one piece holds
 * the worker's process ID.  Calls of other architectures are left to the allow-list.
 *
 * A program is a series of pieces.  Each expects the call's number in the accumulator, decides
 * about its own calls, and passes all others on to the next piece.
 */
#include "sandbox/task_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "sandbox/calls.h"
#include "sandbox/filter.h"
#include "sandbox/held.h"
#include "sandbox/ruleset.h"

#define LOW_HALF (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0)
#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOAD_CALL LOAD(offsetof(struct seccomp_data, nr))
#define LOAD_ARGUMENT(index)                                                                       \
	LOAD((uint32_t)(offsetof(struct seccomp_data, args) + sizeof(uint64_t) * (index) +         \
	    LOW_HALF))

/* yes and no are how many instructions to skip. */
#define JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | (test) | BPF_K, (uint32_t)(value), yes, no)
#define IF_EQUAL(value, yes, no) JUMP(BPF_JEQ, value, yes, no)
#define IF_CALL(name, yes, no) IF_EQUAL(SCMP_SYS(name), yes, no)
#define IF_ANY_BIT(bits, yes, no) JUMP(BPF_JSET, bits, yes, no)

#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define HOLD RETURN(SECCOMP_RET_USER_NOTIF)
#define REFUSAL (SECCOMP_RET_ERRNO | EPERM)
#define FEIGNED_SUCCESS (SECCOMP_RET_ERRNO | 0)

#define APPEND(program, ...)                                                                       \
	append(program, (const struct sock_filter[]){ __VA_ARGS__ },                               \
	    sizeof((const struct sock_filter[]){ __VA_ARGS__ }))

enum { MOST_INSTRUCTIONS = 64, MOST_AHEAD_OF_LIST = 256 };
/* Since Linux 5.19: once the broker has taken a call, only a fatal signal interrupts it. */
enum { WAIT_KILLABLE = 1 << 5 };

static void
append(struct sock_fprog *program, const struct sock_filter *piece, size_t size)
{
	memcpy(program->filter + program->len, piece, size);
	program->len += (unsigned short)(size / sizeof(*piece));
}

/* clang-format off */
static void
stop_processes(struct sock_fprog *program, uint32_t action)
{
	APPEND(program,
	    IF_CALL(fork, 4, 0),
	    IF_CALL(vfork, 3, 0),
	    IF_CALL(clone, 0, 4),
	    LOAD_ARGUMENT(CLONE_FLAGS_ARGUMENT),
	    IF_ANY_BIT(CLONE_THREAD, 1, 0),
	    RETURN(action),
	    ALLOW);
}

/*
 * A descriptor that the task shares with the caller may be set to send its signals to the caller.
 */
static void
stop_signals_on_io(struct sock_fprog *program, uint32_t action)
{
	APPEND(program,
	    IF_CALL(fcntl, 0, 7),
	    LOAD_ARGUMENT(1),
	    IF_EQUAL(F_SETSIG, 3, 0),
	    IF_EQUAL(F_SETFL, 0, 3),
	    LOAD_ARGUMENT(2),
	    IF_ANY_BIT(O_ASYNC, 0, 1),
	    RETURN(action),
	    ALLOW);
}

/* Only a keeper may make itself dumpable; see confine_make_dumpable. */
static void
stop_dumpable(struct sock_fprog *program, uint32_t action)
{
	APPEND(program,
	    IF_CALL(prctl, 0, 6),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(PR_SET_DUMPABLE, 0, 3),
	    LOAD_ARGUMENT(1),
	    IF_EQUAL(0, 1, 0),
	    RETURN(action),
	    ALLOW);
}

/*
 * Nobody may leave the task's group, but posix_spawn gives up unless setpgid(0, 0) seems to work.
 */
static void
decide_setpgid(struct sock_fprog *program, uint32_t for_itself, uint32_t otherwise)
{
	APPEND(program,
	    IF_CALL(setpgid, 0, 6),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(0, 0, 3),
	    LOAD_ARGUMENT(1),
	    IF_EQUAL(0, 0, 1),
	    RETURN(for_itself),
	    RETURN(otherwise));
}

/* For broker/subgroup.h.  Neither a keeper nor a new worker makes the calls in this form. */
static void
hold_subgroups(struct sock_fprog *program)
{
	decide_setpgid(program, SECCOMP_RET_USER_NOTIF, SECCOMP_RET_ALLOW);
	APPEND(program,
	    IF_CALL(kill, 0, 4),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(0, 0, 1),
	    HOLD,
	    ALLOW);
}

/* The worker's number cannot pass to another process while anything is left in its group. */
static void
stop_signals_to_others(struct sock_fprog *program, pid_t worker)
{
	APPEND(program,
	    IF_CALL(fcntl, 0, 4),
	    LOAD_ARGUMENT(1),
	    IF_EQUAL(F_SETOWN, 0, 1),
	    RETURN(REFUSAL),
	    LOAD_CALL);
	APPEND(program,
	    IF_CALL(kill, 4, 0),
	    IF_CALL(tkill, 3, 0),
	    IF_CALL(tgkill, 2, 0),
	    IF_CALL(rt_sigqueueinfo, 1, 0),
	    IF_CALL(rt_tgsigqueueinfo, 0, 6),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(worker, 3, 0),
	    IF_EQUAL(-worker, 2, 0),
	    IF_EQUAL(0, 1, 0),
	    RETURN(REFUSAL),
	    ALLOW);
}

static void
hold_open(struct sock_fprog *program, const struct held_call *call, uint32_t mask, uint32_t value,
    bool if_equal)
{
	APPEND(program,
	    IF_EQUAL(call->number, 0, 5),
	    LOAD_ARGUMENT(call->naming == BY_BOTH ? 2 : 1),
	    BPF_STMT(BPF_ALU | BPF_AND | BPF_K, mask),
	    IF_EQUAL(value, !if_equal, if_equal),
	    HOLD,
	    ALLOW);
}

static void
hold_affinity(struct sock_fprog *program)
{
	APPEND(program,
	    IF_CALL(sched_setaffinity, 0, 4),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(0, 1, 0),
	    HOLD,
	    ALLOW);
}

/*
 * A shell that finds itself in the foreground goes on to make process groups, and complains of each
 * that is refused.  With this error it does without job control.
 */
static void
stop_job_control(struct sock_fprog *program)
{
	APPEND(program,
	    IF_CALL(ioctl, 0, 5),
	    LOAD_ARGUMENT(1),
	    IF_EQUAL(TIOCGPGRP, 1, 0),
	    IF_EQUAL(TIOCSPGRP, 0, 1),
	    RETURN(SECCOMP_RET_ERRNO | ENOTTY),
	    ALLOW);
}

/* For broker/terminal_settings.h. */
static void
hold_terminal_settings(struct sock_fprog *program)
{
	uint8_t count = (uint8_t)held_request_count;

	APPEND(program, IF_CALL(ioctl, 0, count + 3), LOAD_ARGUMENT(1));
	for (uint8_t i = 0; i < count; i++)
		APPEND(program, IF_EQUAL(held_requests[i].number, count - i, 0));
	APPEND(program, ALLOW, HOLD);
}
/* clang-format on */

/* Landlock then limits signals, and no remaining rule needs to know the worker's process ID. */
static bool
broker_can_do_all(const struct confinement *sandbox)
{
	return sandbox->landlock_abi >= ABI_SCOPES && !sandbox->has_terminal &&
	    !permits(sandbox->permissions, WEFT_PROCESSES);
}

static bool
holds_processes(const struct confinement *sandbox)
{
	return broker_can_do_all(sandbox) ||
	    (sandbox->explains && !permits(sandbox->permissions, WEFT_PROCESSES));
}

static void
hold_files(struct sock_fprog *program, const struct settings *settings)
{
	bool explains = settings->sandbox.explains;

	for (const struct held_call *call = held_calls; call < held_calls + held_call_count;
	     call++) {
		if (call->number < 0)
			continue;
		if (call->kind == HELD_OPEN && explains)
			hold_open(program, call, O_OWN, O_OWN, false);
		else if (call->kind == HELD_OPEN && settings->has_private_tmp)
			hold_open(program, call, O_TMPFILE | O_EXCL, O_TMPFILE | O_EXCL, true);
		else if (call->kind <= HELD_LINK || explains)
			APPEND(program, IF_EQUAL(call->number, 0, 1), HOLD);
	}
}

static bool
returns(const struct sock_filter *step, uint32_t action)
{
	return step->code == (BPF_RET | BPF_K) && step->k == action;
}

/*
 * Appends the allow-list, and turns each ALLOW ahead of it into a jump to it.  Calls that the list
 * would kill for, or with explains refuse, go to the broker instead, so that it can name them.
 */
static void
append_list(struct sock_fprog *program, const struct sock_fprog *list, bool explains)
{
	struct sock_filter *step = program->filter, *start = step + program->len;

	for (; step < start; step++)
		if (returns(step, SECCOMP_RET_ALLOW))
			*step = (struct sock_filter)BPF_STMT(
			    BPF_JMP | BPF_JA, (uint32_t)(start - step - 1));
	append(program, list->filter, list->len * sizeof(*step));
	for (; step < start + list->len; step++)
		if (returns(step, SECCOMP_RET_KILL_PROCESS) || (explains && returns(step, REFUSAL)))
			step->k = SECCOMP_RET_USER_NOTIF;
}

int
task_filter_load_brokered(const struct settings *settings, const struct sock_fprog *allow_list)
{
	const struct confinement *sandbox = &settings->sandbox;
	struct sock_fprog program = { 0,
		calloc(MOST_AHEAD_OF_LIST + (size_t)allow_list->len, sizeof(struct sock_filter)) };
	int listener;

	if (program.filter == NULL)
		return -1;
	APPEND(&program, LOAD_CALL);
	if (holds_processes(sandbox))
		stop_processes(&program, SECCOMP_RET_USER_NOTIF);
	if (broker_can_do_all(sandbox)) {
		stop_dumpable(&program, SECCOMP_RET_USER_NOTIF);
		stop_signals_on_io(&program, SECCOMP_RET_USER_NOTIF);
	}
	if (permits(sandbox->permissions, WEFT_PROCESSES))
		hold_subgroups(&program);
	if (sandbox->has_terminal)
		hold_terminal_settings(&program);
	hold_affinity(&program);
	hold_files(&program, settings);
	append_list(&program, allow_list, sandbox->explains);
	listener = filter_load(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER | WAIT_KILLABLE);
	if (listener == -1 && errno == EINVAL)
		listener = filter_load(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER);
	free(program.filter);
	return listener;
}

int
task_filter_load(const struct confinement *sandbox, bool is_brokered)
{
	struct sock_filter code[MOST_INSTRUCTIONS];
	struct sock_fprog program = { 0, code };

	if (is_brokered && broker_can_do_all(sandbox))
		return 0;
	/*
	 * The kernel runs a new filter on every call that exists, to cache the answers that depend
	 * on no argument.  That takes longer than a fork.  Loading an argument makes it give up.
	 */
	APPEND(&program, LOAD_ARGUMENT(0), LOAD_CALL);
	if (sandbox->landlock_abi < ABI_SCOPES)
		stop_signals_to_others(&program, getpid());
	if (permits(sandbox->permissions, WEFT_PROCESSES))
		decide_setpgid(
		    &program, is_brokered ? SECCOMP_RET_ALLOW : FEIGNED_SUCCESS, REFUSAL);
	else if (!is_brokered || !holds_processes(sandbox))
		stop_processes(&program, REFUSAL);
	if (sandbox->has_terminal)
		stop_job_control(&program);
	stop_dumpable(&program, REFUSAL);
	stop_signals_on_io(&program, REFUSAL);
	APPEND(&program, ALLOW);
	return filter_load(&program, 0);
}
