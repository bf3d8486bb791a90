/*
 * Runs a command as a strict container would: no namespaces, no mounts, and none of the recent
 * system calls that weft can do without.
 */
#include <err.h>
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <unistd.h>

static const char *const refused_calls[] = { "close_range", "epoll_pwait2", "io_uring_enter",
	"io_uring_register", "io_uring_setup", "kcmp", "landlock_add_rule",
	"landlock_create_ruleset", "landlock_restrict_self", "mount", "mount_setattr", "openat2",
	"pidfd_getfd", "pivot_root", "process_madvise", "setns", "umount2", "unshare",
	"userfaultfd" };

static const unsigned long namespaces[] = { CLONE_NEWCGROUP, CLONE_NEWIPC, CLONE_NEWNET,
	CLONE_NEWNS, CLONE_NEWPID, CLONE_NEWUSER, CLONE_NEWUTS };

static void
must(int result, const char *what)
{
	errno = -result;
	if (result < 0)
		err(1, "seccomp: %s", what);
}

static void
refuse(scmp_filter_ctx filter, const char *name, unsigned error)
{
	int call = seccomp_syscall_resolve_name(name);

	must(seccomp_rule_add(filter, SCMP_ACT_ERRNO(error), call, 0), name);
}

static void
refuse_clone(scmp_filter_ctx filter, unsigned long flag)
{
	struct scmp_arg_cmp has_flag = SCMP_A0(SCMP_CMP_MASKED_EQ, flag, flag);

	must(
	    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(clone), 1, has_flag), "clone");
}

int
main(int argc, char **argv)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	if (argc < 2)
		errx(2, "usage: container COMMAND [ARG...]");
	for (size_t i = 0; i < sizeof(refused_calls) / sizeof(*refused_calls); i++)
		refuse(filter, refused_calls[i], EPERM);
	for (size_t i = 0; i < sizeof(namespaces) / sizeof(*namespaces); i++)
		refuse_clone(filter, namespaces[i]);
	/* With any other error glibc would not fall back on clone, and no thread could start. */
	refuse(filter, "clone3", ENOSYS);
	must(seccomp_load(filter), "load");
	execvp(argv[1], argv + 1);
	err(127, "%s", argv[1]);
}
