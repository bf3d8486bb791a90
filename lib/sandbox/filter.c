/*
 * A call that is not listed here fails with EPERM, so that code which merely tries something
 * carries on.  Those that libraries have a fallback for fail with ENOSYS, and those that only an
 * attack has a use for end the process.
 *
 * The list also admits the few calls that only the keeper needs.  task_filter.c takes them away
 * again.
 *
 * The kernel ignores the upper half of an int argument and the filter does not, so a rule must
 * always say what is allowed, and never "anything but".
 */
#include "sandbox/filter.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "sandbox/ruleset.h"

#define COUNT(array) (sizeof(array) / sizeof(*(array)))
#define CALL(name) SCMP_SYS(name)
#define IS(argument, value) SCMP_CMP64(argument, SCMP_CMP_EQ, value, 0)
#define MASKED(argument, mask, value) SCMP_CMP64(argument, SCMP_CMP_MASKED_EQ, mask, value)
#define LACKS(argument, bits) MASKED(argument, bits, 0)
#define LIST(type, ...) (const type[]){ __VA_ARGS__ }, COUNT(((const type[]){ __VA_ARGS__ }))

#define ALLOW(rules, ...) add_calls(rules, SCMP_ACT_ALLOW, LIST(int, __VA_ARGS__))
#define ALLOW_IF(rules, call, ...)                                                                 \
	add_rule(rules, SCMP_ACT_ALLOW, call, LIST(struct scmp_arg_cmp, __VA_ARGS__))
#define ALLOW_VALUES(rules, call, argument, ...)                                                   \
	allow_values(rules, call, argument, LIST(scmp_datum_t, __VA_ARGS__))

enum { SET_ID = S_ISUID | S_ISGID, SOCKET_TYPE = 0xf, BINARY_TREE = 2 };

struct rules {
	scmp_filter_ctx context;
	int error; /* of the first step that failed */
};

static void
note(struct rules *rules, int result)
{
	if (rules->error == 0)
		rules->error = -result;
}

static void
add_rule(
    struct rules *rules, uint32_t action, int call, const struct scmp_arg_cmp *tests, size_t count)
{
	note(rules, seccomp_rule_add_array(rules->context, action, call, (unsigned)count, tests));
}

static void
add_calls(struct rules *rules, uint32_t action, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_rule(rules, action, calls[i], NULL, 0);
}

static void
allow_values(
    struct rules *rules, int call, unsigned argument, const scmp_datum_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		ALLOW_IF(rules, call, IS(argument, values[i]));
}

static void
allow_computing(struct rules *rules)
{
	ALLOW(rules, CALL(brk), CALL(mmap), CALL(munmap), CALL(mremap), CALL(mprotect),
	    CALL(madvise), CALL(msync), CALL(membarrier), CALL(getrandom), CALL(exit),
	    CALL(exit_group), CALL(restart_syscall), CALL(arch_prctl));
	ALLOW(rules, CALL(futex), CALL(set_robust_list), CALL(set_tid_address), CALL(rseq),
	    CALL(sched_yield));
	ALLOW(rules, CALL(clock_gettime), CALL(clock_getres), CALL(clock_nanosleep),
	    CALL(nanosleep), CALL(gettimeofday), CALL(time), CALL(times), CALL(alarm),
	    CALL(getitimer), CALL(setitimer), CALL(timer_create), CALL(timer_settime),
	    CALL(timer_gettime), CALL(timer_getoverrun), CALL(timer_delete), CALL(timerfd_create),
	    CALL(timerfd_settime), CALL(timerfd_gettime));
}

static void
allow_asking(struct rules *rules)
{
	ALLOW(rules, CALL(getpid), CALL(gettid), CALL(getppid), CALL(getpgrp), CALL(getpgid),
	    CALL(getsid), CALL(getuid), CALL(geteuid), CALL(getresuid), CALL(getgid), CALL(getegid),
	    CALL(getresgid), CALL(getgroups), CALL(capget), CALL(getrusage), CALL(getrlimit),
	    CALL(getpriority), CALL(getcpu), CALL(uname), CALL(sysinfo), CALL(sched_getaffinity),
	    CALL(sched_getparam), CALL(sched_getscheduler), CALL(sched_get_priority_min),
	    CALL(sched_get_priority_max));
}

