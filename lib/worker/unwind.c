/*
 * Runs in a signal handler, perhaps inside malloc.  backtrace(3) would have to load libgcc_s, which
 * is unsafe now and makes every fork dearer if done before, so the library is linked with a private
 * copy of the same unwinder.  The walk ends at function.c, which has no unwind tables.
 */
#include "worker/unwind.h"

#include <signal.h>
#include <string.h>
#include <unwind.h>

/* How far below the stack pointer a function may write, or probe. */
enum { STACK_MARGIN = 64 << 10 };

struct walk {
	struct trace *trace;
	uintptr_t stack_pointer; /* at the signal; 0 while the frames are the handler's own */
};

static bool
is_overflow(const struct walk *walk, uintptr_t frame_end)
{
	const struct trace *trace = walk->trace;

	return trace->signal == SIGSEGV && trace->reason > 0 &&
	    trace->address != trace->frames[0] && trace->address < frame_end &&
	    trace->address >= walk->stack_pointer - STACK_MARGIN;
}

static _Unwind_Reason_Code
take_frame(struct _Unwind_Context *frame, void *context)
{
	struct walk *walk = context;
	struct trace *trace = walk->trace;
	int is_interrupted;
	uintptr_t address = _Unwind_GetIPInfo(frame, &is_interrupted);

	if (walk->stack_pointer == 0 && is_interrupted)
		walk->stack_pointer = _Unwind_GetCFA(frame);
	if (walk->stack_pointer == 0 || (address == 0 && !is_interrupted))
		return _URC_NO_REASON;
	if (trace->frame_count >= TRACE_FRAMES) {
		trace->flags |= TRACE_CUT;
		return _URC_END_OF_STACK;
	}
	/* A return address may already belong to the next line, or the next function. */
	trace->frames[trace->frame_count++] = is_interrupted ? address : address - 1;
	if (is_overflow(walk, _Unwind_GetCFA(frame)))
		trace->flags |= TRACE_OVERFLOW;
	return _URC_NO_REASON;
}

void
unwind_stack(struct trace *trace)
{
	_Unwind_Backtrace(take_frame, &(struct walk){ .trace = trace });
}

void
unwind_own_stack(struct trace *trace)
{
	_Unwind_Backtrace(
	    take_frame, &(struct walk){ trace, (uintptr_t)__builtin_frame_address(0) });
}

void
unwind_begin_at(struct trace *trace, uintptr_t return_address)
{
	for (uint8_t i = 0; i < trace->frame_count; i++) {
		if (trace->frames[i] == return_address - 1) {
			trace->frame_count -= i;
			memmove(trace->frames, trace->frames + i,
			    trace->frame_count * sizeof(*trace->frames));
			return;
		}
	}
}

void
unwind_name_modules(struct trace *trace)
{
	for (size_t i = 0; i < trace->frame_count; i++) {
		struct module module;

		if (module_holding(&module, (uintptr_t)trace->frames[i]))
			trace_place(trace, i, &module);
	}
}

/* NOLINTBEGIN(performance-no-int-to-ptr): registers hold addresses as numbers */
/* False on an architecture whose registers are not known here. */
static bool
get_program_counter(const mcontext_t *registers, uint64_t *address)
{
#if defined(__x86_64__)
	*address = (uint64_t)registers->gregs[REG_RIP];
	return true;
#elif defined(__aarch64__)
	*address = registers->pc;
	return true;
#else
	(void)registers;
	(void)address;
	return false;
#endif
}

static void
return_to_caller(mcontext_t *registers)
{
#if defined(__x86_64__)
	registers->gregs[REG_RIP] = *(const greg_t *)registers->gregs[REG_RSP] - 1;
	registers->gregs[REG_RSP] += (greg_t)sizeof(greg_t);
#elif defined(__aarch64__)
	registers->pc = registers->regs[30] - 1;
#else
	(void)registers;
#endif
}
/* NOLINTEND(performance-no-int-to-ptr) */

void
unwind_wild_call(struct trace *trace, mcontext_t *registers)
{
	uint64_t address;

	if (trace->signal == SIGSEGV && trace->reason > 0 &&
	    get_program_counter(registers, &address) && address == trace->address) {
		trace->frames[trace->frame_count++] = address;
		return_to_caller(registers);
	}
}

void
unwind_at_least_one(struct trace *trace, const mcontext_t *registers)
{
	if (trace->frame_count == 0 && get_program_counter(registers, trace->frames))
		trace->frame_count = 1;
}
