#include "sandbox/hogs.h"

#include <pthread.h>
#include <sys/wait.h>
#include <time.h>

enum { LONG_ENOUGH_US = 300000 };

void *
filled(uint64_t size, int sharing)
{
	char *memory = mmap(NULL, size + 1, PROT_READ | PROT_WRITE, sharing | MAP_ANONYMOUS, -1, 0);

	for (uint64_t at = 0; at < size; at += 4096)
		memory[at] = 1;
	return memory;
}

/* Taking and dropping memory makes the keeper look closely. */
void
stay_in_sight(void)
{
	for (int i = 0; i < 100; i++) {
		munmap(filled(MIB, MAP_PRIVATE), MIB + 1);
		usleep(LONG_ENOUGH_US / 100);
	}
}

void
use_cpu(int ms)
{
	while (clock() < (clock_t)ms * (CLOCKS_PER_SEC / 1000))
		continue;
}

static _Noreturn void *
eat(void *appetite)
{
	filled(((const struct appetite *)appetite)->private, MAP_PRIVATE);
	hang();
}

int
task_hog(weft_task *task, void *arg)
{
	struct appetite *appetite = (struct appetite *)weft_input(task).data;
	pthread_t thread;

	filled(appetite->common, MAP_PRIVATE);
	filled(appetite->shared, MAP_SHARED);
	if (mmap(NULL, appetite->reserved + 1, PROT_WRITE,
	        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0) == MAP_FAILED)
		return errno;
	for (int i = 0; i < appetite->processes; i++)
		if (fork() == 0)
			eat(appetite);
	for (int i = 0; i < appetite->threads; i++)
		pthread_create(&thread, NULL, eat, appetite);
	if (appetite->holds_on)
		hang();
	stay_in_sight();
	return 0;
}

int
task_spin_in_turn(weft_task *task, void *arg)
{
	for (int i = 0; i < 4; i++) {
		if (fork() == 0) {
			use_cpu(700);
			_exit(0);
		}
		wait(NULL);
	}
	return 0;
}

int
task_fork_chain(weft_task *task, void *arg)
{
	for (int i = 0; i < 300 && fork() == 0; i++)
		continue;
	hang();
}
