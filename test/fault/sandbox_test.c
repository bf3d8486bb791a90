/* Whichever step fails, a task either finds everything in place or does not run. */
#include <fcntl.h>
#include <limits.h>
#include <linux/capability.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "fault/sweep.h"

#define CAST_IN(place, ...) (&(const struct cast){ { __VA_ARGS__ }, .is_in_place = place })

enum { CPU_SECONDS = 1000, FILE_BYTES = 1 << 20, OPEN_FILES = 10, TERMINAL_ROWS = 33 };

static char *shared_page;
static char granted[PATH_MAX];

static rlim_t
soft_limit(int resource)
{
	struct rlimit limit = { RLIM_INFINITY };

	getrlimit(resource, &limit);
	return limit.rlim_cur;
}

static bool
has_quotas(void)
{
	return soft_limit(RLIMIT_AS) != RLIM_INFINITY && soft_limit(RLIMIT_DATA) != RLIM_INFINITY &&
	    soft_limit(RLIMIT_FSIZE) == FILE_BYTES && soft_limit(RLIMIT_NOFILE) < 4 * OPEN_FILES;
}

static void
play_quotas(void)
{
	weft_run *run = sweep_run_of_cast(1);

	weft_quota(run, WEFT_MEMORY_BYTES, 1 << 30);
	weft_quota(run, WEFT_CPU_SECONDS, CPU_SECONDS);
	weft_quota(run, WEFT_FILE_BYTES, FILE_BYTES);
	weft_quota(run, WEFT_OPEN_FILES, OPEN_FILES);
	sweep_start(run);
}

START_TEST(quotas)
{
	sweep(CAST_IN(has_quotas, ECHO, CAT), play_quotas);
}
END_TEST

static bool
has_capabilities(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct held[_LINUX_CAPABILITY_U32S_3] = { 0 };

	syscall(SYS_capget, &header, held);
	return held[0].permitted != 0;
}

/* One sign of each step: paths, both filters, mappings, environment, cores and privileges. */
static bool
is_confined(void)
{
	return open("/", O_RDONLY) == -1 && fork() == -1 && syscall(SYS_inotify_init1, 0) == -1 &&
	    access(shared_page, F_OK) == -1 && errno == EFAULT && getenv("PATH") == NULL &&
	    soft_limit(RLIMIT_CORE) <= 1 && !has_capabilities() &&
	    prctl(PR_GET_NO_NEW_PRIVS, 0, 0, 0, 0) == 1;
}

static void
start_confined(weft_run *run, weft_permission permission)
{
	weft_sandbox *sandbox = weft_sandbox_new();

	if (sandbox == NULL) {
		judge_refusal("weft_sandbox_new");
		weft_free(run);
		return;
	}
	weft_allow_system(sandbox);
	weft_allow_path(sandbox, ".", WEFT_WRITE);
	weft_allow(sandbox, permission);
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	sweep_start(run);
}

static void
sweep_confined(const struct cast *cast, void (*play)(void))
{
	if (!weft_probe(WEFT_FEATURE_SECCOMP) || !weft_probe(WEFT_FEATURE_LANDLOCK))
		skip("this kernel has no seccomp or no Landlock");
	shared_page = shared_memory(1);
	sweep(cast, play);
}

static void
play_confined(void)
{
	start_confined(sweep_with_signal(sweep_run_of_cast(1)), WEFT_CALLER_MEMORY);
}

START_TEST(confined)
{
	sweep_confined(CAST_IN(is_confined, ECHO, CAT), play_confined);
}
END_TEST

static void
play_confined_from_spawner(void)
{
	start_confined(sweep_with_spawner(sweep_run_of_cast(1)), WEFT_NETWORK);
}

START_TEST(confined_from_spawner)
{
	sweep_confined(CAST_IN(is_confined, ECHO), play_confined_from_spawner);
}
END_TEST

static bool
has_own_directory(void)
{
	const char *directory = getenv("TMPDIR");

	return directory != NULL && strstr(directory, "/weft-") != NULL &&
	    open("/", O_RDONLY) == -1;
}

/* The requests may fail, but never the other way. */
static bool
is_brokered(void)
{
	const char *path = getenv("TMPDIR");
	int directory = path != NULL && has_own_directory() ? open(path, O_PATH) : -1;

	mkdirat(directory, "a", 0700);
	mkdirat(directory, "a/b", 0700);
	close(openat(directory, "a/b/file", O_WRONLY | O_CREAT, 0600));
	linkat(directory, "a/b/file", directory, "a/b/link", 0);
	utimensat(directory, "a/b/link", (struct timespec[2]){ { 1, 0 }, { 2, 0 } }, 0);
	fchmodat(directory, "a/b", 0, 0);
	(void)tmpfile();
	return directory != -1 && fchmodat(directory, "..", 0700, 0) == -1;
}

