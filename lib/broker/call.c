#include "broker/call.h"

#include <fcntl.h>
#include <linux/openat2.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/kernel.h"
#include "sandbox/calls.h"

/* Most paths are short, and a read that stays within so many bytes stays within a page. */
enum { PIECE = 256 };
enum { MOST_TRIES = 100 };

bool
call_is_waiting(const struct call *call)
{
	return ioctl(call->context->listener, SECCOMP_IOCTL_NOTIF_ID_VALID, &call->notice.id) == 0;
}

/* The worker leads the task's group, and a signal of 0 tests whether the thread is its own. */
bool
call_is_from_worker(const struct call *call)
{
	return tgkill(getpgid((pid_t)call->notice.pid), (pid_t)call->notice.pid, 0) == 0;
}

int
call_answer(const struct call *call, struct seccomp_notif_resp answer)
{
	answer.id = call->notice.id;
	return ioctl(call->context->listener, SECCOMP_IOCTL_NOTIF_SEND, &answer);
}

const char *
call_read_status(const struct call *call, struct procfs_text *text)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%u/status", call->notice.pid);
	return procfs_read(text, AT_FDCWD, path);
}

bool
call_has_default_action(const struct call *call, int signal)
{
	static const char *const labels[] = { "SigBlk:", "SigIgn:", "SigCgt:" };
	struct procfs_text text;
	const char *status = call_read_status(call, &text);
	uint64_t handled = 0;

	for (size_t i = 0; i < sizeof(labels) / sizeof(*labels); i++) {
		const char *line = procfs_line(status, labels[i]);

		handled |= line != NULL ? strtoull(line, NULL, 16) : UINT64_MAX;
	}
	procfs_release(&text);
	return signal > 0 && signal <= 64 && (handled >> (signal - 1) & 1) == 0;
}

int
call_read(const struct call *call, uint64_t address, void *room, size_t size)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): an address in another process */
	const struct iovec here = { room, size }, there = { (void *)(uintptr_t)address, size };
	ssize_t got = process_vm_readv((pid_t)call->notice.pid, &here, 1, &there, 1, 0);

	if (got == -1 && errno != EFAULT)
		return fail(EPERM);
	return (size_t)got == size ? 0 : fail(EFAULT);
}

static int
read_path(const struct call *call, uint64_t address, char path[PATH_MAX])
{
	for (size_t have = 0, size; have < PATH_MAX; have += size) {
		size = PIECE - (size_t)((address + have) % PIECE);
		if (size > PATH_MAX - have)
			size = PATH_MAX - have;
		if (call_read(call, address + have, path + have, size) == -1)
			return -1;
		if (memchr(path + have, '\0', size) != NULL)
			return 0;
	}
	return fail(ENAMETOOLONG);
}

/* What follows the prefix, or NULL. */
static const char *
after(const char *path, const char *prefix)
{
	return path != NULL && strncmp(path, prefix, strlen(prefix)) == 0 ? path + strlen(prefix) :
	                                                                    NULL;
}

/* For a path such as /proc/self/fd/3/x, sets *directory and returns the rest; otherwise NULL. */
static const char *
after_own_link(const char *path, int *directory)
{
	const char *own = after(path, "/proc/self/"), *number;
	char *rest;
	long fd;

	if (own == NULL)
		own = after(path, "/proc/thread-self/");
	*directory = AT_FDCWD;
	if (after(own, "cwd") != NULL)
		return after(own, "cwd");
	number = own != NULL ? after(own, "fd/") : after(path, "/dev/fd/");
	if (number == NULL || *number < '0' || *number > '9' ||
	    (fd = strtol(number, &rest, 10)) > INT_MAX)
		return NULL;
	*directory = (int)fd;
	return rest;
}

/* libc changes the mode of an open file through /proc/self, which here would mean the broker. */
static void
resolve_own_link(struct name *name)
{
	int directory;
	const char *rest = after_own_link(name->path, &directory);

	if (rest == NULL ||
	    (*rest != '/' && (*rest != '\0' || (name->flags & AT_SYMLINK_NOFOLLOW))))
		return;
	name->directory = directory;
	name->flags |= AT_EMPTY_PATH;
	rest += strspn(rest, "/");
	memmove(name->path, rest, strlen(rest) + 1);
}

