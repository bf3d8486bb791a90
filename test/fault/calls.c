/*
 * The stand-ins: faulty_NAME takes the place of NAME in the library.  Each fails with errors that
 * Linux can give there.  A name that is not here has to be in infallible.txt.
 */
#include <argz.h>
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/futex.h>
#include <poll.h>
#include <sched.h>
#include <search.h>
#include <seccomp.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <sys/uio.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/kernel.h"
#include "fault/inject.h"

#define FAILS_AS(name, ...)                                                                        \
	({                                                                                         \
		static const struct call call_ = { name, { __VA_ARGS__ } };                        \
		inject(&call_, __builtin_return_address(0));                                       \
	})
#define FAILS(...) FAILS_AS(__func__ + strlen("faulty_"), __VA_ARGS__)

/* NOLINTBEGIN(bugprone-macro-parentheses): they take types and lists of parameters */
#define STAND_IN(type, failure, name, parameters, arguments, ...)                                  \
	type faulty_##name parameters                                                              \
	{                                                                                          \
		return FAILS_AS(#name, __VA_ARGS__) ? failure : name arguments;                    \
	}
/* NOLINTEND(bugprone-macro-parentheses) */
#define INT(...) STAND_IN(int, -1, __VA_ARGS__)
#define SIZE(...) STAND_IN(ssize_t, -1, __VA_ARGS__)
#define POINTER(...) STAND_IN(void *, NULL, __VA_ARGS__)

/* The optional argument of a call such as fcntl.  One that was not passed is never looked at. */
#define NEXT_ARGUMENTS(last, words)                                                                \
	do {                                                                                       \
		va_list list_;                                                                     \
		va_start(list_, last);                                                             \
		for (size_t i_ = 0; i_ < sizeof(words) / sizeof(long); i_++)                       \
			(words)[i_] = va_arg(list_, long);                                         \
		va_end(list_);                                                                     \
	} while (0)

/* ---- Memory ---- */

static void *
counted(void *block, bool is_new)
{
	holdings.blocks += block != NULL && is_new;
	return block;
}

void *
faulty_malloc(size_t size)
{
	return FAILS(ENOMEM) ? NULL : counted(malloc(size), true);
}

void *
faulty_calloc(size_t count, size_t size)
{
	return FAILS(ENOMEM) ? NULL : counted(calloc(count, size), true);
}

void *
faulty_realloc(void *block, size_t size)
{
	bool is_new = block == NULL;

	return FAILS(ENOMEM) ? NULL : counted(realloc(block, size), is_new);
}

void *
faulty_reallocarray(void *block, size_t count, size_t size)
{
	bool is_new = block == NULL;

	return FAILS(ENOMEM) ? NULL : counted(reallocarray(block, count, size), is_new);
}

char *
faulty_strdup(const char *text)
{
	return FAILS(ENOMEM) ? NULL : counted(strdup(text), true);
}

char *
faulty_realpath(const char *path, char *room)
{
	return FAILS(ENOMEM) ? NULL : counted(realpath(path, room), room == NULL);
}

error_t
faulty_argz_create(char *const *argv, char **joined, size_t *size)
{
	error_t error = FAILS(ENOMEM) ? ENOMEM : argz_create(argv, joined, size);

	holdings.blocks += error == 0;
	return error;
}

void
faulty_free(void *block)
{
	holdings.blocks -= block != NULL;
	free(block);
}

int
faulty_vasprintf(char **text, const char *format, va_list arguments)
{
	int size = FAILS(ENOMEM) ? -1 : vasprintf(text, format, arguments);

	holdings.blocks += size != -1;
	return size;
}

int
faulty_asprintf(char **text, const char *format, ...)
{
	va_list arguments;
	int size;

	va_start(arguments, format);
	size = faulty_vasprintf(text, format, arguments);
	va_end(arguments);
	return size;
}

ssize_t
faulty_getdelim(char **line, size_t *room, int end, FILE *file)
{
	bool is_new = *line == NULL;
	ssize_t size = FAILS(ENOMEM) ? -1 : getdelim(line, room, end, file);

	counted(*line, is_new);
	return size;
}

ssize_t
faulty_getline(char **line, size_t *room, FILE *file)
{
	return faulty_getdelim(line, room, '\n', file);
}

static void *
mapped(void *memory, size_t old_size, size_t size)
{
	if (memory != MAP_FAILED)
		holdings.mapped_bytes += (long)size - (long)old_size;
	return memory;
}

void *
faulty_mmap(void *at, size_t size, int access, int flags, int fd, off_t offset)
{
	if (FAILS(ENOMEM))
		return MAP_FAILED;
	/*
	 * The sandbox covers every shared mapping, and its workers still have to find their
	 * faults.
	 */
	return at == injector ? at : mapped(mmap(at, size, access, flags, fd, offset), 0, size);
}

void *
faulty_mremap(void *memory, size_t old_size, size_t size, int flags, ...)
{
	return FAILS(ENOMEM) ? MAP_FAILED :
	                       mapped(mremap(memory, old_size, size, flags), old_size, size);
}

int
faulty_munmap(void *memory, size_t size)
{
	holdings.mapped_bytes -= (long)size;
	return munmap(memory, size);
}

int
faulty_on_exit(void (*handler)(int, void *), void *argument)
{
	return FAILS(ENOMEM) ? -1 : on_exit(handler, argument);
}

INT(at_quick_exit, (void (*handler)(void)), (handler), ENOMEM)

INT(mprotect, (void *at, size_t size, int access), (at, size, access), ENOMEM)
INT(mincore, (void *at, size_t size, unsigned char *pages), (at, size, pages), EAGAIN)
INT(madvise, (void *at, size_t size, int advice), (at, size, advice), ENOMEM, EAGAIN)

/* ---- Processes ---- */

static pid_t
descend(pid_t pid)
{
	enum role role = inject_role();

	if (pid == 0 && role == ROLE_SCOPE) /* until it calls itself a broker */
		inject_assume(ROLE_KEEPER);
	else if (pid == 0 && role != ROLE_NONE && role != ROLE_WORKER)
		inject_assume(role == ROLE_CALLER ? ROLE_SCOPE : role + 1);
	return pid;
}

pid_t
faulty_fork(void)
{
	return FAILS(EAGAIN, ENOMEM) ? -1 : descend(fork());
}

/* The child runs on its parent's stack, so the stand-in must leave no frame there. */
#if __has_attribute(musttail)
#define FRAMELESS
#define JUMP __attribute__((musttail)) return
#else
#define FRAMELESS __attribute__((optimize("O2"), no_sanitize("address", "thread", "undefined")))
#define JUMP return
#endif

FRAMELESS pid_t
faulty_vfork(void)
{
	static pid_t (*volatile real_vfork)(void) = vfork;

	if (FAILS(EAGAIN, ENOMEM))
		return -1;
	inject_expect_vfork();
	JUMP real_vfork(); /* NOLINT(clang-analyzer-unix.Vfork): a jump, and no return */
}

int
faulty_prctl(int option, ...)
{
	long words[4];

	NEXT_ARGUMENTS(option, words);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): that is how prctl takes a name */
	if (option == PR_SET_NAME && strcmp((const char *)words[0], "weft-spawner") == 0)
		inject_assume(ROLE_SPAWNER);
	/* NOLINTNEXTLINE(performance-no-int-to-ptr) */
	if (option == PR_SET_NAME && strcmp((const char *)words[0], "weft-broker") == 0)
		inject_assume(ROLE_BROKER);
	return option != PR_GET_SECCOMP && FAILS(EPERM) ?
	    -1 :
	    prctl(option, words[0], words[1], words[2], words[3]);
}

