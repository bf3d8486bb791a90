/*
 * A check stops the worker with ptrace from a helper process, and reads the whole heap.  It takes
 * as long as many forks, so it is made only after a task that has left something allocated.
 *
 * A worker inherits the caller's heap, with any leaks in it, and no task is to blame for those.  So
 * the scope has the sanitizer ignore every block until a worker begins.
 */
#include "worker/leaks.h"

#include <setjmp.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/threads.h"
#include "base/wipe.h"
#include "worker/blocks.h"
#include "worker/crash.h"
#include "worker/hook.h"
#include "worker/sanitizer_api.h"

static bool is_ruled_out; /* for the runs that its tasks start, too */
static bool has_excused, is_checking_tasks;
static pid_t checker; /* the thread that is in a check, or 0 */
static sigjmp_buf escape;

/* The hashes of the blocks that were allocated since the last task, less those that were freed. */
static _Atomic uint64_t balance;

/* Where the first leak in the report, which is the largest, was allocated. */
static struct {
	uint64_t frames[TRACE_FRAMES];
	size_t count;
	bool is_whole;
} first_leak;

/* Only the report tells of it.  A frame's line is "#2 0x1234 ...", once for each function. */
static void
on_print(const char *text)
{
	while (checker != 0 && !first_leak.is_whole && (text = strstr(text, "  #")) != NULL) {
		size_t count = first_leak.count;
		char *end;
		uint64_t number = strtoull(text + strlen("  #"), &end, 10);
		uint64_t address = strtoull(end, &end, 16);

		first_leak.is_whole = (number == 0 && count > 0) || count == TRACE_FRAMES;
		if (!first_leak.is_whole && address != 0 &&
		    (count == 0 || address != first_leak.frames[count - 1]))
			first_leak.frames[first_leak.count++] = address;
		text = end;
	}
}

static uint64_t
hash(const void *block)
{
	uint64_t mixed = (uintptr_t)block * UINT64_C(0x9e3779b97f4a7c15);

	return mixed ^ (mixed >> 29);
}

static void
on_malloc(const void *block, size_t size)
{
	(void)size;
	balance += hash(block);
}

static void
on_free(const void *block)
{
	balance -= hash(block);
}

/*
 * A sandbox forbids ptrace.  A check takes every lock of the sanitizer, and would wait for ever for
 * one that another thread held when the scope was forked.
 */
void
leaks_begin_run(const struct settings *settings)
{
	static bool has_hooks;

	if (lsan_check == NULL)
		return;
	is_ruled_out |= settings->sandbox.is_on || !threads_were_none();
	has_hooks = has_hooks || heap_add_hooks(on_malloc, on_free) != 0;
	has_excused = !is_ruled_out && has_hooks && blocks_excuse_all() == 0;
	if (!has_excused)
		return;
	lsan_ignore_new();
	hook_divert((any_hook *)sanitizer_on_print, (any_hook *)on_print);
}

/* The helper process, with its memory and descriptors, would count against the task. */
static bool
is_limited(const struct settings *settings, const struct packed *packed)
{
	struct amounts limits = limits_for(settings, packed_limits(packed));

	return limits.of[LIMIT_MEMORY] != 0 || limits.of[LIMIT_PIDS] != 0 ||
	    settings->quota[WEFT_MEMORY_BYTES] != 0 || settings->quota[WEFT_OPEN_FILES] != 0;
}

void
leaks_begin_worker(const struct settings *settings, const struct packed *packed)
{
	is_checking_tasks = has_excused && !is_limited(settings, packed);
	if (has_excused)
		lsan_heed_new();
	balance = 0;
}

/* A pointer that the task left on the stack or in a register would hide its leak. */
void
leaks_check(void)
{
	if (!is_checking_tasks || balance == 0)
		return;
	wipe_stack_and_registers();
	checker = gettid();
	if (sigsetjmp(escape, true) != 0)
		is_checking_tasks = false;
	else if (lsan_check() != 0)
		crash_note_stack("memory-leak", first_leak.frames, first_leak.count);
	checker = 0;
	balance = 0;
}

/* That the check cannot be made, as under a debugger, is no fault of the task. */
void
leaks_leave_check(void)
{
	if (checker == gettid())
		siglongjmp(escape, 1);
}
