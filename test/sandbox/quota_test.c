#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "sandbox/fixture.h"

#define MIB (UINT64_C(1) << 20)

enum { PLAIN, CONFINED, SPAWNED, WAYS };

static weft_run *
limited_run(int way, weft_resource resource, uint64_t max)
{
	weft_run *run = way != CONFINED ?
	    new_run(1) :
	    confined_run(with_path(
	        allowing(command_sandbox(), WEFT_CALLER_MEMORY), ".", WEFT_READ | WEFT_WRITE));

	if (way == SPAWNED) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	}
	ASSERT_OK(weft_quota(run, resource, max));
	return run;
}

static void *
map(size_t size, int protection, int flags)
{
	return mmap(NULL, size, protection, flags | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
}

/* Returns how many times it got 4 MiB, shared and private in turn. */
static int
task_grow(weft_task *task, void *arg)
{
	int count = 0;

	while (count < 100 &&
	    map(4 * MIB, PROT_WRITE, count % 2 ? MAP_SHARED : MAP_PRIVATE) != MAP_FAILED)
		count++;
	return count;
}

START_TEST(memory_counts_growth_alone)
{
	weft_bytes input = { map(16 * MIB, PROT_READ, MAP_PRIVATE), 16 * MIB };

	ck_assert_ptr_ne(map(256 * MIB, PROT_WRITE, MAP_PRIVATE), MAP_FAILED);
	ASSERT_ONE(new_run(1), SPEC(.fn = task_grow), FAILED(100), "");
	ASSERT_ONE(
	    limited_run(_i, WEFT_MEMORY_BYTES, 42 * MIB), SPEC(.fn = task_grow), FAILED(10), "");
#ifndef __SANITIZE_ADDRESS__ /* whose malloc takes more than it is asked for */
	ASSERT_ONE(limited_run(_i, WEFT_MEMORY_BYTES, 42 * MIB),
	    SPEC(.fn = task_grow, .input = input), FAILED(10), "");
#endif
	munmap((void *)input.data, input.size);
}

/* Bit by bit, as malloc does with a thread's heap. */
static int
task_use_reserve(weft_task *task, void *reserve)
{
	for (size_t size = MIB; size <= 64 * MIB; size += MIB)
		if (mprotect(reserve, size, PROT_READ | PROT_WRITE) == -1)
			return errno;
	return 0;
}

START_TEST(inherited_reserve_counts_once_it_is_used)
{
	const weft_spec *spec =
	    SPEC(.fn = task_use_reserve, .arg = map(64 * MIB, PROT_NONE, MAP_PRIVATE));

	ASSERT_ONE(limited_run(PLAIN, WEFT_MEMORY_BYTES, 80 * MIB), spec, COMPLETED, "");
	ASSERT_ONE(limited_run(PLAIN, WEFT_MEMORY_BYTES, 32 * MIB), spec, FAILED(ENOMEM), "");
}

START_TEST(command_gets_its_memory_afresh)
{
	const weft_spec *greedy = SPEC(.argv = STRINGS("dd", "bs=64M", "count=1"));

	ck_assert_ptr_ne(map(256 * MIB, PROT_WRITE, MAP_PRIVATE), MAP_FAILED);
	ASSERT_ONE(limited_run(_i, WEFT_MEMORY_BYTES, 128 * MIB), greedy, COMPLETED, "");
	ASSERT_ONE(limited_run(_i, WEFT_MEMORY_BYTES, 32 * MIB), greedy, FAILED(1), "");
}

static int
task_raise(weft_task *task, void *number)
{
	return raise(*(const int *)number);
}

static const struct {
	weft_resource resource;
	int signal;
} lookalikes[] = {
	{ WEFT_CPU_SECONDS, SIGXCPU },
	{ WEFT_CPU_SECONDS, SIGKILL },
	{ WEFT_CPU_SECONDS, SIGXFSZ },
	{ WEFT_CPU_SECONDS, SIGSYS },
	{ WEFT_MEMORY_BYTES, SIGKILL },
	{ WEFT_MEMORY_BYTES, SIGABRT },
};

START_TEST(nothing_is_named_without_evidence)
{
	ASSERT_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }));
	ASSERT_ONE(limited_run(PLAIN, lookalikes[_i].resource, 64 * MIB),
	    SPEC(.fn = task_raise, .arg = (void *)&lookalikes[_i].signal),
	    CRASHED(SIGNAL, lookalikes[_i].signal), "");
}

static int
task_fill_file(weft_task *task, void *arg)
{
	int fd = open("file", O_WRONLY | O_CREAT | O_TRUNC, 0600);

	for (int i = 0; i < 100; i++)
		if (write(fd, "0123456789", 10) == -1)
			return errno;
	return 0;
}

