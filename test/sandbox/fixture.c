#include "sandbox/fixture.h"

#include <fcntl.h>
#include <limits.h>
#include <linux/filter.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/mount.h>
#include <sys/syscall.h>

#include "base/kernel.h"

enum { ABI_OF_5_13 = 1, ABI_OF_6_1 = 2, LONGEST_LATCH = 64, MOST_ARGUMENTS = 6 };

int highest_landlock_abi = INT_MAX;
bool latch_fails;

long real_syscall(long call, ...) __asm__("__real_syscall");
long older_syscall(long call, ...) __asm__("__wrap_syscall");

static bool
is_latch(const struct sock_fprog *program)
{
	return program != NULL && program->len < LONGEST_LATCH;
}

/* As the real one does, it reads more arguments than it may have been given. */
__attribute__((no_sanitize("address"))) long
older_syscall(long call, ...)
{
	void *given[MOST_ARGUMENTS];
	va_list list;
	long result;

	va_start(list, call);
	for (int i = 0; i < MOST_ARGUMENTS; i++)
		given[i] = va_arg(list, void *);
	va_end(list);
	if (call == SYS_seccomp && latch_fails && is_latch(given[2])) {
		errno = EIO;
		return -1;
	}
	result = real_syscall(call, given[0], given[1], given[2], given[3], given[4], given[5]);
	if (call == SYS_landlock_create_ruleset && given[0] == NULL &&
	    result > highest_landlock_abi)
		return highest_landlock_abi;
	return result;
}

static void
load_rule(uint32_t action, int call, unsigned count, const struct scmp_arg_cmp *tests)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	ck_assert_int_eq(seccomp_rule_add_array(filter, action, call, count, tests), 0);
	ck_assert_int_eq(seccomp_load(filter), 0);
	seccomp_release(filter);
}

void
refuse_call(int call, int error, unsigned count, const struct scmp_arg_cmp *tests)
{
	load_rule(SCMP_ACT_ERRNO(error), call, count, tests);
}

void
become_user(int round)
{
	if (round % USERS != 0)
		become_ordinary_user();
}

void
enter_setting(int round)
{
	become_user(round);
	need_sandbox();
	if (round / USERS == KERNEL_5_13)
		highest_landlock_abi = ABI_OF_5_13;
	if (round / USERS == KERNEL_6_1)
		highest_landlock_abi = ABI_OF_6_1;
	/* As under a container manager that has taken the one listener. */
	if (round / USERS == KERNEL_WITHOUT_LISTENER)
		refuse_call(SCMP_SYS(seccomp), EBUSY, 1, &WITH_LISTENER);
}

void
need_sandbox(void)
{
	if (!weft_probe(WEFT_FEATURE_SECCOMP) || !weft_probe(WEFT_FEATURE_LANDLOCK))
		skip("seccomp or Landlock is not available");
}

void
need_containment(void)
{
	if (!weft_probe(WEFT_FEATURE_CONTAINMENT))
		skip("this user cannot make PID namespaces");
}

weft_sandbox *
allowing(weft_sandbox *sandbox, weft_permission permission)
{
	ASSERT_OK(weft_allow(sandbox, permission));
	return sandbox;
}

weft_sandbox *
with_path(weft_sandbox *sandbox, const char *path, unsigned access)
{
	ASSERT_OK(weft_allow_path(sandbox, path, access));
	return sandbox;
}

weft_sandbox *
function_sandbox(void)
{
	need_sandbox();
	return allowing(weft_sandbox_new(), WEFT_CALLER_MEMORY);
}

weft_sandbox *
command_sandbox(void)
{
	weft_sandbox *sandbox;

	need_sandbox();
	sandbox = allowing(weft_sandbox_new(), WEFT_PROCESSES);
	ASSERT_OK(weft_allow_system(sandbox));
	return sandbox;
}

weft_run *
confined_run(weft_sandbox *sandbox)
{
	weft_run *run = new_run(1);

	ASSERT_OK(weft_confine(run, sandbox));
	weft_sandbox_free(sandbox);
	return run;
}

void
mount_own_proc(unsigned long flags, const char *options)
{
	if (unshare(CLONE_NEWNS) == -1 || mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL) == -1)
		skip("this user cannot mount");
	umount2("/proc", MNT_DETACH);
	ASSERT_OK(mount("proc", "/proc", "proc", flags, options));
}

pid_t
only_child(pid_t parent)
{
	pid_t child;

	EVENTUALLY(process_children(parent, &child, 1) == 1);
	return child;
}

void
write_file(const char *path, const char *text)
{
	FILE *file = fopen(path, "w");

	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	ck_assert_int_eq(fclose(file), 0);
}

const char *
file_text(const char *path)
{
	static char text[256];
	FILE *file = fopen(path, "r");

	ck_assert_msg(file != NULL, "%s: %s", path, strerror(errno));
	text[fread(text, 1, sizeof(text) - 1, file)] = '\0';
	fclose(file);
	return text;
}

int
task_nothing(weft_task *task, void *arg)
{
	return 0;
}