/* Only a process that is gone cannot be signalled, and probes and futexes need no memory. */
static const struct call *
raw_call(long number, const long *words)
{
	static const struct call pidfd_open = { "pidfd_open", { EMFILE, ENOSYS } },
	                         close_range = { "close_range", { ENOSYS } },
	                         clone = { "clone", { EAGAIN, EPERM } },
	                         probe = { "probe", { ENOSYS } }, futex = { "futex", { 0, EINTR } },
	                         other = { "syscall", { ENOMEM, EPERM } };

	switch (number) {
	case SYS_pidfd_send_signal:
		return NULL;
	case SYS_pidfd_open:
		return &pidfd_open;
	case SYS_close_range:
		return &close_range;
	case SYS_clone:
		return &clone;
	case SYS_futex:
		return words[1] == FUTEX_WAIT ? &futex : NULL;
	case SYS_seccomp:
		return words[2] == 0 ? &probe : &other;
	case SYS_landlock_create_ruleset:
		return words[0] == 0 ? &probe : &other;
	default:
		return &other;
	}
}

long
faulty_syscall(long number, ...)
{
	const struct call *call;
	long words[5], result; /* a sixth would be on the stack, and no call here has one */

	NEXT_ARGUMENTS(number, words);
	if ((call = raw_call(number, words)) != NULL && inject(call, __builtin_return_address(0)))
		return -1;
	result = syscall(number, words[0], words[1], words[2], words[3], words[4]);
	return number == SYS_clone ? descend((pid_t)result) : result;
}

