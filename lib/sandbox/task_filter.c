/*
 * Loading costs by the instruction, and one piece has the worker's pid in it, so this is put
 * together by hand.  The allow-list deals with foreign architectures.
 *
 * Each piece expects the call's number in the accumulator, and passes other calls on to the next.
 */
#include "sandbox/task_filter.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "sandbox/filter.h"
#include "sandbox/ruleset.h"

#define LOW_HALF (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? 4 : 0)
#define LOAD(offset) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offset)
#define LOAD_CALL LOAD(offsetof(struct seccomp_data, nr))
#define LOAD_ARGUMENT(index) LOAD(offsetof(struct seccomp_data, args[index]) + LOW_HALF)

/* yes and no are how many instructions to skip. */
#define JUMP(test, value, yes, no) BPF_JUMP(BPF_JMP | (test) | BPF_K, (uint32_t)(value), yes, no)
#define IF_EQUAL(value, yes, no) JUMP(BPF_JEQ, value, yes, no)
#define IF_CALL(name, yes, no) IF_EQUAL(SCMP_SYS(name), yes, no)
#define IF_ANY_BIT(bits, yes, no) JUMP(BPF_JSET, bits, yes, no)

#define RETURN(action) BPF_STMT(BPF_RET | BPF_K, action)
#define ALLOW RETURN(SECCOMP_RET_ALLOW)
#define REFUSAL (SECCOMP_RET_ERRNO | EPERM)

#define APPEND(program, ...)                                                                       \
	append(program, (const struct sock_filter[]){ __VA_ARGS__ },                               \
	    sizeof((const struct sock_filter[]){ __VA_ARGS__ }))

enum { MOST_INSTRUCTIONS = 64 };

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
	    LOAD_ARGUMENT(0),
	    IF_ANY_BIT(CLONE_THREAD, 1, 0),
	    RETURN(action),
	    ALLOW);
}

/* A descriptor that the task shares with the caller may already be aimed at the caller. */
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

/* A keeper shows its workers to /proc, and lowers the priority of a fork loop. */
static void
stop_keepers_calls(struct sock_fprog *program, uint32_t action)
{
	APPEND(program,
	    IF_CALL(prctl, 0, 2),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(PR_SET_DUMPABLE, 3, 4),
	    IF_CALL(setpriority, 0, 4),
	    LOAD_ARGUMENT(0),
	    IF_EQUAL(PRIO_PGRP, 0, 1),
	    RETURN(action),
	    ALLOW);
}

/* The worker leads the group, so only its children could leave. */
static void
stop_leaving_group(struct sock_fprog *program)
{
	APPEND(program,
	    IF_CALL(setpgid, 0, 1),
	    RETURN(REFUSAL));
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
/* clang-format on */

bool
task_filter_can_be_shared(const struct confinement *sandbox)
{
	return sandbox->landlock_abi >= ABI_SCOPES &&
	    !permits(sandbox->permissions, WEFT_PROCESSES);
}

int
task_filter_share(void)
{
	struct sock_filter code[MOST_INSTRUCTIONS];
	struct sock_fprog program = { 0, code };

	APPEND(&program, LOAD_CALL);
	stop_processes(&program, SECCOMP_RET_USER_NOTIF);
	stop_keepers_calls(&program, SECCOMP_RET_USER_NOTIF);
	stop_signals_on_io(&program, SECCOMP_RET_USER_NOTIF);
	APPEND(&program, ALLOW);
	return filter_load(&program, SECCOMP_FILTER_FLAG_NEW_LISTENER);
}

int
task_filter_load(const struct confinement *sandbox)
{
	struct sock_filter code[MOST_INSTRUCTIONS];
	struct sock_fprog program = { 0, code };

	/*
	 * The kernel runs a new filter for each call that exists, to cache the answers that depend
	 * on no argument.  That takes longer than a fork, and a look at an argument cuts it short.
	 */
	APPEND(&program, LOAD_ARGUMENT(0), LOAD_CALL);
	if (sandbox->landlock_abi < ABI_SCOPES)
		stop_signals_to_others(&program, getpid());
	if (permits(sandbox->permissions, WEFT_PROCESSES))
		stop_leaving_group(&program);
	else
		stop_processes(&program, REFUSAL);
	stop_keepers_calls(&program, REFUSAL);
	stop_signals_on_io(&program, REFUSAL);
	APPEND(&program, ALLOW);
	return filter_load(&program, 0);
}
