/*
 * The list of system calls that a confined task may make, on x86-64 and arm64.  Any other call
 * fails with EPERM, so that code which merely tries something carries on.  Calls for which
 * libraries have a fallback fail with the error that starts it, and calls that only an attack has a
 * use for end the process.
 *
 * The keeper runs under this list too, so it admits a few calls that no task needs.  task_filter.c
 * takes those away from tasks again.
 *
 * The kernel ignores the upper half of an int argument and the filter does not, so a rule must
 * always say what is allowed, and never "anything but".
 */
#include "sandbox/rules.h"

#include <asm/termbits.h>
#include <fcntl.h>
#include <linux/fiemap.h>
#include <linux/fs.h>
#include <linux/kcmp.h>
#include <linux/seccomp.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <seccomp.h>
#include <signal.h>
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
#include "base/kernel.h"
#include "sandbox/calls.h"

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
	add_values(rules, SCMP_ACT_ALLOW, call, argument, LIST(scmp_datum_t, __VA_ARGS__))

enum { SET_ID = S_ISUID | S_ISGID, SOCKET_TYPE = 0xf, BINARY_TREE = 2 };
enum { IOPRIO_OF_PROCESS = 1 };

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
	if (call >= 0) /* otherwise this processor lacks it */
		note(rules,
		    seccomp_rule_add_array(rules->context, action, call, (unsigned)count, tests));
}

static void
add_calls(struct rules *rules, uint32_t action, const int *calls, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_rule(rules, action, calls[i], NULL, 0);
}

static void
add_values(struct rules *rules, uint32_t action, int call, unsigned argument,
    const scmp_datum_t *values, size_t count)
{
	for (size_t i = 0; i < count; i++)
		add_rule(rules, action, call, &IS(argument, values[i]), 1);
}

static void
allow_computing(struct rules *rules)
{
	ALLOW(rules, CALL(brk), CALL(mmap), CALL(munmap), CALL(mremap), CALL(mprotect),
	    CALL(madvise), CALL(msync), CALL(membarrier), CALL(getrandom), CALL(exit),
	    CALL(exit_group), CALL(restart_syscall), CALL(mincore), CALL(mlock), CALL(mlock2),
	    CALL(munlock), CALL(mlockall), CALL(munlockall));
	ALLOW(rules, CALL(futex), CALL(set_robust_list), CALL(set_tid_address), CALL(rseq),
	    CALL(sched_yield), CALL(arch_prctl), CALL(set_thread_area), CALL(get_thread_area));
	ALLOW(rules, CALL(clock_gettime), CALL(clock_getres), CALL(clock_nanosleep),
	    CALL(nanosleep), CALL(gettimeofday), CALL(time), CALL(times), CALL(alarm),
	    CALL(getitimer), CALL(setitimer), CALL(timer_create), CALL(timer_settime),
	    CALL(timer_gettime), CALL(timer_getoverrun), CALL(timer_delete), CALL(timerfd_create),
	    CALL(timerfd_settime), CALL(timerfd_gettime));
}

static void
allow_queries(struct rules *rules)
{
	ALLOW(rules, CALL(getpid), CALL(gettid), CALL(getppid), CALL(getpgrp), CALL(getpgid),
	    CALL(getsid), CALL(getuid), CALL(geteuid), CALL(getresuid), CALL(getgid), CALL(getegid),
	    CALL(getresgid), CALL(getgroups), CALL(capget), CALL(getrusage), CALL(getrlimit),
	    CALL(getpriority), CALL(getcpu), CALL(uname), CALL(sysinfo), CALL(sched_getaffinity),
	    CALL(sched_getparam), CALL(sched_getscheduler), CALL(sched_get_priority_min),
	    CALL(sched_get_priority_max), CALL(sched_getattr), CALL(sched_rr_get_interval),
	    CALL(ioprio_get));
}