pid_t
faulty_waitpid(pid_t pid, int *status, int options)
{
	return (options & WNOHANG) == 0 && FAILS(0, EINTR) ? -1 : waitpid(pid, status, options);
}

int
faulty_waitid(idtype_t type, id_t id, siginfo_t *info, int options)
{
	return (options & WNOHANG) == 0 && FAILS(0, EINTR) ? -1 : waitid(type, id, info, options);
}

/* These return their errors. */
#define ERROR(...) STAND_IN(int, errno, __VA_ARGS__)

ERROR(ttyname_r, (int fd, char *room, size_t size), (fd, room, size), ENOMEM)
INT(execvp, (const char *file, char *const *argv), (file, argv), ENOMEM, EAGAIN)
INT(execvpe, (const char *file, char *const *argv, char *const *environment),
    (file, argv, environment), ENOMEM, EAGAIN)
INT(sigaltstack, (const stack_t *stack, stack_t *old), (stack, old), ENOMEM)
POINTER(dlsym, (void *handle, const char *name), (handle, name), ENOMEM)
INT(setsid, (void), (), EPERM)
INT(setpgid, (pid_t pid, pid_t group), (pid, group), EPERM)
INT(setrlimit, (int resource, const struct rlimit *limit), (resource, limit), EPERM)
INT(sched_getaffinity, (pid_t pid, size_t size, cpu_set_t *set), (pid, size, set), EINVAL)
INT(sched_setaffinity, (pid_t pid, size_t size, const cpu_set_t *set), (pid, size, set), ENOMEM)
INT(sched_getcpu, (void), (), ENOSYS)
INT(chdir, (const char *path), (path), ENOMEM, EACCES)
POINTER(getcwd, (char *room, size_t size), (room, size), ENOMEM)
INT(fchdir, (int fd), (fd), EACCES)

/* ---- New descriptors ---- */

int
faulty_open(const char *path, int flags, ...)
{
	return FAILS(EMFILE, ENOMEM) ? -1 : open(path, flags, 0600);
}

int
faulty_openat(int directory, const char *path, int flags, ...)
{
	return FAILS(EMFILE, ENOMEM) ? -1 : openat(directory, path, flags, 0600);
}

int
faulty_fcntl(int fd, int command, ...)
{
	long words[1];

	NEXT_ARGUMENTS(command, words);
	if (command == F_DUPFD_CLOEXEC && FAILS_AS("fcntl(F_DUPFD)", EMFILE))
		return -1;
	if ((command == F_SETOWN || command == F_SETSIG ||
	        (command == F_SETFL && (words[0] & O_ASYNC) != 0)) &&
	    FAILS(ENOMEM))
		return -1;
	return fcntl(fd, command, words[0]);
}

INT(dup2, (int fd, int to), (fd, to), ENOMEM)
INT(dup3, (int fd, int to, int flags), (fd, to, flags), ENOMEM)
INT(pipe2, (int *ends, int flags), (ends, flags), EMFILE, ENFILE)
INT(socket, (int domain, int type, int protocol), (domain, type, protocol), EMFILE)
INT(socketpair, (int domain, int type, int protocol, int *ends), (domain, type, protocol, ends),
    EMFILE, ENOMEM)
