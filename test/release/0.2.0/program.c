/*
 * A program as it was written for 0.2.0, whose header lies beside it.  It passes the structures
 * and fields that were new then.  Leave both files as they are: its users cannot change theirs.
 */
#include <assert.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "weft.h"

static int prepared;

static int
prepare(weft_task *task, void *arg)
{
	(void)task, (void)arg;
	prepared = 42;
	return 0;
}

static int
obey(weft_task *task, void *arg)
{
	const char *order = weft_input(task).data;

	(void)arg;
	if (strcmp(order, "abort") == 0)
		abort();
	for (volatile bool spins = strcmp(order, "spin") == 0; spins;)
		continue;
	return weft_printf(task, "%d", prepared) == -1;
}

static void
count_starts(void *context, const weft_event *event)
{
	assert(event->type == WEFT_EVENT_STARTED && event->pid > 0 && event->slot == 0);
	++*(int *)context;
}

static weft_outcome *
run_one(weft_scope *scope, const char *order)
{
	weft_spec spec = { .fn = obey, .input = { order, strlen(order) }, .cpu_seconds = 1 };
	weft_outcome *outcome = NULL;

	assert(weft_submit_nocopy(scope, &spec) != -1 && weft_next(scope, &outcome, -1) == 1);
	return outcome;
}

static void
endings(weft_scope *scope)
{
	weft_outcome *outcome = run_one(scope, "work");

	assert(outcome->kind == WEFT_COMPLETED && strcmp(outcome->value.data, "42") == 0);
	assert(outcome->trace == NULL && outcome->system_call == -1 && outcome->cut_short == 0);
	weft_outcome_free(outcome);

	outcome = run_one(scope, "abort");
	assert(outcome->cause == WEFT_CAUSE_SIGNAL && outcome->trace->signal == SIGABRT);
	for (size_t i = 0; i < outcome->trace->count; i++)
		assert(outcome->trace->frames[i].module != NULL);
	weft_outcome_free(outcome);

	outcome = run_one(scope, "spin");
	assert(outcome->cause == WEFT_CAUSE_QUOTA && outcome->code == WEFT_CPU_SECONDS);
	assert(outcome->quota_limit == 1000000000 && outcome->quota_reached > 0);
	weft_outcome_free(outcome);
}

int
main(void)
{
	weft_spawner *base = weft_spawner_new();
	weft_spawner *spawner = weft_spawner_prepare(base, &(weft_spec){ .fn = prepare }, NULL);
	/* A library that wrote past the end of the first would change the second. */
	weft_counters counters[2] = { [1] = { .queued = 7 } };
	weft_run *run = weft_new();
	weft_scope *scope;
	int starts = 0;

	assert(spawner != NULL);
	weft_spawn_from(run, spawner);
	weft_limit(run, 1);
	weft_watch(run, count_starts, &starts);
	weft_watch_starts(run);
	assert((scope = weft_open(run)) != NULL);
	endings(scope);
	assert(weft_read_counters(scope, counters) == 0 && counters[1].queued == 7 && starts == 3);
	assert(counters->ended[WEFT_COMPLETED] == 1 && counters->ended[WEFT_CRASHED] == 2);
	weft_close(scope);
	weft_free(run);
	weft_spawner_free(spawner);
	weft_spawner_free(base);
	puts("written for " WEFT_VERSION);
	return 0;
}
