/*
 * A check stops the worker with ptrace from a helper process, and reads the whole heap.  It takes
 * as long as many forks, so it is made only after a task that has left something allocated.
 */
#include "worker/leaks.h"

#include <setjmp.h>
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
static bool is_checking_tasks, has_excused;
static pid_t checker; /* the thread that is in a check, or 0 */
static sigjmp_buf escape;

/* Where the first leak in the report, which is the largest, was allocated. */
static struct {
	uint64_t frames[TRACE_FRAMES];
	size_t count;
	bool is_whole;
} first_leak;

/* The report is the only account of it.  A frame's line is "#2 0x1234 ...", once for each function.
 */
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

/*
 * A sandbox forbids ptrace.  A check takes every lock of the sanitizer, and would wait for ever for
 * one that another thread held when the scope was forked.
 */
void
leaks_begin_run(const struct settings *settings)
{
	if (lsan_check == NULL)
		return;
	blocks_end();
	is_ruled_out |= settings->sandbox.is_on || !threads_were_none();
	is_checking_tasks = has_excused = false;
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
	is_checking_tasks = lsan_check != NULL && !is_ruled_out && !is_limited(settings, packed) &&
	    blocks_begin() == 0;
}

/* A pointer that the task left on the stack or in a register would hide its leak. */
void
leaks_check(void)
{
	if (!is_checking_tasks || !blocks_have_changed() ||
	    !(has_excused = has_excused || blocks_excuse_others() == 0))
		return;
	wipe_stack_and_registers();
	checker = gettid();
	if (sigsetjmp(escape, true) != 0)
		is_checking_tasks = false;
	else if (lsan_check() != 0)
		crash_note_stack("memory-leak", first_leak.frames, first_leak.count);
	checker = 0;
}

/* That the check cannot be made, as under a debugger, is no fault of the task. */
void
leaks_leave_check(void)
{
	if (checker == gettid())
		siglongjmp(escape, 1);
}
