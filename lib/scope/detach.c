/*
 * Runs first in a new scope or spawner.  Whatever is left here of the caller's handlers, buffers
 * and descriptors, every task inherits.  The caller may have had other threads, so each call that
 * takes a lock can hang, and must come after the death signal is armed.
 */
#include "scope/detach.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/fd.h"
#include "worker/stdio.h"

/* Handlers run newest first: a task's own, then this one, which keeps the caller's from running. */
static void
guard_exit(int status, void *unused)
{
	(void)unused;
	stdio_flush();
	_exit(status);
}

/* glibc passes every kind of handler the status, as it does for on_exit but in second place. */
static void
guard_quick_exit(void *unused, int status)
{
	(void)unused;
	_exit(status);
}

static void
reset_signal_actions(void)
{
	const struct sigaction ignore = { .sa_handler = SIG_IGN },
	                       standard = { .sa_handler = SIG_DFL };
	sigset_t pending;

	sigpending(&pending);
	for (int number = 1; number < NSIG; number++) {
		/* One sent to the caller's group since the fork is not meant for us. */
		if (sigismember(&pending, number) == 1)
			sigaction(number, &ignore, NULL);
		sigaction(number, &standard, NULL); /* a few cannot be changed */
	}
}

/* The scope needs several descriptors a slot, and a common soft limit is only 1024. */
static void
raise_open_files(struct image *image)
{
	struct rlimit limit;

	if (fd_raise_limit(&limit))
		image->open_files = limit;
}

int
detach_process(struct image *image, const char *name)
{
	/* on_exit hangs if another thread held its lock at the fork.  Do not hang as an orphan. */
	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == -1 || setsid() == -1)
		return -1;
	reset_signal_actions();
	stdio_purge();
	if (on_exit(guard_exit, NULL) != 0 ||
	    at_quick_exit((void (*)(void))guard_quick_exit) != 0) {
		errno = ENOMEM;
		return -1;
	}
	if (image->name[0] == '\0')
		prctl(PR_GET_NAME, image->name);
	prctl(PR_SET_NAME, name);
	raise_open_files(image);
	/*
	 * The parent may be just one thread of the caller, so its end means nothing by itself.  But
	 * if this process is stopped, it has to wake up and look.
	 */
	return prctl(PR_SET_PDEATHSIG, SIGCONT);
}

static bool
is_shared(const struct image *image, int fd)
{
	if ((fd == STDOUT_FILENO || fd == STDERR_FILENO) &&
	    route_may_inherit(image->settings.routes[fd - STDOUT_FILENO]))
		return true;
	return fd_list_has(&image->kept, fd);
}

static int
scrub_standard(const struct image *image)
{
	for (int fd = 0; fd <= STDERR_FILENO; fd++) {
		if (is_shared(image, fd) && fcntl(fd, F_SETFD, 0) == 0)
			continue;
		close(fd);
		/* All lower numbers are in use by now. */
		if (open("/dev/null", O_RDWR) == -1)
			return -1;
	}
	return 0;
}

/* Once here, so that it costs workers nothing. */
static void
pass_lines_to_scope(const weft_route *routes)
{
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		weft_route route = routes[fd - STDOUT_FILENO];

		if (route == WEFT_ROUTE_STDOUT)
			route = routes[0];
		if (route == WEFT_ROUTE_CAPTURE || route == WEFT_ROUTE_LIVE)
			stdio_pass_lines(fd);
	}
}

static bool
is_among(int fd, const int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (fds[i] == fd)
			return true;
	return false;
}

static int
scrub_one(const struct image *image, int fd, int placeholder)
{
	if (fd <= STDERR_FILENO)
		return 0;
	if (is_shared(image, fd))
		return fcntl(fd, F_SETFD, 0);
	if (fd == image->signal_fd)
		return fcntl(fd, F_SETFD, FD_CLOEXEC);
	if (dup3(placeholder, fd, O_CLOEXEC) != -1)
		return 0;
	/* Above a limit that was lowered later, where no new file can land either. */
	return errno == EBADF ? close(fd) : -1;
}

/*
 * The caller's memory is full of descriptor numbers.  Were they merely closed, a task's own files
 * would take them over, and stale code would write there.  An O_PATH placeholder gives EBADF.
 */
int
detach_descriptors(struct image *image, const int *spared, size_t spared_count)
{
	struct fd_list *list = &image->inherited;
	int placeholder, result = 0;
	size_t count = 0;

	if (scrub_standard(image) == -1 || fd_list_open(list) == -1 ||
	    (placeholder = open("/dev/null", O_PATH | O_CLOEXEC)) == -1)
		return -1;
	for (size_t i = 0; i < list->count && result != -1; i++) {
		if (is_among(list->fds[i], spared, spared_count))
			continue;
		result = scrub_one(image, list->fds[i], placeholder);
		list->fds[count++] = list->fds[i];
	}
	list->count = count;
	pass_lines_to_scope(image->settings.routes);
	fd_close(&placeholder);
	return result;
}
