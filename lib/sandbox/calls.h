/* What differs from one processor's system calls to another's, and the calls that headers lack. */
#ifndef SANDBOX_CALLS_H
#define SANDBOX_CALLS_H

#include <stdbool.h>

/*
 * A filter that overlooks one of a processor's calls or arguments lets a task out without a sign.
 * So a processor joins this list only when the tests in test/sandbox have passed on it.
 */
#if (defined(__x86_64__) || defined(__AARCH64EL__)) && defined(__LP64__)
#define PROCESSOR_IS_SUPPORTED true
#else
#define PROCESSOR_IS_SUPPORTED false
#endif

/* Which argument of clone holds its flags. */
#ifdef __s390__
enum { CLONE_FLAGS_ARGUMENT = 1 };
#else
enum { CLONE_FLAGS_ARGUMENT = 0 };
#endif

/* Since Linux 5.1 a new call has one number on all processors but Alpha and MIPS. */
enum {
	NR_PIDFD_GETFD = 438,
	NR_FACCESSAT2,
	NR_EPOLL_PWAIT2 = 441,
	NR_MEMFD_SECRET = 447,
	NR_FUTEX_WAITV = 449,
};

/* The options of prctl that are newer than Linux 5.10. */
enum {
	OPTION_SET_USER_DISPATCH = 59,
	OPTION_PAC_SET_KEYS,
	OPTION_PAC_GET_KEYS,
	OPTION_SME_SET_VL = 63,
	OPTION_SME_GET_VL,
	OPTION_SET_MDWE,
	OPTION_GET_MDWE,
	OPTION_GET_MEMORY_MERGE = 68,
	OPTION_GET_SHADOW_STACK = 74,
	OPTION_SET_SHADOW_STACK,
	OPTION_LOCK_SHADOW_STACK,
	OPTION_TIMER_IDS,
	OPTION_GET_AUXV = 0x41555856,
	OPTION_SET_VMA = 0x53564d41,
};

#endif