INT(epoll_create1, (int flags), (flags), EMFILE)
INT(eventfd, (unsigned count, int flags), (count, flags), EMFILE)
INT(timerfd_create, (int clock, int flags), (clock, flags), EMFILE, ENOMEM)
INT(signalfd, (int fd, const sigset_t *set, int flags), (fd, set, flags), EMFILE)
INT(memfd_create, (const char *name, unsigned flags), (name, flags), EMFILE, ENOSYS)
POINTER(fopen, (const char *path, const char *mode), (path, mode), ENOMEM)
POINTER(opendir, (const char *path), (path), EMFILE)
STAND_IN(int, GLOB_NOSPACE, glob,
    (const char *pattern, int flags, int (*on_error)(const char *, int), glob_t *found),
    (pattern, flags, on_error, found), ENOMEM)
POINTER(fdopendir, (int fd), (fd), ENOMEM)

/* ---- Using them ---- */

static bool
can_be_interrupted(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

ssize_t
faulty_read(int fd, void *room, size_t size)
{
	if (can_be_interrupted(fd) ? FAILS(0, EINTR, ENOMEM) : FAILS(0, ENOMEM))
		return -1;
	return read(fd, room, size);
}

ssize_t
faulty_write(int fd, const void *data, size_t size)
{
	if (can_be_interrupted(fd) ? FAILS(ENOMEM, EINTR) : FAILS(ENOMEM))
		return -1;
	return write(fd, data, size);
}

/* A receiver that is out of descriptors gets the bytes without them. */
ssize_t
faulty_recvmsg(int fd, struct msghdr *message, int flags)
{
	if (FAILS(EMFILE, EINTR, ENOMEM)) {
		if (errno != EMFILE)
			return -1;
		message->msg_controllen = 0;
	}
	return recvmsg(fd, message, flags);
}

ssize_t
faulty_sendmsg(int fd, const struct msghdr *message, int flags)
{
	if (message->msg_controllen > 0 ?
	        FAILS_AS("sendmsg(rights)", ETOOMANYREFS, EINTR, ENOBUFS) :
	        FAILS(ENOMEM, EINTR))
		return -1;
	return sendmsg(fd, message, flags);
}

/* Taking a descriptor out of the set needs nothing. */
int
faulty_epoll_ctl(int epoll, int change, int fd, struct epoll_event *event)
{
	return change != EPOLL_CTL_DEL && FAILS(ENOMEM, ENOSPC) ?
	    -1 :
	    epoll_ctl(epoll, change, fd, event);
}

int
faulty_ioctl(int fd, unsigned long request, ...)
{
	long words[1];

	NEXT_ARGUMENTS(request, words);
	return FAILS(EPERM) ? -1 : ioctl(fd, request, words[0]);
}

/* Like unlinkat, a lasting failure would leave nobody able to clean up. */
ssize_t
faulty_getdents(int fd, void *room, size_t size)
{
	return FAILS(0, ENOMEM) ? -1 : getdents64(fd, room, size);
}

static time_t skipped_seconds;

int
faulty_clock_gettime(clockid_t clock, struct timespec *now)
{
	int result = clock_gettime(clock, now);

	now->tv_sec += skipped_seconds;
	return result;
}

/* A scope with no children and a fault that lasts is backing off, which need not take real time. */
int
faulty_epoll_wait(int epoll, struct epoll_event *events, int most, int ms)
{
	siginfo_t info;

	if (FAILS(0, EINTR))
		return -1;
	if (ms > 0 && injector->has_fired && injector->fault.mode != MODE_ONCE &&
	    waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT | __WALL) == -1) {
		skipped_seconds += 2;
		ms = 0;
	}
	return epoll_wait(epoll, events, most, ms);
}

INT(poll, (struct pollfd * events, nfds_t count, int ms), (events, count, ms), ENOMEM, EINTR)
INT(fstat, (int fd, struct stat *status), (fd, status), ENOMEM)
INT(fstatat, (int directory, const char *path, struct stat *status, int flags),
    (directory, path, status, flags), ENOMEM)