/* Whom they may be sent to is for Landlock or the task filter to say. */
static void
allow_signals(struct rules *rules)
{
	ALLOW(rules, CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigreturn),
	    CALL(rt_sigpending), CALL(rt_sigsuspend), CALL(rt_sigtimedwait), CALL(sigaltstack),
	    CALL(signalfd4), CALL(pause));
	ALLOW(rules, CALL(kill), CALL(tkill), CALL(tgkill), CALL(rt_sigqueueinfo),
	    CALL(rt_tgsigqueueinfo));
}

static void
allow_descriptors(struct rules *rules)
{
	ALLOW(rules, CALL(read), CALL(readv), CALL(pread64), CALL(preadv), CALL(preadv2),
	    CALL(write), CALL(writev), CALL(pwrite64), CALL(pwritev), CALL(pwritev2), CALL(lseek),
	    CALL(fsync), CALL(fdatasync), CALL(ftruncate), CALL(fadvise64), CALL(flock),
	    CALL(getdents), CALL(getdents64), CALL(close), CALL(close_range), CALL(dup), CALL(dup2),
	    CALL(dup3), CALL(pipe), CALL(pipe2), CALL(eventfd2));
	ALLOW(rules, CALL(poll), CALL(ppoll), CALL(select), CALL(pselect6), CALL(epoll_create),
	    CALL(epoll_create1), CALL(epoll_ctl), CALL(epoll_wait), CALL(epoll_pwait),
	    CALL(epoll_pwait2));
	ALLOW_VALUES(rules, CALL(fcntl), 1, F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL,
	    F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW,
	    F_GETPIPE_SZ, F_GET_SEALS);
	/* The other modes take disk space without regard to the limit on file size. */
	ALLOW_VALUES(rules, CALL(fallocate), 1, 0, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
	/* A terminal can be asked about, but not changed or typed into. */
	ALLOW_VALUES(rules, CALL(ioctl), 1, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX, TCGETS, TCGETS2,
	    TIOCGWINSZ, TIOCGPGRP);
}

/*
 * Landlock checks an open by its access mode.  That misses mode 3, which is neither reading nor
 * writing, and on older kernels O_TRUNC without writing.  Nor does it mind a new set-user-ID file.
 */
static void
allow_open(struct rules *rules, int call, unsigned flags)
{
	const scmp_datum_t creating = O_CREAT | (O_TMPFILE & ~O_DIRECTORY);

	for (scmp_datum_t mode = O_RDONLY; mode <= O_RDWR; mode++) {
		scmp_datum_t mask = mode == O_RDONLY ? O_ACCMODE | O_TRUNC : O_ACCMODE;

		ALLOW_IF(rules, call, MASKED(flags, mask | creating, mode));
		ALLOW_IF(rules, call, MASKED(flags, mask, mode), LACKS(flags + 1, SET_ID));
	}
}

/* Landlock has no say over modes, owners, times and attributes, so none can be changed. */
static void
allow_paths(struct rules *rules, int abi)
{
	ALLOW(rules, CALL(stat), CALL(lstat), CALL(fstat), CALL(newfstatat), CALL(statx),
	    CALL(statfs), CALL(fstatfs), CALL(access), CALL(faccessat), CALL(faccessat2),
	    CALL(readlink), CALL(readlinkat), CALL(getcwd), CALL(chdir), CALL(fchdir), CALL(umask));
	ALLOW(rules, CALL(mkdir), CALL(mkdirat), CALL(rmdir), CALL(unlink), CALL(unlinkat),
	    CALL(rename), CALL(renameat), CALL(link), CALL(linkat), CALL(symlink), CALL(symlinkat),
	    CALL(execve), CALL(execveat));
	allow_open(rules, CALL(open), 1);
	allow_open(rules, CALL(openat), 2);
	ALLOW_IF(rules, CALL(creat), LACKS(1, SET_ID));
	ALLOW_IF(rules, CALL(mknodat), MASKED(2, S_IFMT, S_IFIFO));
	/* A whiteout is a device, and Landlock does not see it being made. */
	ALLOW_VALUES(rules, CALL(renameat2), 4, 0, RENAME_NOREPLACE, RENAME_EXCHANGE);
	if (abi >= ABI_TRUNCATE)
		ALLOW(rules, CALL(truncate));
}

/* A connected pair leads nowhere else, unless it is for datagrams. */
static void
allow_given_sockets(struct rules *rules)
{
	ALLOW(rules, CALL(recvfrom), CALL(recvmsg), CALL(recvmmsg), CALL(sendto), CALL(sendmsg),
	    CALL(sendmmsg), CALL(shutdown), CALL(accept), CALL(accept4), CALL(getsockname),
	    CALL(getpeername), CALL(getsockopt));
	ALLOW_IF(rules, CALL(socketpair), IS(0, AF_UNIX), MASKED(1, SOCKET_TYPE, SOCK_STREAM));
	ALLOW_IF(rules, CALL(socketpair), IS(0, AF_UNIX), MASKED(1, SOCKET_TYPE, SOCK_SEQPACKET));
}

static void
allow_socket(struct rules *rules, scmp_datum_t family, scmp_datum_t type, scmp_datum_t protocol)
{
	ALLOW_IF(rules, CALL(socket), IS(0, family), MASKED(1, SOCKET_TYPE, type), IS(2, 0));
	ALLOW_IF(rules, CALL(socket), IS(0, family), MASKED(1, SOCKET_TYPE, type), IS(2, protocol));
}

/* Not Unix sockets: behind those are services that run any command for their user. */
static void
allow_network(struct rules *rules)
{
	ALLOW(rules, CALL(connect), CALL(bind), CALL(listen), CALL(setsockopt));
	allow_socket(rules, AF_INET, SOCK_STREAM, IPPROTO_TCP);
	allow_socket(rules, AF_INET, SOCK_DGRAM, IPPROTO_UDP);
	allow_socket(rules, AF_INET6, SOCK_STREAM, IPPROTO_TCP);
	allow_socket(rules, AF_INET6, SOCK_DGRAM, IPPROTO_UDP);
}

/* At 0, the limit on cores would let them through to a program that collects them. */
static void
allow_own_limits(struct rules *rules)
{
	ALLOW_IF(rules, CALL(prlimit64), IS(0, 0), IS(2, 0));
	for (scmp_datum_t resource = 0; resource < RLIMIT_NLIMITS; resource++)
		if (resource != RLIMIT_CORE)
			ALLOW_IF(rules, CALL(prlimit64), IS(0, 0), IS(1, resource));
}

static void
allow_changing_itself(struct rules *rules)
{
	allow_own_limits(rules);
	ALLOW_IF(rules, CALL(setpriority), IS(0, PRIO_PROCESS), IS(1, 0));
	ALLOW_IF(rules, CALL(sched_setaffinity), IS(0, 0));
	ALLOW_VALUES(rules, CALL(prctl), 0, PR_SET_NAME, PR_GET_NAME, PR_GET_DUMPABLE,
	    PR_CAPBSET_READ, PR_SET_NO_NEW_PRIVS, PR_GET_NO_NEW_PRIVS, PR_GET_SECCOMP,
	    PR_SET_CHILD_SUBREAPER);
	ALLOW_IF(rules, CALL(prctl), IS(0, PR_SET_PDEATHSIG), IS(1, SIGKILL));
	/* With a listener of its own, a task could overrule the scope. */
	ALLOW_IF(rules, CALL(seccomp), IS(0, SECCOMP_SET_MODE_FILTER), IS(1, 0));
	ALLOW(rules, CALL(landlock_create_ruleset), CALL(landlock_add_rule),
	    CALL(landlock_restrict_self));
}

/* posix_spawn may set the ids that it has.  That is harmless unless there are others to go to. */
static void
allow_same_ids(struct rules *rules)
{
	uid_t users[3];
	gid_t groups[3];

	if (getresuid(&users[0], &users[1], &users[2]) == 0 && users[0] == users[1] &&
	    users[1] == users[2])
		ALLOW(rules, CALL(setuid), CALL(setreuid), CALL(setresuid));
	if (getresgid(&groups[0], &groups[1], &groups[2]) == 0 && groups[0] == groups[1] &&
	    groups[1] == groups[2])
		ALLOW(rules, CALL(setgid), CALL(setregid), CALL(setresgid));
}

static void
allow_keeping(struct rules *rules)
{
	const scmp_datum_t escapes = CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS |
	    CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS | CLONE_PARENT;

	ALLOW_IF(rules, CALL(clone), LACKS(0, escapes));
	ALLOW(rules, CALL(fork), CALL(vfork), CALL(wait4), CALL(waitid));
	ALLOW_IF(rules, CALL(setpgid), IS(0, 0), IS(1, 0));
	ALLOW_VALUES(rules, CALL(fcntl), 1, F_SETOWN, F_SETSIG);
	ALLOW_IF(rules, CALL(setpriority), IS(0, PRIO_PGRP));
	ALLOW_IF(rules, CALL(prctl), IS(0, PR_SET_DUMPABLE), IS(1, 1));
}

/* splice and sendfile wait with their pipe locked, which would stall the scope that reads it. */
static void
feign_absence(struct rules *rules)
{
	add_calls(rules, SCMP_ACT_ERRNO(ENOSYS),
	    LIST(int, CALL(clone3), CALL(openat2), CALL(io_uring_setup), CALL(io_uring_enter),
	        CALL(io_uring_register), CALL(io_setup), CALL(memfd_create), CALL(memfd_secret),
	        CALL(pidfd_open), CALL(pidfd_send_signal), CALL(copy_file_range), CALL(splice),
	        CALL(sendfile), CALL(tee), CALL(vmsplice), CALL(inotify_init), CALL(inotify_init1),
	        CALL(futex_waitv), CALL(get_mempolicy), CALL(set_mempolicy), CALL(mbind)));
	add_calls(rules, SCMP_ACT_ERRNO(ENOTSUP),
	    LIST(int, CALL(getxattr), CALL(lgetxattr), CALL(fgetxattr), CALL(listxattr),
	        CALL(llistxattr), CALL(flistxattr), CALL(setxattr), CALL(lsetxattr),
	        CALL(fsetxattr), CALL(removexattr), CALL(lremovexattr), CALL(fremovexattr)));
}

static void
punish_attacks(struct rules *rules)
{
	add_calls(rules, SCMP_ACT_KILL_PROCESS,
	    LIST(int, CALL(ptrace), CALL(process_vm_readv), CALL(process_vm_writev),
	        CALL(pidfd_getfd), CALL(mount), CALL(umount2), CALL(move_mount), CALL(fsopen),
	        CALL(open_tree), CALL(pivot_root), CALL(chroot), CALL(setns),
	        CALL(open_by_handle_at), CALL(bpf), CALL(init_module), CALL(finit_module),
	        CALL(delete_module), CALL(kexec_load), CALL(kexec_file_load), CALL(reboot),
	        CALL(swapon), CALL(swapoff), CALL(iopl), CALL(ioperm)));
	note(rules,
	    seccomp_attr_set(rules->context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
}

static void
add_all(struct rules *rules, const struct confinement *sandbox)
{
	note(rules, seccomp_attr_set(rules->context, SCMP_FLTATR_API_SYSRAWRC, 1));
	note(rules, seccomp_attr_set(rules->context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE));
	allow_computing(rules);
	allow_asking(rules);
	allow_signals(rules);
	allow_descriptors(rules);
	allow_paths(rules, sandbox->landlock_abi);
	allow_given_sockets(rules);
	if (permits(sandbox->permissions, WEFT_NETWORK))
		allow_network(rules);
	allow_changing_itself(rules);
	allow_same_ids(rules);
	allow_keeping(rules);
	feign_absence(rules);
	punish_attacks(rules);
}

/* libc falls back from a new call only after ENOSYS, and libseccomp has no rule for a range. */
static const struct sock_filter no_newer_calls[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, CALL(futex_waitv), 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
};

static int
read_program(int fd, struct sock_fprog *program)
{
	off_t size = lseek(fd, 0, SEEK_END);
	size_t total = sizeof(no_newer_calls) + (size_t)size;
	ssize_t got;
	void *rest;

	if (size == -1 || (program->filter = malloc(total)) == NULL)
		return -1;
	program->len = (unsigned short)(total / sizeof(*program->filter));
	rest = mempcpy(program->filter, no_newer_calls, sizeof(no_newer_calls));
	if ((got = pread(fd, rest, (size_t)size, 0)) == -1)
		return -1;
	return got == size ? 0 : fail(EIO);
}

/* libseccomp hands out a program only through a descriptor. */
static int
compile(struct rules *rules, struct sock_fprog *program)
{
	int fd = memfd_create("weft-filter", MFD_CLOEXEC), result;

	if (fd == -1)
		return -1;
	note(rules, seccomp_export_bpf(rules->context, fd));
	result = rules->error == 0 ? read_program(fd, program) : fail(rules->error);
	fd_close(&fd);
	return result;
}

int
filter_build(const struct confinement *sandbox, struct sock_fprog *program)
{
	struct rules rules = { seccomp_init(SCMP_ACT_ERRNO(EPERM)), 0 };
	int result;

	if (rules.context == NULL)
		return fail(ENOMEM);
	add_all(&rules, sandbox);
	result = compile(&rules, program);
	seccomp_release(rules.context);
	return result;
}

int
filter_load(const struct sock_fprog *program, unsigned flags)
{
	return (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, flags, program);
}

bool
filter_is_available(void)
{
	/* Only a kernel that has filters gets as far as reading the program. */
	return filter_load(NULL, 0) == -1 && errno == EFAULT;
}
