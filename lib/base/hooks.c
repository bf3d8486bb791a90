/*
 * A wait asks the runtime at intervals, and does not rely on EINTR.  That would miss a signal that
 * came just before the wait, or that went to another thread, and no condition variable gives it.
 */
#include "base/hooks.h"

#include <errno.h>
#include <stdatomic.h>
#include <sys/param.h>

#include "base/clock.h"

#define ASKING_PERIOD (50 * MILLISECOND)

static const weft_hooks none;
static const weft_hooks *_Atomic current = &none;

const weft_hooks *
weft_set_hooks(const weft_hooks *hooks)
{
	const weft_hooks *previous = atomic_exchange(&current, hooks != NULL ? hooks : &none);

	return previous != &none ? previous : NULL;
}

static void
call(void (*hook)(void))
{
	int error = errno;

	if (hook != NULL)
		hook();
	errno = error;
}

const weft_hooks *
hooks_before_fork(void)
{
	const weft_hooks *hooks = current;

	call(hooks->before_fork);
	return hooks;
}

/* Another thread may have set other hooks meanwhile, which know nothing of this fork. */
void
hooks_after_fork(const weft_hooks *hooks, bool is_child)
{
	if (!is_child)
		call(hooks->after_fork);
	else if (current != hooks)
		current = hooks;
}

/* Without hooks it writes to nothing, not even errno: in a new worker that costs a page fault. */
void
hooks_begin_worker(void)
{
	const weft_hooks *hooks = current;

	if (hooks->worker_begins != NULL)
		hooks->worker_begins();
}

int
hooks_end_task(void)
{
	const weft_hooks *hooks = current;

	return hooks->task_ends != NULL ? hooks->task_ends() : 0;
}

void
hooks_describe_stack(char *text, size_t size)
{
	const weft_hooks *hooks = current;

	if (hooks->describe_stack != NULL)
		hooks->describe_stack(text, size);
}

int64_t
hooks_wake_time(int64_t until)
{
	const weft_hooks *hooks = current;

	return hooks->is_interrupted != NULL ? MIN(until, clock_now() + ASKING_PERIOD) : until;
}

bool
hooks_want_interruption(void)
{
	static _Thread_local int64_t next_question;
	const weft_hooks *hooks = current;

	if (hooks->is_interrupted == NULL || clock_now() < next_question)
		return false;
	next_question = clock_now() + ASKING_PERIOD;
	return hooks->is_interrupted();
}
