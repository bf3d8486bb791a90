/* Memory that the host keeps from its children. */
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>

#include "engine/fixture.h"

#define HOLE_SIZE (8 * MIB)

static char *hole;
static atomic_bool has_started;

/* New mappings go to the highest gap that fits, so enough of them would fill the hole. */
static int
touch_the_hole(weft_task *task, void *arg)
{
	signal(SIGSEGV, SIG_DFL);
	for (int i = 0; i < 256; i++)
		if (mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
			return -1;
	return *(volatile char *)(hole + HOLE_SIZE / 2);
}

static void *
map_and_unmap(void *arg)
{
	has_started = true;
	for (;;)
		munmap(mmap(NULL, MIB, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0), MIB);
	return NULL;
}

enum { PLAIN, UNDUMPABLE, THREADED, HOSTS };

START_TEST(a_page_that_fork_left_out_faults)
{
	weft_run *run = new_run(1);
	pthread_t thread;

	hole = mmap(NULL, HOLE_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	ASSERT_OK(madvise(hole, HOLE_SIZE, MADV_DONTFORK));
	set_limit(RLIMIT_CORE, 0);
	if (_i / 2 == UNDUMPABLE) {
		become_ordinary_user();
		ASSERT_OK(prctl(PR_SET_DUMPABLE, 0));
	} else if (_i / 2 == THREADED) {
		ck_assert_int_eq(pthread_create(&thread, NULL, map_and_unmap, NULL), 0);
		pthread_detach(thread);
		EVENTUALLY(has_started); /* until then it may hold a sanitizer's lock */
	}
	if (_i % 2 == 1) {
		weft_spawner *spawner = weft_spawner_new();

		ASSERT_OK(weft_spawn_from(run, spawner));
		weft_spawner_free(spawner);
	}
	ASSERT_ONE(run, SPEC(.fn = touch_the_hole), CRASHED(SIGNAL, SIGSEGV), "");
}
END_TEST

SUITE(LOOP(a_page_that_fork_left_out_faults, 2 * HOSTS))
