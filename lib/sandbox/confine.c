/* The order of the steps matters.  If any fails, the task's code does not run. */
#include "sandbox/confine.h"

#include <fcntl.h>
#include <linux/capability.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/procfs.h"
#include "proto/order.h"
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
confine_prepare(struct image *image)
{
	if (!image->settings.sandbox.is_on)
		return 0;
	if (check_single_thread() == -1 ||
	    (image->confined_environment = locale_copy_variables()) == NULL)
		return -1;
	locale_preload();
	return filter_build(&image->settings.sandbox, &image->filter);
}

/* Like the caller's other descriptors, it leaves a placeholder. */
static int
withhold_cancel_signal(struct image *image)
{
	int fd = image->signal_fd, placeholder, result;

	image->signal_fd = -1;
	if (fd == -1 || fd_list_has(&image->kept, fd))
		return 0;
	if ((placeholder = open("/dev/null", O_PATH | O_CLOEXEC)) == -1)
		return -1;
	result = dup3(placeholder, fd, O_CLOEXEC);
	fd_close(&placeholder);
	return result == -1 ? -1 : 0;
}

/* exec makes a process dumpable again.  A limit of 1 is the only one that stops a piped core. */
static int
forbid_cores(void)
{
	struct rlimit limit;

	if (prctl(PR_SET_DUMPABLE, 0) == -1 || getrlimit(RLIMIT_CORE, &limit) == -1)
		return -1;
	limit.rlim_cur = limit.rlim_max = MIN(limit.rlim_max, 1);
	return setrlimit(RLIMIT_CORE, &limit);
}

int
confine_drop_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	const struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return (int)syscall(SYS_capset, &header, none);
}

static int
share_task_filter(struct image *image, int control)
{
	static const struct report report = { .type = REPORT_LISTENER };
	struct passed_fds listener = { .count = 1, .fds = { task_filter_share() } };

	if (listener.fds[0] == -1)
		return errno == EBUSY ? 0 : -1;
	image->has_task_filter = message_send(control, &report, sizeof(report), &listener, 0) != -1;
	passed_fds_close(&listener);
	return image->has_task_filter ? 0 : -1;
}

int
confine_keeper(struct image *image, int control)
{
	if (!image->settings.sandbox.is_on)
		return 0;
	/* Mappings first, or wiping a string could write to the caller's memory. */
	if (memory_unshare() == -1 || memory_wipe_environment() == -1)
		return -1;
	if (withhold_cancel_signal(image) == -1 || forbid_cores() == -1)
		return -1;
	/* With no_new_privs, not even root gets its capabilities back by exec. */
	if (confine_drop_capabilities() == -1 || prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == -1)
		return -1;
	if (task_filter_can_be_shared(&image->settings.sandbox) &&
	    share_task_filter(image, control) == -1)
		return -1;
	/* Last, because it forbids most of the above. */
	return filter_load(&image->filter, 0);
}

int
confine_worker(const struct image *image, int ruleset)
{
	if (!image->settings.sandbox.is_on)
		return 0;
	/* Here and not in the keeper, or the task would share its domain with its keeper. */
	if (ruleset_enforce(ruleset) == -1 || close(ruleset) == -1)
		return -1;
	return image->has_task_filter ? 0 : task_filter_load(&image->settings.sandbox);
}