static void
ignore_event(void *context, const weft_event *event)
{
}

static void
play_brokered(void)
{
	weft_run *run = sweep_run_of_cast(1);

	weft_private_tmp(run);
	weft_explain(run);
	weft_watch(run, ignore_event, NULL);
	start_confined(run, WEFT_CALLER_MEMORY);
}

START_TEST(brokered)
{
	ASSERT_OK(mkdir("tmp", 0700));
	ASSERT_OK(setenv("TMPDIR", "tmp", 1));
	sweep_confined(CAST_IN(is_brokered, ECHO, CAT), play_brokered);
	/* A fault that lasts leaves things behind.  NOLINTNEXTLINE(cert-env33-c) */
	ck_assert_int_eq(system("chmod -R u+rwx tmp"), 0);
}
END_TEST

static bool
is_contained(void)
{
	char link[16] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 && getppid() == 1 &&
	    strtol(link, NULL, 10) == getpid() && (getuid() == 0 || !has_capabilities());
}

static void
play_contained(void)
{
	weft_run *run = sweep_run_of_cast(1);

	weft_contain(run);
	sweep_start(run);
}

START_TEST(contained)
{
	if (_i == 1)
		become_ordinary_user();
	if (!weft_probe(WEFT_FEATURE_CONTAINMENT))
		skip("PID namespaces are not available");
	sweep(CAST_IN(is_contained, DAEMON), play_contained);
}
END_TEST

/* The last would succeed if the grant were mounted without its restrictions. */
static bool
has_own_mounts(void)
{
	return is_contained() && access("/proc/self/stat", R_OK) == 0 &&
	    open(granted, O_RDONLY) != -1 && open(granted, O_WRONLY) == -1;
}

static void
play_mounted(void)
{
	weft_run *run = sweep_run_of_cast(1);
	weft_sandbox *sandbox = weft_sandbox_new();

	if (sandbox == NULL) {
		judge_refusal("weft_sandbox_new");
		weft_free(run);
		return;
	}
	weft_allow(sandbox, WEFT_CALLER_MEMORY);
	weft_allow_path(sandbox, granted, WEFT_READ);
	weft_allow_path(sandbox, ".", WEFT_READ | WEFT_WRITE);
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	weft_contain(run);
	sweep_start(run);
}

START_TEST(mounted)
{
	if (!weft_probe(WEFT_FEATURE_CONTAINMENT))
		skip("PID namespaces are not available");
	ASSERT_OK(close(creat("granted", 0600)));
	ck_assert_ptr_nonnull(realpath("granted", granted));
	ASSERT_OK(mkdir("desk", 0700));
	ASSERT_OK(chdir("desk"));
	sweep_confined(CAST_IN(has_own_mounts, ECHO), play_mounted);
}
END_TEST

static bool
is_in_foreground(void)
{
	return tcgetpgrp(open("/dev/tty", O_RDWR)) == getpid();
}

/* The broker may fail to resize the terminal, but may not claim that it has done so. */
static bool
has_brokered_terminal(void)
{
	struct winsize size = { .ws_row = TERMINAL_ROWS };
	int terminal = open("/dev/tty", O_RDWR);

	if (terminal == -1 || open("/", O_RDONLY) != -1)
		return false;
	if (ioctl(terminal, TIOCSWINSZ, &size) == -1)
		return true;
	return ioctl(terminal, TIOCGWINSZ, &size) == 0 && size.ws_row == TERMINAL_ROWS;
}

static void
play_on_terminal(bool is_confining)
{
	weft_run *run = sweep_run_of_cast(1);
	int master = posix_openpt(O_RDWR | O_NOCTTY), slave;

	if (unlockpt(master) == -1 || (slave = open(ptsname(master), O_RDWR | O_NOCTTY)) == -1) {
		complain("no pseudo-terminal could be opened");
		weft_free(run);
		return;
	}
	weft_terminal(run, slave);
	if (is_confining)
		start_confined(run, WEFT_CALLER_MEMORY);
	else
		sweep_start(run);
	close(slave);
	close(master);
}

static void
play_terminal(void)
{
	play_on_terminal(false);
}

START_TEST(terminal)
{
	sweep(CAST_IN(is_in_foreground, ECHO, CAT), play_terminal);
}
END_TEST

static void
play_confined_terminal(void)
{
	play_on_terminal(true);
}

START_TEST(confined_terminal)
{
	sweep_confined(CAST_IN(has_brokered_terminal, ECHO), play_confined_terminal);
}
END_TEST

SUITE(ONCE(mounted), ONCE(quotas), ONCE(confined), ONCE(brokered), ONCE(confined_from_spawner),
    LOOP(contained, 2), ONCE(terminal), ONCE(confined_terminal))