SIZE(readlinkat, (int directory, const char *path, char *room, size_t size),
    (directory, path, room, size), ENOMEM)
INT(fstatfs, (int fd, struct statfs *status), (fd, status), ENOMEM)
INT(statvfs, (const char *path, struct statvfs *status), (path, status), ENOMEM)
INT(mknodat, (int directory, const char *path, mode_t mode, dev_t device),
    (directory, path, mode, device), ENOSPC)
INT(mkdirat, (int directory, const char *path, mode_t mode), (directory, path, mode), ENOMEM)
INT(chmod, (const char *path, mode_t mode), (path, mode), ENOMEM)
INT(fchmod, (int fd, mode_t mode), (fd, mode), ENOMEM)
INT(utimensat, (int directory, const char *path, const struct timespec *times, int flags),
    (directory, path, times, flags), ENOMEM)
INT(renameat, (int from, const char *old, int to, const char *new), (from, old, to, new), ENOMEM)
SIZE(getrandom, (void *room, size_t size, unsigned flags), (room, size, flags), ENOSYS)
SIZE(process_vm_readv,
    (pid_t pid, const struct iovec *here, unsigned long count, const struct iovec *there,
        unsigned long their_count, unsigned long flags),
    (pid, here, count, there, their_count, flags), ENOMEM)
POINTER(tsearch, (const void *key, void **root, int (*compare)(const void *, const void *)),
    (key, root, compare), ENOMEM)
INT(ftruncate, (int fd, off_t size), (fd, size), ENOMEM)
INT(fallocate, (int fd, int mode, off_t at, off_t size), (fd, mode, at, size), ENOMEM, EINTR)
INT(access, (const char *path, int mode), (path, mode), ENOMEM)
SIZE(readlink, (const char *path, char *room, size_t size), (path, room, size), ENOMEM)
INT(flock, (int fd, int operation), (fd, operation), ENOLCK)
SIZE(pwrite, (int fd, const void *data, size_t size, off_t at), (fd, data, size, at), ENOMEM, EINTR)
SIZE(splice, (int from, loff_t *at, int to, loff_t *to_at, size_t size, unsigned flags),
    (from, at, to, to_at, size, flags), ENOMEM)
INT(setsockopt, (int fd, int level, int name, const void *value, socklen_t size),
    (fd, level, name, value, size), ENOMEM)
/* /proc is read this way, and waiting is all that can be done while that cannot be. */
SIZE(pread, (int fd, void *room, size_t size, off_t at), (fd, room, size, at), 0, ENOMEM)
SIZE(recv, (int fd, void *room, size_t size, int flags), (fd, room, size, flags), 0, EINTR, ENOMEM)
SIZE(writev, (int fd, const struct iovec *parts, int count), (fd, parts, count), ENOMEM, EINTR)
POINTER(readdir, (DIR * directory), (directory), ENOMEM)
POINTER(fgets, (char *line, int size, FILE *file), (line, size, file), ENOMEM)

/* ---- Confinement.  libseccomp returns its errors. ---- */

INT(mount,
    (const char *from, const char *to, const char *type, unsigned long flags, const void *data),
    (from, to, type, flags, data), ENOMEM, EPERM)
POINTER(seccomp_init, (uint32_t action), (action), ENOMEM)
STAND_IN(int, -errno, seccomp_attr_set, (void *filter, enum scmp_filter_attr name, uint32_t value),
    (filter, name, value), EOPNOTSUPP)
STAND_IN(int, -errno, seccomp_export_bpf, (void *filter, int fd), (filter, fd), ENOMEM)
STAND_IN(int, -errno, seccomp_rule_add_array,
    (void *filter, uint32_t action, int call, unsigned count, const struct scmp_arg_cmp *tests),
    (filter, action, call, count, tests), ENOMEM)

int
faulty_fscanf(FILE *file, const char *format, ...)
{
	va_list arguments;
	int count;

	va_start(arguments, format);
	count = FAILS(EIO) ? EOF : vfscanf(file, format, arguments);
	va_end(arguments);
	return count;
}