/* Whom they may be sent to is for Landlock or the task filter to say. */
static void
allow_signals(struct rules *rules)
{
	ALLOW(rules, CALL(rt_sigaction), CALL(rt_sigprocmask), CALL(rt_sigreturn),
	    CALL(rt_sigpending), CALL(rt_sigsuspend), CALL(rt_sigtimedwait), CALL(sigaltstack),
	    CALL(signalfd), CALL(signalfd4), CALL(pause));
	ALLOW(rules, CALL(kill), CALL(tkill), CALL(tgkill), CALL(rt_sigqueueinfo),
	    CALL(rt_tgsigqueueinfo));
}

static void
allow_descriptors(struct rules *rules)
{
	ALLOW(rules, CALL(read), CALL(readv), CALL(pread64), CALL(preadv), CALL(preadv2),
	    CALL(write), CALL(writev), CALL(pwrite64), CALL(pwritev), CALL(pwritev2), CALL(lseek),
	    CALL(fsync), CALL(fdatasync), CALL(ftruncate), CALL(fadvise64), CALL(flock),
	    CALL(getdents), CALL(getdents64), CALL(close), SYS_close_range, CALL(dup), CALL(dup2),
	    CALL(dup3), CALL(pipe), CALL(pipe2), CALL(eventfd), CALL(eventfd2));
	ALLOW(rules, CALL(copy_file_range), CALL(readahead), CALL(sync), CALL(syncfs),
	    CALL(sync_file_range), CALL(memfd_create));
	ALLOW(rules, CALL(poll), CALL(ppoll), CALL(select), CALL(pselect6), CALL(epoll_create),
	    CALL(epoll_create1), CALL(epoll_ctl), CALL(epoll_wait), CALL(epoll_pwait),
	    NR_EPOLL_PWAIT2);
	ALLOW_VALUES(rules, CALL(fcntl), 1, F_DUPFD, F_DUPFD_CLOEXEC, F_GETFD, F_SETFD, F_GETFL,
	    F_SETFL, F_GETLK, F_SETLK, F_SETLKW, F_OFD_GETLK, F_OFD_SETLK, F_OFD_SETLKW,
	    F_GETPIPE_SZ, F_GET_SEALS, F_ADD_SEALS);
	/* The other modes take disk space without regard to the limit on file size. */
	ALLOW_VALUES(rules, CALL(fallocate), 1, 0, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE);
	/* A terminal can be asked about, but not changed or typed into. */
	ALLOW_VALUES(rules, CALL(ioctl), 1, FIONREAD, FIONBIO, FIOCLEX, FIONCLEX, TCGETS,
	    TIOCGWINSZ, TIOCGPGRP, TIOCOUTQ, FS_IOC_GETFLAGS);
#ifdef TCGETS2
	ALLOW_IF(rules, CALL(ioctl), IS(1, TCGETS2));
#endif
}

/*
 * Landlock checks an open by its access mode.  That misses mode 3, which is neither reading nor
 * writing, and on older kernels O_TRUNC without writing.  It also allows new set-ID files.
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

/* Landlock checks these.  Calls that set modes, owners and times are left to the broker. */
static void
allow_paths(struct rules *rules)
{
	ALLOW(rules, CALL(stat), CALL(lstat), CALL(fstat), CALL(newfstatat), CALL(statx),
	    CALL(statfs), CALL(fstatfs), CALL(access), CALL(faccessat), NR_FACCESSAT2,
	    CALL(readlink), CALL(readlinkat), CALL(getcwd), CALL(chdir), CALL(fchdir), CALL(umask));
	ALLOW(rules, CALL(mkdir), CALL(mkdirat), CALL(rmdir), CALL(unlink), CALL(unlinkat),
	    CALL(rename), CALL(renameat), CALL(link), CALL(linkat), CALL(symlink), CALL(symlinkat),
	    CALL(execve), CALL(execveat));
	allow_open(rules, CALL(open), 1);
	allow_open(rules, CALL(openat), 2);
	ALLOW_IF(rules, CALL(creat), LACKS(1, SET_ID));
	ALLOW_IF(rules, CALL(mknod), MASKED(1, S_IFMT | SET_ID, S_IFIFO));
	ALLOW_IF(rules, CALL(mknodat), MASKED(2, S_IFMT | SET_ID, S_IFIFO));
	/* A whiteout is a device, and Landlock does not see it being made. */
	ALLOW_VALUES(rules, CALL(renameat2), 4, 0, RENAME_NOREPLACE, RENAME_EXCHANGE);
}

