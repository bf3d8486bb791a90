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
#include "sandbox/ruleset.h"
#include "sandbox/task_filter.h"

/*
 * If a fork handler has started a thread here, each worker would get one too, outside its sandbox.
 */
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
	if (check_single_thread() == -1 || (state->environment = inherited_copy_locale()) == NULL)
		return -1;
	inherited_load_locale();
	return filter_build(sandbox, &state->filter);
}

/*
 * Being undumpable is not enough, since exec undoes it.  A limit of 1 byte also stops a core that
 * would be piped to a program, which 0 does not.  No limit stops one that goes to a socket, so
 * coredump_filter is cleared to keep all memory out of it.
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
	state->may_be_dumpable = was_dumpable && (is_filtered || limit.rlim_max == 1);
	return setrlimit(RLIMIT_CORE, &limit);
}

/* It checks first, because a service often has none, and a filter that kills it for capset. */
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
	if (inherited_unshare_memory(state->own_mappings) == -1 ||
	    inherited_wipe_environment() == -1 || forbid_cores(state) == -1)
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

/* This is safe because Landlock keeps every confined task from reading another, or a keeper. */
bool
confine_make_dumpable(struct confine_state *state)
{
	if (!state->may_be_dumpable || prctl(PR_SET_DUMPABLE, 1) == -1)
		return false;
	state->may_be_dumpable = false;
	return true;
}

int
confine_worker(const struct confine_state *state, int ruleset)
{
	/* This cannot be inherited, or the task would share a domain with its keeper. */
	if (ruleset_enforce(ruleset) == -1 || close(ruleset) == -1)
		return -1;
	return task_filter_load(&state->sandbox, state->is_brokered);
}
