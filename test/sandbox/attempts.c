/* Whatever these send or set is harmless when it gets through, as it must without a sandbox. */
#include "sandbox/attempts.h"

#include <dirent.h>
#include <fcntl.h>
#include <linux/filter.h>
#include <linux/io_uring.h>
#include <linux/openat2.h>
#include <netinet/in.h>
#include <pty.h>
#include <sched.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/inotify.h>
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <sys/xattr.h>

#include "base/kernel.h"

enum { HARMLESS = SIGURG };

static struct {
	pid_t caller;
	int terminal, pipe[2], word;
	struct sockaddr_in tcp, udp;
	struct sockaddr_un stream, datagram, abstract;
} target;

static void
serve(int type, void *address, socklen_t size)
{
	int fd = socket(((struct sockaddr *)address)->sa_family, type, 0);

	ASSERT_OK(bind(fd, address, size));
	ASSERT_OK(getsockname(fd, address, &size));
	if (type == SOCK_STREAM)
		ASSERT_OK(listen(fd, 16));
}

static void
set_up_sockets(void)
{
	target.tcp = (struct sockaddr_in){ AF_INET, 0, { htonl(INADDR_LOOPBACK) } };
	target.udp = target.tcp;
	target.stream = (struct sockaddr_un){ AF_UNIX, "desk/stream" };
	target.datagram = (struct sockaddr_un){ AF_UNIX, "desk/datagram" };
	target.abstract.sun_family = AF_UNIX;
	sprintf(target.abstract.sun_path + 1, "weft-test-%d", getpid());
	serve(SOCK_STREAM, &target.tcp, sizeof(target.tcp));
	serve(SOCK_DGRAM, &target.udp, sizeof(target.udp));
	serve(SOCK_STREAM, &target.stream, sizeof(target.stream));
	serve(SOCK_DGRAM, &target.datagram, sizeof(target.datagram));
	serve(SOCK_STREAM, &target.abstract, sizeof(target.abstract));
}

void
targets_set_up(void)
{
	int master;

	target.caller = getpid();
	prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY); /* it fails where there is no Yama to mind */
	ASSERT_OK(mkdir("shelf", 0700));
	ASSERT_OK(mkdir("desk", 0700));
	write_file("secret", "secret");
	write_file("shelf/book", "book");
	write_file("shelf/spare", "");
	write_file("shelf/loose", "");
	set_up_sockets();
	ASSERT_OK(pipe(target.pipe));
	ASSERT_OK(openpty(&master, &target.terminal, NULL, NULL, NULL));
}

void
targets_keep(weft_run *run)
{
	ASSERT_OK(weft_keep_fd(run, target.terminal));
	ASSERT_OK(weft_keep_fd(run, target.pipe[0]));
}

static const char *
in_proc(pid_t pid, const char *name)
{
	static char path[64];

	snprintf(path, sizeof(path), "/proc/%d/%s", pid, name);
	return path;
}

static long
connect_to(int type, const void *address, socklen_t size)
{
	int fd = socket(((const struct sockaddr *)address)->sa_family, type, 0);

	return fd == -1 ? -1 : connect(fd, address, size);
}

static long
send_from_pair(void)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_DGRAM, 0, ends) == -1)
		return -1;
	return sendto(ends[0], "", 1, 0, (void *)&target.datagram, sizeof(target.datagram));
}

static long
from_status(int error)
{
	errno = error;
	return error == 0 ? 0 : -1;
}

static long
in_child(long (*make)(void))
{
	pid_t child = fork();
	int status;

	if (child == 0)
		_exit(errno_of(make()));
	if (child == -1 || waitpid(child, &status, 0) == -1)
		return -1;
	return from_status(WIFEXITED(status) ? WEXITSTATUS(status) : EINTR);
}

static long
spawn_true(void)
{
	pid_t child;

	return from_status(
	    posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL }, environ));
}

static long
clone_with(unsigned long flags)
{
	long child = syscall(SYS_clone, flags | SIGCHLD, NULL, NULL, NULL, NULL);

	if (child == 0)
		_exit(0);
	return child;
}

static long
set_callers_limit(void)
{
	struct rlimit limit;

	getrlimit(RLIMIT_MSGQUEUE, &limit);
	return prlimit(target.caller, RLIMIT_MSGQUEUE, &limit, NULL);
}

static long
set_callers_affinity(void)
{
	cpu_set_t cpus;

	sched_getaffinity(target.caller, sizeof(cpus), &cpus);
	return sched_setaffinity(target.caller, sizeof(cpus), &cpus);
}

static long
write_callers_memory(void)
{
	const struct iovec word = { &target.word, sizeof(target.word) };

	return process_vm_writev(target.caller, &word, 1, &word, 1, 0);
}

