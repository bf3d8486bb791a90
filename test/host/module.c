/* A module for weft_spawner_load.  The variable MODULE_HABIT chooses what it does on loading. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <weft.h>

int counter;

static void *
idle(void *unused)
{
	sleep(100);
	return NULL;
}

static bool
has_habit(const char *name)
{
	const char *habit = getenv("MODULE_HABIT");

	return habit != NULL && strcmp(habit, name) == 0;
}

static __attribute__((constructor)) void
begin(void)
{
	pthread_t thread;

	if (has_habit("crash"))
		raise(SIGUSR1);
	if (has_habit("exit"))
		exit(0);
	if (has_habit("thread"))
		pthread_create(&thread, NULL, idle, NULL);
	if (has_habit("talk"))
		printf("loading\n");
}

int
version(weft_task *task, void *arg)
{
	return weft_printf(task, "version %d of %s", VERSION, (const char *)weft_input(task).data);
}

int
count(weft_task *task, void *arg)
{
	return weft_printf(task, "%d", counter += arg != NULL ? *(int *)arg : 1);
}

int
crash_in_module(weft_task *task, void *arg)
{
	__builtin_trap();
}

int
ask(weft_task *task, void *arg)
{
	weft_bytes answer;

	return weft_ask(task, weft_input(task), &answer) ||
	    weft_write(task, answer.data, answer.size);
}

/* Looks for its input, reversed, in all the memory that it can read. */
int
search(weft_task *task, void *arg)
{
	weft_bytes wanted = weft_input(task);
	char line[4096], mode[5], *start, *end;
	FILE *maps = fopen("/proc/self/maps", "r");
	int found = 0;

	while (fgets(line, sizeof(line), maps) != NULL) {
		if (sscanf(line, "%p-%p %4s", (void **)&start, (void **)&end, mode) != 3 ||
		    strncmp(mode, "rw-p", 4) != 0)
			continue;
		for (char *at = start; at + wanted.size <= end; at++) {
			size_t same = 0;

			while (same < wanted.size &&
			    at[same] == ((const char *)wanted.data)[wanted.size - 1 - same])
				same++;
			found += same == wanted.size;
		}
	}
	fclose(maps);
	return weft_printf(task, "%s", found > 0 ? "found" : "not found");
}
