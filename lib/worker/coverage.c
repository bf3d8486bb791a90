/*
 * A program writes its coverage counters to files at exit, which no worker reaches.  Nor should a
 * worker write them: it may be confined, have no descriptor left, or be killed halfway through a
 * file, and it would take longer than most tasks.  So the counts travel through memory:
 *
 *	worker's counters -> slot's tray -> run's totals -> scope's counters -> files
 *
 * Each step adds and leaves zeros behind.  The scope begins by clearing its copy of the counters,
 * which is what workers inherit, because the caller will write those counts itself.  Workers share
 * only the tray, which is emptied before the next begins, so one learns nothing of another.
 * A run that a task starts has that task's tray for its totals.
 */
#include "worker/coverage.h"

#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/fd.h"
#include "worker/counters.h"

enum { LOCK_PATIENCE_MS = 2000 };

static struct counter_set *sets;
/* Each holds all ranges, one after another. */
static char *tray, *totals;
static size_t total_size;
static bool is_nested, is_preparing;

static size_t
room_for(const struct counter_range *range)
{
	return roundup(range->size, sizeof(uint64_t));
}

/* Other threads of a task, or other keepers, may be at work on either side. */
static bool
move_range(const struct counter_range *range, void *to, void *from)
{
	uint64_t *to_counts = to, *counts = from, any = 0;
	uint8_t *to_bits = to, *bits = from;

	for (size_t i = 0; range->is_bitmap && i < range->size; i++)
		if (bits[i] != 0)
			__atomic_fetch_or(&to_bits[i],
			    __atomic_exchange_n(&bits[i], 0, __ATOMIC_RELAXED), __ATOMIC_RELAXED);
	for (size_t i = 0; !range->is_bitmap && i < range->size / sizeof(*counts); i++) {
		if (counts[i] != 0) {
			uint64_t count = __atomic_exchange_n(&counts[i], 0, __ATOMIC_RELAXED);

			__atomic_fetch_add(&to_counts[i], count, __ATOMIC_RELAXED);
			any |= count;
		}
	}
	return any != 0;
}

/* NULL stands for the counters themselves.  Returns whether anything had been counted. */
static bool
move(char *to, char *from)
{
	bool has_moved = false;
	size_t at = 0;

	for (const struct counter_set *set = sets; set != NULL; set = set->next) {
		bool is_due =
		    from != NULL || (counters_are_loaded(set) && !counters_were_written(set));

		for (size_t i = 0; i < set->range_count; i++) {
			const struct counter_range *range = &set->ranges[i];

			if (is_due)
				has_moved |= move_range(range, to != NULL ? to + at : range->start,
				    from != NULL ? from + at : range->start);
			at += room_for(range);
		}
	}
	return has_moved;
}

void
coverage_hand_over(void)
{
	if (tray != NULL)
		move(tray, NULL);
}

/* For a task that calls exit.  This runs ahead of the handler that ends it. */
static void
on_task_exit(int status, void *unused)
{
	(void)status;
	(void)unused;
	coverage_hand_over();
}

/* The scope of a prepared spawner begins with what the worker that prepared it had. */
static int
start_afresh(void)
{
	if (tray != NULL)
		munmap(tray, total_size);
	totals = NULL;
	total_size = 0;
	counters_free(&sets);
	if (counters_find(&sets) == -1)
		return -1;
	for (const struct counter_set *set = sets; set != NULL; set = set->next)
		for (size_t i = 0; i < set->range_count; i++)
			total_size += room_for(&set->ranges[i]);
	return total_size == 0 || (totals = shared_map(total_size)) != NULL ? 0 : -1;
}

static void
clear_counters(void)
{
	for (const struct counter_set *set = sets; set != NULL; set = set->next)
		for (size_t i = counters_are_loaded(set) ? set->range_count : 0; i-- > 0;)
			memset(set->ranges[i].start, 0, set->ranges[i].size);
}

int
coverage_begin_run(const struct settings *settings)
{
	if (!counters_are_expected())
		return 0;
	is_nested = tray != NULL && !is_preparing;
	is_preparing = settings->prepare != NULL;
	if (is_nested)
		totals = tray;
	else if (start_afresh() == -1)
		return -1;
	tray = NULL;
	clear_counters();
	return on_exit(on_task_exit, NULL) == 0 ? 0 : fail(ENOMEM);
}

const void *
coverage_totals(void)
{
	return totals;
}

int
coverage_begin_keeper(void)
{
	if (totals == NULL)
		return 0;
	if (madvise(totals, total_size, MADV_DONTFORK) == -1)
		return -1;
	return (tray = shared_map(total_size)) != NULL ? 0 : -1;
}

void
coverage_collect(void)
{
	if (tray != NULL)
		move(totals, tray);
}

/*
 * Unless its file's name has %m, clang appends to it without a lock, so runs take turns by locking
 * the program.  Anyone may hold that lock for ever, as flock(1) does, so the wait has an end.
 */
static int
take_turn(void)
{
	int program = open("/proc/self/exe", O_RDONLY | O_OWN);

	for (int waited = 0; waited < LOCK_PATIENCE_MS && flock(program, LOCK_EX | LOCK_NB) == -1 &&
	     errno == EWOULDBLOCK;
	     waited++)
		poll(NULL, 0, 1);
	return program;
}

void
coverage_end_run(void)
{
	if (totals == NULL || is_nested || !move(NULL, totals))
		return;
	for (const struct counter_set *set = sets; set != NULL; set = set->next) {
		int lock = set->needs_lock ? take_turn() : -1;

		if (set->range_count > 0)
			set->write();
		fd_close(&lock);
	}
}