static int
read_flags(const struct call *call, struct name *name)
{
	const struct held_call *held = call->held;
	unsigned flags = held->flags != 0 ? (unsigned)call->notice.data.args[held->flags] : 0;

	name->flags = held->preset | flags;
	if (held->kind == HELD_LINK && (flags & AT_SYMLINK_FOLLOW))
		name->flags &= ~(unsigned)(AT_SYMLINK_FOLLOW | AT_SYMLINK_NOFOLLOW);
	return (name->flags & ~(unsigned)(AT_SYMLINK_NOFOLLOW | AT_EMPTY_PATH)) ? fail(EINVAL) : 0;
}

int
call_read_name(const struct call *call, unsigned argument, struct name *name)
{
	const struct held_call *held = call->held;
	const __u64 *arguments = call->notice.data.args + argument;
	uint64_t address = arguments[held->naming == BY_BOTH];
	bool sets_times = held->kind == HELD_TIMESPECS || held->kind == HELD_TIMEVALS;

	name->directory = held->naming == BY_PATH ? AT_FDCWD : (int)arguments[0];
	if (read_flags(call, name) == -1)
		return -1;
	if (held->naming == BY_FD || (sets_times && address == 0 && name->directory != AT_FDCWD)) {
		name->path[0] = '\0';
		name->flags = AT_EMPTY_PATH;
		return name->directory < 0 ? fail(EBADF) : 0;
	}
	if (read_path(call, address, name->path) == -1)
		return -1;
	resolve_own_link(name);
	return 0;
}

/* This is much faster than opening /proc/PID/fd, but works only for a process's first thread. */
static int
copy_descriptor(const struct call *call, int number)
{
	struct call_context *context = call->context;
	pid_t thread = (pid_t)call->notice.pid;
	int fd;

	if (context->may_use_pidfd && context->pidfd_thread != thread) {
		fd_close(&context->pidfd);
		context->pidfd = (int)syscall(SYS_pidfd_open, context->pidfd_thread = thread, 0);
	}
	if (context->pidfd == -1)
		return -1;
	if ((fd = (int)syscall(NR_PIDFD_GETFD, context->pidfd, number, 0)) == -1)
		context->pidfd_thread = 0; /* the ID may have passed to a new process */
	return fd;
}

static int
open_directory(const struct call *call, int directory)
{
	char path[48];
	int fd;

	if (directory >= 0 && (fd = copy_descriptor(call, directory)) != -1)
		return fd;
	if (directory == AT_FDCWD)
		snprintf(path, sizeof(path), "/proc/%u/cwd", call->notice.pid);
	else
		snprintf(path, sizeof(path), "/proc/%u/fd/%d", call->notice.pid, directory);
	fd = open(path, O_PATH | O_CLOEXEC);
	return fd != -1 ? fd : fail(errno == ENOENT ? EBADF : EPERM);
}

static int
open_at(int directory, const char *path, unsigned flags, uint64_t resolve)
{
	struct open_how how = {
		.flags = O_PATH | O_CLOEXEC | (flags & AT_SYMLINK_NOFOLLOW ? O_NOFOLLOW : 0U),
		.resolve = RESOLVE_NO_MAGICLINKS | resolve,
	};
	int fd, tries = 0;

	do /* within a root, a rename anywhere can make a step through ".." fail */
		fd = (int)syscall(SYS_openat2, directory, path, &how, sizeof(how));
	while (fd == -1 && errno == EAGAIN && ++tries < MOST_TRIES);
	if (fd != -1 || errno != ENOSYS)
		return fd;
	/* Without openat2, the links of /proc cannot be told from others, so none is followed. */
	return path_walk(
	    directory, path + (resolve != 0 ? strspn(path, "/") : 0), flags & AT_SYMLINK_NOFOLLOW);
}

int
call_open(const struct call *call, const struct name *name)
{
	int root = call->context->root, directory, fd;

	if (name->path[0] == '\0')
		return name->flags & AT_EMPTY_PATH ? open_directory(call, name->directory) :
		                                     fail(ENOENT);
	if (name->path[0] == '/')
		return open_at(root, name->path, name->flags, root != -1 ? RESOLVE_IN_ROOT : 0);
	if ((directory = open_directory(call, name->directory)) == -1)
		return -1;
	fd = open_at(directory, name->path, name->flags, 0);
	fd_close(&directory);
	return fd;
}
