/* A run of many slots leaves most of the user's allowance of pipes, which pipe(7) describes. */
#include <dirent.h>
#include <sys/stat.h>

#include "engine/fixture.h"

/* At this rate 1,000 slots stay within the usual allowance of 16,384 pages. */
enum { SLOTS = 200, PAGES_A_SLOT = 12, WIDE_PAGES = 16 };

struct census {
	ino_t seen[SLOTS * 8];
	size_t pipes, pages;
};

static void
count_pipe(struct census *census, int directory, const char *name)
{
	struct stat status;
	int fd;

	if (fstatat(directory, name, &status, 0) == -1 || !S_ISFIFO(status.st_mode))
		return;
	for (size_t i = 0; i < census->pipes; i++)
		if (census->seen[i] == status.st_ino)
			return;
	ck_assert_uint_lt(census->pipes, COUNT(census->seen));
	census->seen[census->pipes++] = status.st_ino;
	ASSERT_OK(fd = openat(directory, name, O_RDONLY | O_NONBLOCK));
	census->pages += fcntl(fd, F_GETPIPE_SZ) / getpagesize();
	close(fd);
}

static void
count_pipes(struct census *census, pid_t pid)
{
	char path[64];
	DIR *directory;

	snprintf(path, sizeof(path), "/proc/%d/fd", pid);
	ck_assert_ptr_nonnull(directory = opendir(path));
	for (const struct dirent *entry; (entry = readdir(directory)) != NULL;)
		count_pipe(census, dirfd(directory), entry->d_name);
	closedir(directory);
}

/* All slots but one are taken. */
static weft_scope *
open_crowded(void)
{
	weft_run *run = new_run(SLOTS + 1);
	struct rlimit files;
	weft_scope *scope;

	ASSERT_OK(getrlimit(RLIMIT_NOFILE, &files));
	if (files.rlim_max < (rlim_t)SLOTS * 10)
		skip("too few descriptors are allowed");
	ASSERT_OK(weft_route_output(run, WEFT_ROUTE_CAPTURE, WEFT_ROUTE_CAPTURE));
	add_tasks(run, task_hang, SLOTS);
	scope = open_run(run);
	for (size_t i = 0; i < SLOTS; i++)
		await_start(i);
	return scope;
}

START_TEST(many_slots_take_few_pages)
{
	static struct census census;
	weft_scope *scope = open_crowded();

	for (size_t i = 0; i < SLOTS; i++)
		count_pipes(&census, keeper_of(i));
	ck_assert_uint_ge(census.pipes, (size_t)SLOTS * 4);
	ck_assert_uint_le(census.pages, (size_t)SLOTS * PAGES_A_SLOT);
	weft_close(scope);
}
END_TEST

START_TEST(a_broker_has_no_wide_pipe)
{
	static struct census census;
	weft_sandbox *sandbox = weft_sandbox_new();
	weft_run *run = new_run(1);
	pid_t process, broker;
	weft_scope *scope;

	if (geteuid() != 0)
		skip("only root can look into a broker");
	weft_allow_system(sandbox);
	weft_confine(run, sandbox);
	weft_sandbox_free(sandbox);
	if (weft_missing(run) != NULL)
		skip(weft_missing(run));
	scope = open_run(run);
	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.argv = STRINGS("true"))), COMPLETED);
	ck_assert_uint_eq(process_children(getpid(), &process, 1), 1);
	ck_assert_uint_eq(process_children(process, &broker, 1), 1);
	count_pipes(&census, broker);
	ck_assert_uint_ge(census.pipes, 1);
	ck_assert_uint_eq(census.pages, census.pipes);
	weft_close(scope);
}
END_TEST

/* Returns the pages of its stdout, once that has carried a lot. */
static int
task_print_much(weft_task *task, void *arg)
{
	static const char block[MIB];

	if (fcntl(STDOUT_FILENO, F_GETPIPE_SZ) != getpagesize() ||
	    write(STDOUT_FILENO, block, sizeof(block)) != sizeof(block))
		return FAILURE_CODE;
	return fcntl(STDOUT_FILENO, F_GETPIPE_SZ) / getpagesize();
}

START_TEST(a_narrow_pipe_grows_for_large_output)
{
	weft_scope *scope = open_crowded();

	ASSERT_NEXT(scope, submit_spec(scope, SPEC(.fn = task_print_much)), FAILED(WIDE_PAGES));
	weft_close(scope);
}
END_TEST

SUITE(ONCE(a_broker_has_no_wide_pipe), ONCE(many_slots_take_few_pages),
    ONCE(a_narrow_pipe_grows_for_large_output))
