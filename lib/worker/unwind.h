/* Walks the stack of a fault.  On a damaged one, any of these may fault or hang. */
#ifndef WORKER_UNWIND_H
#define WORKER_UNWIND_H

#include <ucontext.h>

#include "proto/trace.h"

/* Call these from the handler.  The trace stays valid if they are cut short. */
void unwind_stack(struct trace *trace);
void unwind_name_modules(struct trace *trace);
/* Where there is no signal: from this very call outwards. */
void unwind_own_stack(struct trace *trace);
/* Drops the frames inside the call that would return there, if there is such a call. */
void unwind_begin_at(struct trace *trace, uintptr_t return_address);

/*
 * If the fault was a call to an address that holds no code, makes that the first frame and changes
 * the registers to those of its caller, from which the walk can go on.
 */
void unwind_wild_call(struct trace *trace, mcontext_t *registers);
/* After a walk that found nothing, as when the code itself could not be read. */
void unwind_at_least_one(struct trace *trace, const mcontext_t *registers);

#endif
