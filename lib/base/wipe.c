#include "base/wipe.h"

#include <limits.h>
#include <string.h>

#if defined(__x86_64__)

/* The ABI lets a call change every vector register, so none is declared as clobbered. */
static __attribute__((noinline)) void
wipe_registers(void)
{
	if (__builtin_cpu_supports("avx512f"))
		__asm__ volatile(".irp n,16,17,18,19,20,21,22,23,24,25,26,27,28,29,30,31\n"
		                 "vpxord %zmm\\n, %zmm\\n, %zmm\\n\n"
		                 ".endr");
	if (__builtin_cpu_supports("avx"))
		__asm__ volatile("vzeroall");
	else
		__asm__ volatile(".irp n,0,1,2,3,4,5,6,7,8,9,10,11,12,13,14,15\n"
		                 "pxor %xmm\\n, %xmm\\n\n"
		                 ".endr");
}

#else

static __attribute__((noinline, zero_call_used_regs("all"))) void
wipe_registers(void)
{
	__asm__ volatile("");
}

#endif

__attribute__((noinline)) void
wipe_stack_and_registers(void)
{
	char frames[3 * PATH_MAX]; /* the largest build a path there, as execvp does */

	explicit_bzero(frames, sizeof(frames));
	wipe_registers();
}
