/*
 * Every worker pays for loading this, by the instruction, and it has the worker's pid in it.  So it
 * is put together by hand.  The inherited filter has already dealt with foreign architectures.
 *
 * Each piece expects the call's number in the accumulator, and passes other calls on to the next.
 */
#include "sandbox/latch.h"

#include <errno.h>
#include <fcntl.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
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

#define ALLOW BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)
#define REFUSE(error) BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | (error))

#define APPEND(end, piece) mempcpy(end, piece, sizeof(piece))

enum { MOST_INSTRUCTIONS = 48 };

/*
 * On loading a filter, the kernel runs it for each call that exists, to cache the answers that do
 * not depend on arguments.  That takes longer than a fork, and a look at an argument cuts it short.
 */
static const struct sock_filter start[] = {
	LOAD_ARGUMENT(0),
	LOAD_CALL,
};

/* Calls newer than the allow-list.  libc falls back to an older one only after this error. */
static const struct sock_filter no_newer_calls[] = {
	JUMP(BPF_JGT, SCMP_SYS(futex_waitv), 0, 1),
	REFUSE(ENOSYS),
};

/* Leaving the group, and having a descriptor send signals. */
static const struct sock_filter no_keeping[] = {
	IF_CALL(setpgid, 7, 0),
	IF_CALL(fcntl, 0, 8),
	LOAD_ARGUMENT(1),
	IF_EQUAL(F_SETOWN, 4, 0),
	IF_EQUAL(F_SETSIG, 3, 0),
	IF_EQUAL(F_SETFL, 0, 3),
	LOAD_ARGUMENT(2),
	IF_ANY_BIT(O_ASYNC, 0, 1),
	REFUSE(EPERM),
	ALLOW,
};

static const struct sock_filter only_threads[] = {
	IF_CALL(fork, 4, 0),
	IF_CALL(vfork, 3, 0),
	IF_CALL(clone, 0, 4),
	LOAD_ARGUMENT(0),
	IF_ANY_BIT(CLONE_THREAD, 1, 0),
	REFUSE(EPERM),
	ALLOW,
};

static const struct sock_filter finish[] = { ALLOW };

/* The worker's number cannot pass to another process while anything is left in its group. */
static struct sock_filter *
append_only_own_signals(struct sock_filter *end, pid_t worker)
{
	const struct sock_filter piece[] = {
		IF_CALL(kill, 4, 0),
		IF_CALL(tkill, 3, 0),
		IF_CALL(tgkill, 2, 0),
		IF_CALL(rt_sigqueueinfo, 1, 0),
		IF_CALL(rt_tgsigqueueinfo, 0, 6),
		LOAD_ARGUMENT(0),
		IF_EQUAL(worker, 3, 0),
		IF_EQUAL(-worker, 2, 0),
		IF_EQUAL(0, 1, 0),
		REFUSE(EPERM),
		ALLOW,
	};

	return APPEND(end, piece);
}

int
latch_close(const struct confinement *sandbox)
{
	struct sock_filter code[MOST_INSTRUCTIONS], *end = code;

	end = APPEND(end, start);
	end = APPEND(end, no_newer_calls);
	end = APPEND(end, no_keeping);
	if (!permits(sandbox->permissions, WEFT_PROCESSES))
		end = APPEND(end, only_threads);
	if (sandbox->landlock_abi < ABI_SCOPES)
		end = append_only_own_signals(end, getpid());
	end = APPEND(end, finish);
	return filter_load(&(struct sock_fprog){ (unsigned short)(end - code), code });
}
