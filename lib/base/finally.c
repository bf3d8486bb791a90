/*
 * For each frame that it passes, an unwinder calls the "personality routine" that the frame's
 * tables name.  The compiler's routine for C, which -fexceptions brings, calls back into the
 * unwinder, so the library would have to link libgcc_s, and that makes every fork dearer.  The
 * private copy for worker/unwind.c cannot stand in, since two copies do not share their state.
 *
 * So try_finally names a routine of its own, which needs nothing from the unwinder and works with
 * any.  It finds its frame's cleanup in a chain of the calls that this thread has in progress.
 */
#include "base/finally.h"

#include <stdbool.h>
#include <unwind.h>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

struct pending_cleanup {
	finally_step *cleanup;
	void *context;
	bool has_begun;
	struct pending_cleanup *outer;
};

/* The other models may allocate at the first use, and abort if they cannot. */
static _Thread_local struct pending_cleanup *innermost __attribute__((tls_model("initial-exec")));

static __attribute__((used)) _Unwind_Reason_Code
on_unwind(int version, _Unwind_Action actions)
{
	struct pending_cleanup *pending = innermost;

	(void)version;
	if ((actions & _UA_CLEANUP_PHASE) == 0)
		return _URC_CONTINUE_UNWIND;
	/* A second exception has come out of the cleanup.  As in C++, that ends the program. */
	if (pending->has_begun)
		return _URC_FATAL_PHASE2_ERROR;
	pending->has_begun = true;
#ifdef __SANITIZE_ADDRESS__ /* which is not told of the frames that a cancellation leaves */
	__asan_handle_no_return();
#endif
	pending->cleanup(pending->context);
	innermost = pending->outer;
	return _URC_CONTINUE_UNWIND;
}

static __attribute__((noinline)) void
call_protected(finally_step *body, struct pending_cleanup *pending)
{
	/* 0x1b says that the address is stored as a 32-bit distance. */
	__asm__(".cfi_personality 0x1b, on_unwind");
	innermost = pending;
	body(pending->context);
	innermost = pending->outer;
}

void
try_finally(finally_step *body, finally_step *cleanup, void *context)
{
	call_protected(body, &(struct pending_cleanup){ cleanup, context, false, innermost });
	cleanup(context);
}
