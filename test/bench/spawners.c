/* Spawners that hold a large heap, and those that begin with an exec. */
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/bench.h"

enum { HEAP_SIZE = 256 << 20, OBJECT_SIZE = 72, OBJECTS = HEAP_SIZE / (OBJECT_SIZE + 16) };

static char **objects;

/* With an arg, as on a kernel that declines huge pages. */
static int
fill_heap(weft_task *task, void *without_huge_pages)
{
	if (without_huge_pages != NULL)
		prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0);
	require((objects = malloc(OBJECTS * sizeof(*objects))) != NULL, "malloc");
	for (size_t i = 0; i < OBJECTS; i++) {
		require((objects[i] = malloc(OBJECT_SIZE)) != NULL, "malloc");
		memset(objects[i], 1, OBJECT_SIZE);
	}
	return 0;
}

static int
change_objects(weft_task *task, void *arg)
{
	for (size_t i = 0; i < 8; i++)
		++*objects[OBJECTS / 8 * i];
	return write_index(task, arg);
}

static weft_spawner *
prepare_heap(bool has_huge_pages)
{
	weft_spawner *spawner = weft_spawner_prepare(
	    NULL, &(weft_spec){ .fn = fill_heap, .arg = has_huge_pages ? NULL : &objects }, NULL);

	require(spawner != NULL, "weft_spawner_prepare");
	return spawner;
}

static double
time_tasks(weft_fn *fn, size_t count, bool has_huge_pages)
{
	weft_run *run = run_of(fn, count, SLOTS);

	weft_spawn_from(run, prepare_heap(has_huge_pages));
	return time_start(run);
}

static double
bare_with_heap(size_t count)
{
	fill_heap(NULL, NULL);
	return bare_fork_loop(count);
}

static double
empty_tasks(size_t count)
{
	return time_tasks(write_index, count, true);
}

static double
writing_tasks(size_t count)
{
	return time_tasks(change_objects, count, true);
}

static double
tasks_on_small_pages(size_t count)
{
	return time_tasks(write_index, count, false);
}

const struct contest prepared = { "prepared", "a function after 256 MiB of small objects",
	.most_rounds = 7,
	.contenders = {
	    { "bare fork", bare_with_heap, 100 },
	    { "prepared spawner", empty_tasks, 1000 },
	    { "the same, writing to 8 objects", writing_tasks, 1000 },
	    { "without huge pages", tasks_on_small_pages, 100 },
	} };

static double
time_preparing(bool has_huge_pages)
{
	double start = now();

	prepare_heap(has_huge_pages);
	return now() - start;
}

static double
prepare_small_pages(size_t count)
{
	return time_preparing(false);
}

static double
prepare_huge_pages(size_t count)
{
	return time_preparing(true);
}

const struct contest preparing = { "preparing", "a spawner with 256 MiB of small objects",
	.most_rounds = 7,
	.contenders = {
	    { "without huge pages", prepare_small_pages, 1 },
	    { "with them", prepare_huge_pages, 1 },
	} };

static double
spawn_true(size_t count)
{
	double start = now();
	int status;
	pid_t pid;

	while (count-- > 0)
		require(posix_spawn(&pid, "/bin/true", NULL, NULL, (char *[]){ "true", NULL },
		            environ) == 0 &&
		        waitpid(pid, &status, 0) == pid && status == 0,
		    "true");
	return now() - start;
}

static double
time_loading(size_t count, bool looks_up)
{
	const char *argv[] = { "weft-loader", getenv("BENCH_MODULE"), NULL };
	double start = now();

	while (count-- > 0) {
		weft_spawner *spawner = weft_spawner_exec(&(weft_spec){ .argv = argv }, NULL);

		require(spawner != NULL && (!looks_up || weft_lookup(spawner, "count") != NULL),
		    "loading");
		weft_spawner_free(spawner);
	}
	return now() - start;
}

static double
load_module(size_t count)
{
	return time_loading(count, false);
}

static double
load_in_large_host(size_t count)
{
	touched_memory((size_t)1 << 30);
	return time_loading(count, false);
}

static double
load_and_look_up(size_t count)
{
	return time_loading(count, true);
}

const struct contest loading = { "loading", "a spawner from a module, made and freed",
	.most_rounds = 7,
	.contenders = {
	    { "posix_spawn of true", spawn_true, 200 },
	    { "load", load_module, 100 },
	    { "load in a 1 GiB host", load_in_large_host, 100 },
	    { "load and look up", load_and_look_up, 100 },
	} };
