/* The order of the steps matters.  If any fails, the task's code does not run. */
#include "sandbox/confine.h"

#include <linux/capability.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/procfs.h"
#include "sandbox/filter.h"
#include "sandbox/locale.h"
#include "sandbox/memory.h"
#include "sandbox/ruleset.h"
#include "sandbox/task_filter.h"

/* A fork handler that started a thread here will start one in each worker, ahead of the sandbox. */
static int
check_single_thread(void)
{
	uint64_t threads;

	if (procfs_number("/proc/self/stat", STAT_THREADS, &threads) == -1)
		return -1;
	return threads == 1 ? 0 : fail(EBUSY);
}

int
confine_prepare(struct confine_state *state, const struct confinement *sandbox)
{
	state->sandbox = *sandbox;
	if (check_single_thread() == -1 || (state->environment = locale_copy_variables()) == NULL)
		return -1;
	locale_preload();
	return filter_build(sandbox, &state->filter);
}

/*
 * exec makes a process dumpable again.  Of the limits, only 1 stops a core that goes to a program,
 * and none stops one that goes to a socket.  The filter at least keeps all memory out of those.
 */
static int
forbid_cores(struct confine_state *state)
{
	bool is_filtered = fd_write_text(AT_FDCWD, "/proc/self/coredump_filter", "0") == 0;
	bool was_dumpable = prctl(PR_GET_DUMPABLE) == 1;
	struct rlimit limit;

	if (prctl(PR_SET_DUMPABLE, 0) == -1 || getrlimit(RLIMIT_CORE, &limit) == -1)
		return -1;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, 1);
	state->may_show = was_dumpable && (is_filtered || limit.rlim_max == 1);
	return setrlimit(RLIMIT_CORE, &limit);
}

/* Many a service has none, and a filter that punishes capset. */
int
confine_drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };

	if (syscall(SYS_capget, &header, held) == 0 && memcmp(held, none, sizeof(held)) == 0)
		return 0;
	return (int)syscall(SYS_capset, &header, none);
}

int
confine_keeper(struct confine_state *state, const struct settings *settings, int *listener)
{
	*listener = -1;
	/* Mappings first, or wiping a string could write to the caller's memory. */
	if (memory_unshare(state->own_mappings) == -1 || memory_wipe_environment() == -1 ||
	    forbid_cores(state) == -1)
		return -1;
	environ = state->environment;
	/* With no_new_privs, not even root gets its capabilities back by exec. */
	if (confine_drop_capabilities() == -1 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1)
		return -1;
	/* Last, because it forbids most of the above. */
	*listener = task_filter_load_brokered(settings, &state->filter);
	if ((state->is_brokered = *listener != -1))
		return 0;
	return errno == EBUSY ? filter_load(&state->filter, 0) : -1;
}

/* Landlock still keeps every confined task from reading another, or a keeper. */
bool
confine_make_dumpable(struct confine_state *state)
{
	if (!state->may_show || prctl(PR_SET_DUMPABLE, 1) == -1)
		return false;
	state->may_show = false;
	return true;
}

int
confine_worker(const struct confine_state *state, int ruleset)
{
	/* Here and not in the keeper, or the task would share its domain with its keeper. */
	if (ruleset_enforce(ruleset) == -1 || close(ruleset) == -1)
		return -1;
	return task_filter_load(&state->sandbox, state->is_brokered);
}