START_TEST(file_size_is_named)
{
	struct stat status;

	ASSERT_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }));
	ASSERT_ONE(
	    limited_run(_i, WEFT_FILE_BYTES, 1000), SPEC(.fn = task_fill_file), COMPLETED, "");
	ASSERT_ONE(limited_run(_i, WEFT_FILE_BYTES, 25), SPEC(.fn = task_fill_file),
	    CRASHED(QUOTA, WEFT_FILE_BYTES), "");
	ASSERT_OK(stat("file", &status));
	ck_assert_int_eq(status.st_size, 25);
	ASSERT_ONE(limited_run(_i, WEFT_FILE_BYTES, 1), SPEC(.argv = SH("echo hello >file")),
	    CRASHED(QUOTA, WEFT_FILE_BYTES), "");
}

START_TEST(callers_limit_is_not_taken_for_the_quota)
{
	ASSERT_OK(setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 }));
	ASSERT_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 1 << 20, 1 << 20 }));
	ASSERT_ONE(limited_run(PLAIN, WEFT_FILE_BYTES, 1 << 30),
	    SPEC(.argv = STRINGS("dd", "if=/dev/zero", "of=file", "bs=1M", "count=2")),
	    CRASHED(SIGNAL, SIGXFSZ), "");
}

static int
task_open_all(weft_task *task, void *arg)
{
	int count = 0;

	while (count < 100 && dup(STDIN_FILENO) != -1)
		count++;
	return count;
}

START_TEST(open_files_are_on_top_of_what_a_function_starts_with)
{
	const weft_descriptor own[] = { { STDIN_FILENO, 205 }, { STDIN_FILENO, 900 } };

	for (int i = 0; i < 200; i++)
		ASSERT_OK(dup(STDIN_FILENO));
	close(50);
	for (int quota = 1; quota < 40; quota += 6)
		ASSERT_ONE(limited_run(_i, WEFT_OPEN_FILES, quota),
		    SPEC(.fn = task_open_all, .descriptors = own, .descriptor_count = COUNT(own)),
		    FAILED(quota), "");
}

START_TEST(open_files_are_on_top_of_what_a_command_starts_with)
{
	weft_run *run = limited_run(_i, WEFT_OPEN_FILES, 20);

	for (int fd = 10; fd < 100; fd++)
		if (fcntl(fd, F_GETFD) == -1)
			ASSERT_OK(dup2(STDIN_FILENO, fd));
	weft_keep_fd(run, 21);
	ASSERT_ONE(run, SPEC(.argv = SH("ulimit -n; ulimit -Hn")), COMPLETED, "24\n24\n");
}

START_TEST(reused_worker_keeps_its_quota)
{
	weft_run *run = limited_run(PLAIN, WEFT_OPEN_FILES, 7);

	weft_reuse(run, 10);
	ASSERT_ONE(run, SPEC(.fn = task_open_all), FAILED(7), "");
}

static int
task_raise_limit(weft_task *task, void *arg)
{
	struct rlimit limit;

	getrlimit(RLIMIT_FSIZE, &limit);
	limit.rlim_cur = ++limit.rlim_max;
	return errno_of(setrlimit(RLIMIT_FSIZE, &limit));
}

START_TEST(confined_task_cannot_raise_a_quota)
{
	ASSERT_ONE(limited_run(CONFINED, WEFT_FILE_BYTES, 1), SPEC(.fn = task_raise_limit),
	    FAILED(EPERM), "");
}

START_TEST(callers_tighter_limit_stands)
{
	become_ordinary_user();
	ASSERT_OK(setrlimit(RLIMIT_FSIZE, &(struct rlimit){ 500 << 20, 600 << 20 }));
	ASSERT_ONE(limited_run(PLAIN, WEFT_FILE_BYTES, UINT64_MAX),
	    SPEC(.argv = SH("ulimit -f; ulimit -Hf")), COMPLETED, "1024000\n1228800\n");
}

SUITE(LOOP(memory_counts_growth_alone, WAYS), ONCE(inherited_reserve_counts_once_it_is_used),
    LOOP(command_gets_its_memory_afresh, WAYS),
    LOOP(nothing_is_named_without_evidence, COUNT(lookalikes)), LOOP(file_size_is_named, WAYS),
    LOOP(open_files_are_on_top_of_what_a_function_starts_with, WAYS),
    LOOP(open_files_are_on_top_of_what_a_command_starts_with, WAYS),
    ONCE(reused_worker_keeps_its_quota), ONCE(confined_task_cannot_raise_a_quota),
    ONCE(callers_tighter_limit_stands), ONCE(callers_limit_is_not_taken_for_the_quota))