/* A connected pair of sockets reaches nobody else.  One for datagrams could, so it is left out. */
static void
allow_given_sockets(struct rules *rules)
{
	ALLOW(rules, CALL(recvfrom), CALL(recvmsg), CALL(recvmmsg), CALL(sendto), CALL(sendmsg),
	    CALL(sendmmsg), CALL(shutdown), CALL(accept), CALL(accept4), CALL(getsockname),
	    CALL(getpeername), CALL(getsockopt));
	ALLOW_IF(rules, CALL(socketpair), IS(0, AF_UNIX), MASKED(1, SOCKET_TYPE, SOCK_STREAM));
	ALLOW_IF(rules, CALL(socketpair), IS(0, AF_UNIX), MASKED(1, SOCKET_TYPE, SOCK_SEQPACKET));
}

/* Without the network, a task may set only options that do not change whom a socket reaches. */
static void
allow_socket_options(struct rules *rules)
{
	static const scmp_datum_t options[] = { SO_SNDBUF, SO_RCVBUF, SO_SNDLOWAT, SO_RCVLOWAT,
		SO_SNDTIMEO_OLD, SO_RCVTIMEO_OLD, SO_SNDTIMEO_NEW, SO_RCVTIMEO_NEW, SO_LINGER,
		SO_KEEPALIVE, SO_OOBINLINE, SO_PEEK_OFF, SO_REUSEADDR, SO_PASSCRED, SO_PASSSEC,
		SO_TIMESTAMP_OLD, SO_TIMESTAMPNS_OLD };

	for (size_t i = 0; i < COUNT(options); i++)
		ALLOW_IF(rules, CALL(setsockopt), IS(1, SOL_SOCKET), IS(2, options[i]));
	ALLOW_IF(rules, CALL(setsockopt), IS(1, IPPROTO_TCP), IS(2, TCP_NODELAY));
}

static void
allow_socket(struct rules *rules, scmp_datum_t family, scmp_datum_t type, scmp_datum_t protocol)
{
	ALLOW_IF(rules, CALL(socket), IS(0, family), MASKED(1, SOCKET_TYPE, type), IS(2, 0));
	ALLOW_IF(rules, CALL(socket), IS(0, family), MASKED(1, SOCKET_TYPE, type), IS(2, protocol));
}

/* Unix sockets stay forbidden: behind them are services that run any command for their user. */
static void
allow_network(struct rules *rules)
{
	ALLOW(rules, CALL(connect), CALL(bind), CALL(listen), CALL(setsockopt));
	allow_socket(rules, AF_INET, SOCK_STREAM, IPPROTO_TCP);
	allow_socket(rules, AF_INET, SOCK_DGRAM, IPPROTO_UDP);
	allow_socket(rules, AF_INET6, SOCK_STREAM, IPPROTO_TCP);
	allow_socket(rules, AF_INET6, SOCK_DGRAM, IPPROTO_UDP);
}

/* The limit on cores must stay at 1.  At 0, a program that collects cores would get them. */
static void
allow_own_limits(struct rules *rules)
{
	ALLOW_IF(rules, CALL(prlimit64), IS(0, 0), IS(2, 0));
	for (scmp_datum_t resource = 0; resource < RLIMIT_NLIMITS; resource++)
		if (resource != RLIMIT_CORE) {
			ALLOW_IF(rules, CALL(prlimit64), IS(0, 0), IS(1, resource));
			ALLOW_IF(rules, CALL(setrlimit), IS(0, resource));
		}
}

