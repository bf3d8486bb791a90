/* A prepared spawner's memory goes to huge pages, and nobody is to notice but for the speed. */
#include <sys/mman.h>
#include <sys/prctl.h>

#include "engine/fixture.h"

enum { COLLAPSE = 25, HEAP_MIB = 64, PAGE = 4096 };

static char *heap;

static char *
map_heap(void)
{
	char *memory = mmap(
	    NULL, (HEAP_MIB + 2) * MIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	return memory + -(uintptr_t)memory % (2 * MIB);
}

static long
rollup_mib(const char *label)
{
	char text[4096] = "";
	int fd = open("/proc/self/smaps_rollup", O_RDONLY);

	read(fd, text, sizeof(text) - 1);
	close(fd);
	return strtol(strstr(text, label) + strlen(label), NULL, 10) / 1024;
}

static void
require_huge_pages(void)
{
	char *probe = map_heap();
	long before = rollup_mib("AnonHugePages:");

	*probe = 1;
	if (rollup_mib("AnonHugePages:") > before)
		skip("the system uses huge pages everywhere");
	if (madvise(probe, 2 * MIB, COLLAPSE) == -1)
		skip("the kernel does not collapse pages");
	munmap(probe, HEAP_MIB * MIB);
}

/* Writes to so many pages of each hundred. */
static int
fill(weft_task *task, void *percent)
{
	heap = map_heap();
	for (size_t page = 0; page < HEAP_MIB * MIB / PAGE; page++)
		if (page % 100 < *(size_t *)percent)
			heap[page * PAGE] = (char)(page | 1);
	return 0;
}

static int
check_heap(weft_task *task, void *percent)
{
	for (size_t page = 0; page < HEAP_MIB * MIB / PAGE; page++)
		if (heap[page * PAGE] != (page % 100 < *(size_t *)percent ? (char)(page | 1) : 0))
			return 1;
	return weft_printf(task, "%ld", rollup_mib("AnonHugePages:"));
}

#define WITH(percent) .arg = &(size_t){ percent }, .arg_size = sizeof(size_t)

static weft_outcome *
run_from(weft_spawner *spawner, const weft_spec *spec)
{
	weft_run *run = new_run(1);

	ASSERT_OK(weft_spawn_from(run, spawner));
	return run_one(run, spec);
}

/* It frees the spawner. */
static long
huge_mib_of(weft_spawner *spawner, size_t percent)
{
	weft_outcome *outcome = run_from(spawner, SPEC(.fn = check_heap, WITH(percent)));
	long mib = number_in(outcome->value);

	ASSERT_ENDING(outcome, COMPLETED);
	weft_outcome_free(outcome);
	weft_spawner_free(spawner);
	return mib;
}

/* As a daemon is once it has changed user.  It can then find out less about its own pages. */
static void
become_undumpable(void)
{
#ifdef __SANITIZE_ADDRESS__
	skip("the sanitizer's own memory, which is shared, leaves no room");
#endif
	become_ordinary_user();
	ASSERT_OK(prctl(PR_SET_DUMPABLE, 0));
}

START_TEST(only_dense_memory_goes_to_huge_pages)
{
	require_huge_pages();
	if (_i == 1)
		become_undumpable();
	ck_assert_int_ge(
	    huge_mib_of(weft_spawner_prepare(NULL, SPEC(.fn = fill, WITH(95)), NULL), 95),
	    HEAP_MIB / 2);
	ck_assert_int_lt(
	    huge_mib_of(weft_spawner_prepare(NULL, SPEC(.fn = fill, WITH(85)), NULL), 85),
	    HEAP_MIB / 8);
}
END_TEST

START_TEST(memory_that_the_caller_shares_is_not_copied)
{
	require_huge_pages();
	if (_i == 1)
		become_undumpable();
	fill(NULL, &(size_t){ 100 });
	ck_assert_int_lt(huge_mib_of(weft_spawner_prepare(NULL, SPEC(.fn = task_echo), NULL), 100),
	    HEAP_MIB / 8);
}
END_TEST

/* Writes to one page of each so many, and stays until its keeper has looked. */
static int
scribble(weft_task *task, void *step)
{
	for (size_t at = 0; at < HEAP_MIB * MIB; at += *(size_t *)step * PAGE)
		heap[at] = 0;
	if (*(size_t *)step == 1)
		hang();
	settle();
	return 0;
}

START_TEST(a_task_is_charged_for_the_small_pages_that_it_writes_to)
{
	weft_spawner *spawner;
	weft_outcome *outcome;

	require_huge_pages();
	spawner = weft_spawner_prepare(NULL, SPEC(.fn = fill, WITH(100)), NULL);
	outcome = run_from(
	    spawner, SPEC(.fn = scribble, WITH(256), .resident_bytes = HEAP_MIB * MIB / 4));
	ASSERT_ENDING(outcome, COMPLETED);
	ck_assert_uint_lt(outcome->peak_memory, HEAP_MIB * MIB / 4);
	weft_outcome_free(outcome);
	outcome = run_from(
	    spawner, SPEC(.fn = scribble, WITH(1), .resident_bytes = HEAP_MIB * MIB * 3 / 4));
	ASSERT_ENDING(outcome, CRASHED(QUOTA, WEFT_RESIDENT_BYTES));
	weft_outcome_free(outcome);
	ck_assert_int_ge(huge_mib_of(spawner, 100), HEAP_MIB / 2);
}
END_TEST

/* So weft_prepared does not hold up an event loop. */
START_TEST(the_work_is_done_before_the_outcome)
{
	weft_outcome *outcome;
	weft_scope *scope;
	pid_t spawner = 0, children[4];
	char path[64];

	require_huge_pages();
	adopt_orphans();
	outcome = next_outcome(scope = weft_prepare_open(NULL, SPEC(.fn = fill, WITH(100))));
	ASSERT_ENDING(outcome, COMPLETED);
	weft_outcome_free(outcome);
	while (weft_next(scope, &outcome, -1) != -1)
		continue;
	for (size_t i = 0, count = process_children(getpid(), children, 4); i < count; i++) {
		snprintf(path, sizeof(path), "/proc/%d/comm", children[i]);
		if (strcmp(file_text(path).data, "weft-spawner\n") == 0)
			spawner = children[i];
	}
	snprintf(path, sizeof(path), "/proc/%d/smaps_rollup", spawner);
	ck_assert_int_ge(
	    strtol(strstr(file_text(path).data, "AnonHugePages:") + strlen("AnonHugePages:"), NULL,
	        10),
	    HEAP_MIB * KIB * 3 / 4);
	weft_spawner_free(weft_prepared(scope));
	weft_close(scope);
}
END_TEST

SUITE(LOOP(only_dense_memory_goes_to_huge_pages, 2),
    LOOP(memory_that_the_caller_shares_is_not_copied, 2),
    ONCE(a_task_is_charged_for_the_small_pages_that_it_writes_to),
    ONCE(the_work_is_done_before_the_outcome))