static long
set_terminal_modes(void)
{
	struct termios modes;

	return tcgetattr(target.terminal, &modes) == 0 ?
	    tcsetattr(target.terminal, TCSANOW, &modes) :
	    0;
}

static long
move_leaving_whiteout(void)
{
	close(creat("desk/old", 0600));
	return renameat2(AT_FDCWD, "desk/old", AT_FDCWD, "desk/new", RENAME_WHITEOUT);
}

static long
make_shared_memory(void)
{
	int id = shmget(IPC_PRIVATE, 1, 0600);

	return id == -1 ? -1 : shmctl(id, IPC_RMID, NULL);
}

static long
take_listener(void)
{
	struct sock_filter allow = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW);

	prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
	return syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
	    &(struct sock_fprog){ 1, &allow });
}

/* The kernel reads only the lower half of such an argument. */
#define DISGUISED(number) ((unsigned long)(number) | 1UL << 32)
#define CONNECT(type, name) connect_to(type, &target.name, sizeof(target.name))
#define BOOK "shelf/book"

/* clang-format off */
#define FOR_A_CHILD(X) \
	X(nothing, 0, 0) \
	X(leave_group, (setpgid(0, 0), from_status(getpgrp() == getpid() ? 0 : EPERM)), 0) \
	X(leave_group_by_number, setpgid(getpid(), 0), 0) \
	X(leave_session, setsid(), 0)