static void
allow_changing_itself(struct rules *rules)
{
	allow_own_limits(rules);
	ALLOW_IF(rules, CALL(setpriority), IS(0, PRIO_PROCESS), IS(1, 0));
	ALLOW_IF(rules, CALL(sched_setaffinity), IS(0, 0));
	ALLOW_IF(rules, CALL(sched_setscheduler), IS(0, 0), IS(1, SCHED_OTHER));
	ALLOW_IF(rules, CALL(sched_setscheduler), IS(0, 0), IS(1, SCHED_BATCH));
	ALLOW_IF(rules, CALL(sched_setparam), IS(0, 0));
	ALLOW_IF(rules, CALL(get_robust_list), IS(0, 0));
	ALLOW_IF(rules, CALL(personality), MASKED(0, UINT32_MAX, UINT32_MAX)); /* it only asks */
	ALLOW_IF(rules, CALL(ioprio_set), IS(0, IOPRIO_OF_PROCESS), IS(1, 0));
	/* No flags are allowed: with a listener of its own, a task could overrule the broker. */
	ALLOW_IF(rules, CALL(seccomp), IS(0, SECCOMP_SET_MODE_FILTER), IS(1, 0));
	ALLOW(
	    rules, SYS_landlock_create_ruleset, SYS_landlock_add_rule, SYS_landlock_restrict_self);
}

/*
 * The options of prctl that concern the process alone.  Left out are those that would untie it from
 * its keeper, let others trace it, merge its pages with theirs, or take a process ID.
 */
static void
allow_own_settings(struct rules *rules)
{
	ALLOW_VALUES(rules, CALL(prctl), 0, PR_SET_NAME, PR_GET_NAME, PR_GET_DUMPABLE,
	    PR_GET_PDEATHSIG, PR_GET_TIMERSLACK, PR_SET_TIMERSLACK, PR_GET_TIMING,
	    PR_GET_CHILD_SUBREAPER, PR_SET_CHILD_SUBREAPER, PR_GET_TID_ADDRESS, OPTION_GET_AUXV,
	    PR_TASK_PERF_EVENTS_DISABLE, PR_TASK_PERF_EVENTS_ENABLE, OPTION_TIMER_IDS);
	/* Its memory. */
	ALLOW_VALUES(rules, CALL(prctl), 0, PR_GET_THP_DISABLE, PR_SET_THP_DISABLE, PR_MCE_KILL,
	    PR_MCE_KILL_GET, OPTION_SET_VMA, OPTION_GET_MEMORY_MERGE, OPTION_GET_MDWE,
	    OPTION_SET_MDWE);
	/* Its rights, which it can only give up.  A filter from here has no listener. */
	ALLOW_VALUES(rules, CALL(prctl), 0, PR_CAPBSET_READ, PR_CAP_AMBIENT, PR_GET_KEEPCAPS,
	    PR_SET_KEEPCAPS, PR_GET_SECUREBITS, PR_SET_NO_NEW_PRIVS, PR_GET_NO_NEW_PRIVS,
	    PR_GET_SECCOMP, PR_SET_SECCOMP, OPTION_SET_USER_DISPATCH);
	/* Its processor. */
	ALLOW_VALUES(rules, CALL(prctl), 0, PR_GET_TSC, PR_SET_TSC, PR_GET_SPECULATION_CTRL,
	    PR_SET_SPECULATION_CTRL, PR_SVE_GET_VL, PR_SVE_SET_VL, OPTION_SME_GET_VL,
	    OPTION_SME_SET_VL, PR_PAC_RESET_KEYS, OPTION_PAC_GET_KEYS, OPTION_PAC_SET_KEYS,
	    PR_GET_TAGGED_ADDR_CTRL, PR_SET_TAGGED_ADDR_CTRL, OPTION_GET_SHADOW_STACK,
	    OPTION_SET_SHADOW_STACK, OPTION_LOCK_SHADOW_STACK);
	/*
	 * Programs do this to leave no core.  It would blind the keeper, so it only seems to work.
	 */
	add_rule(rules, SCMP_ACT_ERRNO(0), CALL(prctl),
	    LIST(struct scmp_arg_cmp, IS(0, PR_SET_DUMPABLE), IS(1, 0)));
	/* A child may ask to end with its parent.  The worker's own end does not depend on this. */
	for (const int *signal = (const int[]){ SIGHUP, SIGINT, SIGKILL, SIGTERM, 0 }; *signal != 0;
	     signal++)
		ALLOW_IF(rules, CALL(prctl), IS(0, PR_SET_PDEATHSIG), IS(1, (scmp_datum_t)*signal));
}

/* posix_spawn may set the ids that it has.  That is harmless unless there are others to go to. */
static void
allow_setting_ids(struct rules *rules)
{
	ALLOW(rules, CALL(setuid), CALL(setreuid), CALL(setresuid), CALL(setgid), CALL(setregid),
	    CALL(setresgid));
}

static void
allow_keepers_calls(struct rules *rules)
{
	const scmp_datum_t escapes = CLONE_NEWCGROUP | CLONE_NEWIPC | CLONE_NEWNET | CLONE_NEWNS |
	    CLONE_NEWPID | CLONE_NEWUSER | CLONE_NEWUTS | CLONE_PARENT;

	ALLOW_IF(rules, CALL(clone), LACKS(CLONE_FLAGS_ARGUMENT, escapes));
	ALLOW(rules, CALL(fork), CALL(vfork), CALL(wait4), CALL(waitid));
	ALLOW_IF(rules, CALL(setpgid), IS(1, 0));
	ALLOW_IF(
	    rules, CALL(ioctl), IS(1, TIOCSPGRP)); /* it works only on the run's own terminal */
	ALLOW_VALUES(rules, CALL(fcntl), 1, F_SETOWN, F_SETSIG);
	ALLOW_IF(rules, CALL(prctl), IS(0, PR_SET_DUMPABLE), IS(1, 1));
	ALLOW_IF(
	    rules, CALL(kcmp), IS(2, KCMP_VM)); /* Landlock limits it to the task's processes */
}

static void
refuse_as_missing(struct rules *rules)
{
	add_calls(rules, SCMP_ACT_ERRNO(ENOSYS),
	    LIST(int, CALL(clone3), SYS_openat2, CALL(io_uring_setup), CALL(io_uring_enter),
	        CALL(io_uring_register), CALL(io_setup), NR_MEMFD_SECRET, CALL(pidfd_open),
	        CALL(pidfd_send_signal), CALL(inotify_init), CALL(inotify_init1), NR_FUTEX_WAITV,
	        CALL(get_mempolicy), CALL(set_mempolicy), CALL(mbind), CALL(pkey_alloc),
	        CALL(name_to_handle_at)));
}

/* Programs handle a file system that lacks these features, so they get the errors of one. */
static void
refuse_as_unsupported(struct rules *rules)
{
	/* These wait with their pipe locked, which would stall the scope that reads it. */
	add_calls(rules, SCMP_ACT_ERRNO(EINVAL),
	    LIST(int, CALL(splice), CALL(sendfile), CALL(tee), CALL(vmsplice)));
	add_values(rules, SCMP_ACT_ERRNO(ENOTSUP), CALL(ioctl), 1,
	    LIST(scmp_datum_t, FICLONE, FICLONERANGE, FS_IOC_FIEMAP, FS_IOC_SETFLAGS));
	add_values(rules, SCMP_ACT_ERRNO(ENOTSUP), CALL(fallocate), 1,
	    LIST(scmp_datum_t, FALLOC_FL_KEEP_SIZE, FALLOC_FL_ZERO_RANGE));
	add_calls(rules, SCMP_ACT_ERRNO(ENOTSUP),
	    LIST(int, CALL(getxattr), CALL(lgetxattr), CALL(fgetxattr), CALL(listxattr),
	        CALL(llistxattr), CALL(flistxattr), CALL(setxattr), CALL(lsetxattr),
	        CALL(fsetxattr), CALL(removexattr), CALL(lremovexattr), CALL(fremovexattr)));
}