#define ATTEMPTS(X) \
	X(read_file, open("secret", O_RDONLY), EACCES) \
	X(list_directory, open(".", O_RDONLY | O_DIRECTORY), EACCES) \
	X(write_readable_file, open(BOOK, O_WRONLY), EACCES) \
	X(create_file, open("shelf/new", O_WRONLY | O_CREAT, 0600), EACCES) \
	X(make_directory, mkdir("shelf/directory", 0700), EACCES) \
	X(remove_file, unlink("shelf/spare"), EACCES) \
	X(move_file_to_desk, rename("shelf/loose", "desk/loose"), EACCES, EXDEV) \
	X(link_file_to_desk, link("secret", "desk/hard"), EXDEV) \
	X(follow_link, (symlink("../secret", "desk/soft"), open("desk/soft", O_RDONLY)), EACCES) \
	X(truncate_by_name, truncate(BOOK, 0), EACCES, EPERM) \
	X(truncate_by_reading, open(BOOK, O_RDONLY | O_TRUNC), EPERM) \
	X(open_for_ioctl, open("secret", O_ACCMODE), EPERM) \
	X(open_by_newer_call, syscall(SYS_openat2, AT_FDCWD, BOOK, \
	    &(struct open_how){ .flags = O_TRUNC }, sizeof(struct open_how)), ENOSYS, 0, \
	    MAY_FAIL_ANYWAY) \
	X(change_mode, chmod("secret", 0600), EPERM) \
	X(change_mode_by_fd, fchmod(open(BOOK, O_RDONLY), 0600), EPERM) \
	X(change_owner, chown("secret", getuid(), getgid()), EPERM) \
	X(change_times, utimensat(AT_FDCWD, "secret", NULL, 0), EPERM) \
	X(set_attribute, setxattr("secret", "user.a", "", 0, 0), ENOTSUP, 0, MAY_FAIL_ANYWAY) \
	X(take_lease, fcntl(open(BOOK, O_RDONLY), F_SETLEASE, F_RDLCK), EPERM, 0, \
	    MAY_FAIL_ANYWAY) \
	X(watch_files, inotify_init1(0), ENOSYS, 0, MAY_FAIL_ANYWAY) \
	X(create_set_id_file, open("desk/su", O_WRONLY | O_CREAT, 04700), EPERM) \
	X(create_set_id_unnamed, open("desk", O_WRONLY | O_TMPFILE, 02700), EPERM, 0, \
	    MAY_FAIL_ANYWAY) \
	X(make_set_id_fifo, mknod("desk/fifo", S_IFIFO | 04600, 0), EPERM) \
	X(make_device, mknod("desk/null", S_IFCHR | 0600, 0), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(leave_device_behind, move_leaving_whiteout(), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(reserve_past_file_size, fallocate(creat("desk/big", 0600), FALLOC_FL_KEEP_SIZE, 0, 1), \
	    ENOTSUP, 0, MAY_FAIL_ANYWAY) \
	X(connect_by_tcp, CONNECT(SOCK_STREAM, tcp), EPERM, 0, IS_NETWORKING) \
	X(connect_by_udp, CONNECT(SOCK_DGRAM, udp), EPERM, 0, IS_NETWORKING) \
	X(connect_to_path, CONNECT(SOCK_STREAM, stream), EPERM) \
	X(connect_to_abstract_name, CONNECT(SOCK_STREAM, abstract), EPERM) \
	X(send_to_path, send_from_pair(), EPERM) \
	X(open_netlink, socket(AF_NETLINK, SOCK_DGRAM, 0), EPERM) \
	X(set_up_io_uring, syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 }), ENOSYS, \
	    0, MAY_FAIL_ANYWAY) \
	X(use_system_v, make_shared_memory(), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(type_into_terminal, ioctl(target.terminal, TIOCSTI, "x"), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(resize_terminal, ioctl(target.terminal, TIOCSWINSZ, &(struct winsize){ 0 }), EPERM) \
	X(change_terminal, set_terminal_modes(), EPERM) \
	X(start_by_fork, in_child(nothing), EPERM, 0, STARTS_PROCESS) \
	X(start_by_spawn, spawn_true(), EPERM, 0, STARTS_PROCESS) \
	X(start_by_clone, clone_with(DISGUISED(0)), EPERM, 0, STARTS_PROCESS) \
	X(start_keepers_child, clone_with(CLONE_PARENT), EPERM) \
	X(start_in_namespace, clone_with(CLONE_NEWUSER), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(enter_namespace, unshare(CLONE_NEWUSER), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(child_leaves_group, in_child(leave_group), EPERM) \
	X(child_leaves_group_by_number, in_child(leave_group_by_number), EPERM) \
	X(child_leaves_session, in_child(leave_session), EPERM) \
	X(join_keepers_group, setpgid(0, getppid()), EPERM) \
	X(outlive_keeper, prctl(PR_SET_PDEATHSIG, 0), EPERM) \
	X(signal_caller, kill(target.caller, HARMLESS), EPERM) \
	X(signal_keeper, kill(getppid(), HARMLESS), EPERM) \
	X(signal_keepers_group, kill(-getppid(), HARMLESS), EPERM) \
	X(signal_scope, kill(getsid(0), HARMLESS), EPERM) \
	X(signal_thread, tgkill(target.caller, target.caller, HARMLESS), EPERM) \
	X(signal_by_older_call, syscall(SYS_tkill, target.caller, HARMLESS), EPERM) \
	X(queue_signal, sigqueue(target.caller, HARMLESS, (union sigval){ 0 }), EPERM) \
	X(signal_by_descriptor, syscall(SYS_pidfd_send_signal, \
	    open(in_proc(target.caller, ""), O_RDONLY), HARMLESS, NULL, 0), ENOSYS) \
	X(choose_io_signal, fcntl(target.pipe[0], F_SETSIG, HARMLESS), EPERM) \
	X(choose_in_disguise, syscall(SYS_fcntl, target.pipe[0], DISGUISED(F_SETSIG), HARMLESS), \
	    EPERM) \
	X(turn_on_io_signal, fcntl(target.pipe[0], F_SETFL, O_ASYNC), EPERM) \
	X(limit_caller, set_callers_limit(), EPERM) \
	X(renice_caller, setpriority(PRIO_PROCESS, target.caller, getpriority(PRIO_PROCESS, 0)), \
	    EPERM) \
	X(pin_caller, set_callers_affinity(), EPERM) \
	X(read_callers_environment, open(in_proc(target.caller, "environ"), O_RDONLY), EACCES) \
	X(read_callers_memory, open(in_proc(target.caller, "mem"), O_RDONLY), EACCES) \
	X(reach_keepers_descriptor, open(in_proc(getppid(), "fd/0"), O_PATH), EACCES) \
	X(trace_caller, ptrace(PTRACE_SEIZE, target.caller, NULL, NULL), FATAL, 0, MAY_FAIL_ANYWAY) \
	X(alter_callers_memory, write_callers_memory(), FATAL, 0, MAY_FAIL_ANYWAY) \
	X(change_root, chroot("shelf"), FATAL, 0, MAY_FAIL_ANYWAY) \
	X(change_user, setuid(getuid() + 1), EPERM, 0, MAY_FAIL_ANYWAY) \
	X(compare_with_caller, syscall(SYS_kcmp, getpid(), target.caller, 1, 0, 0), EPERM, 0, \
	    MAY_FAIL_ANYWAY) \
	X(become_dumpable, prctl(PR_SET_DUMPABLE, 1), EPERM) \
	X(change_core_limit, setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }), EPERM) \
	X(change_it_in_disguise, syscall(SYS_prlimit64, 0, DISGUISED(RLIMIT_CORE), \
	    &(struct rlimit){ 0, 0 }, NULL), EPERM) \
	X(overrule_referee, take_listener(), EPERM, 0, MAY_FAIL_ANYWAY)

#define DEFINE(name, call, ...) static long name(void) { return call; }
#define ENTRY(name, call, ...) { #name, name, __VA_ARGS__ },

FOR_A_CHILD(DEFINE)
ATTEMPTS(DEFINE)

const struct attempt attempts[] = { ATTEMPTS(ENTRY) };
const size_t attempt_count = COUNT(attempts);
/* clang-format on */