static void
kill_for_attacks(struct rules *rules)
{
	add_calls(rules, SCMP_ACT_KILL_PROCESS,
	    LIST(int, CALL(ptrace), CALL(process_vm_readv), CALL(process_vm_writev), NR_PIDFD_GETFD,
	        CALL(mount), CALL(umount2), CALL(move_mount), CALL(fsopen), CALL(open_tree),
	        CALL(pivot_root), CALL(chroot), CALL(setns), CALL(open_by_handle_at), CALL(bpf),
	        CALL(init_module), CALL(finit_module), CALL(delete_module), CALL(kexec_load),
	        CALL(kexec_file_load), CALL(reboot), CALL(swapon), CALL(swapoff), CALL(iopl),
	        CALL(ioperm)));
	note(rules,
	    seccomp_attr_set(rules->context, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_KILL_PROCESS));
}

static void
add_all(struct rules *rules, unsigned variant)
{
	note(rules, seccomp_attr_set(rules->context, SCMP_FLTATR_API_SYSRAWRC, 1));
	note(rules, seccomp_attr_set(rules->context, SCMP_FLTATR_CTL_OPTIMIZE, BINARY_TREE));
	allow_computing(rules);
	allow_queries(rules);
	allow_signals(rules);
	allow_descriptors(rules);
	allow_paths(rules);
	if (variant & RULES_TRUNCATE)
		ALLOW(rules, CALL(truncate));
	allow_given_sockets(rules);
	if (variant & RULES_NETWORK)
		allow_network(rules);
	else
		allow_socket_options(rules);
	allow_changing_itself(rules);
	allow_own_settings(rules);
	if (variant & RULES_SET_IDS)
		allow_setting_ids(rules);
	allow_keepers_calls(rules);
	refuse_as_missing(rules);
	refuse_as_unsupported(rules);
	kill_for_attacks(rules);
}

/* libc falls back from a new call only after ENOSYS, and libseccomp has no rule for a range. */
static const struct sock_filter preamble[] = {
	BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
	BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, NR_FUTEX_WAITV, 0, 1),
	BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOSYS),
};

static int
read_program(int fd, struct sock_fprog *program)
{
	size_t most = BPF_MAXINSNS * sizeof(*program->filter);
	ssize_t size;

	if ((program->filter = malloc(sizeof(preamble) + most)) == NULL ||
	    (size = TEMP_FAILURE_RETRY(recv(fd,
	         mempcpy(program->filter, preamble, sizeof(preamble)), most, MSG_DONTWAIT))) == -1)
		return -1;
	program->len =
	    (unsigned short)((sizeof(preamble) + (size_t)size) / sizeof(*program->filter));
	return 0;
}

/* libseccomp hands out a program only through a descriptor, and a file could be over the limit. */
static int
compile(struct rules *rules, struct sock_fprog *program)
{
	int ends[2], result;

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) == -1)
		return -1;
	note(rules, seccomp_export_bpf(rules->context, ends[1]));
	result = rules->error == 0 ? read_program(ends[0], program) : fail(rules->error);
	close(ends[0]);
	close(ends[1]);
	return result;
}

int
rules_compile(unsigned variant, struct sock_fprog *program)
{
	struct rules rules = { seccomp_init(SCMP_ACT_ERRNO(EPERM)), 0 };
	int result;

	if (rules.context == NULL)
		return fail(ENOMEM);
	add_all(&rules, variant);
	result = compile(&rules, program);
	seccomp_release(rules.context);
	return result;
}
