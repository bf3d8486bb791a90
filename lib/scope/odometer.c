/*
 * Runs in the scope.  A total may run ahead of the truth, which only costs a look, but must not lag
 * behind it, or a task passes its limit unseen.  So a count that cannot be read, or that has
 * wrapped, is replaced by the most that the machine could have done.
 */
#include "scope/odometer.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/procfs.h"

/* For each limit, the most that one CPU can use in a millisecond, and an overshoot that will do. */
static const uint64_t speed[LIMIT_COUNT] = { 8 << 20, MILLISECOND, 16 };
static const uint64_t slack[LIMIT_COUNT] = { 16 << 20, 40 * MILLISECOND, 150 };

/* Beyond so many, the memory bus and the kernel's locks set the pace. */
enum { MOST_CPUS_AT_FULL_SPEED = 4, LONGEST_MS = 1000, MASS_EXIT = 8, SURGE = 8 };

static uint64_t
per_millisecond(struct odometer *odometer, enum limit limit)
{
	if (odometer->cpus == 0)
		odometer->cpus = (int)MAX(sysconf(_SC_NPROCESSORS_ONLN), 1);
	return speed[limit] *
	    (uint64_t)(limit == LIMIT_CPU ? odometer->cpus :
	                                    MIN(odometer->cpus, MOST_CPUS_AT_FULL_SPEED));
}

void
odometer_expect(struct odometer *odometer, const struct amounts *room, int64_t now)
{
	for (enum limit i = 0; i < LIMIT_COUNT; i++) {
		if (room->of[i] == 0)
			continue;

		uint64_t ms = (room->of[i] / (i == LIMIT_PIDS ? 4 : 1) + slack[i]) /
		    per_millisecond(odometer, i);
		int64_t at = now + (int64_t)MIN(MAX(ms, 1), LONGEST_MS) * MILLISECOND;

		if (odometer->due_at[i] == 0 || at < odometer->due_at[i])
			odometer->due_at[i] = at;
	}
}

/* How far a count of the kernel's has risen, or UINT64_MAX if that is not known. */
static uint64_t
rise(uint64_t *last, uint64_t now)
{
	uint64_t difference = *last != 0 && now >= *last ? now - *last : UINT64_MAX;

	*last = now;
	return difference;
}

static uint64_t
new_memory(struct odometer *odometer)
{
	char text[8192];

	fd_read_text(AT_FDCWD, "/proc/vmstat", text, sizeof(text));
	return rise(&odometer->allocated, procfs_sum(text, "pgalloc_") * (uint64_t)getpagesize());
}

/* Processes that merely come and go do not count, unless so many go that they could hide a rise. */
static uint64_t
new_pids(struct odometer *odometer)
{
	uint64_t before = odometer->threads, made, running;
	char text[128] = "", *at = text;

	/* It is read so often that opening it would be much of the cost. */
	if (odometer->loadavg <= 0)
		odometer->loadavg = open("/proc/loadavg", O_RDONLY | O_CLOEXEC);
	if (pread(odometer->loadavg, text, sizeof(text) - 1, 0) == -1)
		return UINT64_MAX;
	for (int i = 0; i < 3; i++) /* then "running/threads last-pid" */
		at += strcspn(at + (*at != '\0'), " ") + (*at != '\0');
	running = strtoull(at, &at, 10);
	odometer->threads = strtoull(at + (*at != '\0'), &at, 10);
	made = rise(&odometer->last_pid, strtoull(at, NULL, 10));
	odometer->is_surging =
	    running >= (uint64_t)odometer->cpus + SURGE && odometer->threads >= before + SURGE;
	if (made == UINT64_MAX || odometer->threads + MASS_EXIT < before)
		return made;
	return odometer->threads - MIN(before, odometer->threads);
}

/* Where the kernel tells nothing, as of CPU time, the machine is taken to have run flat out. */
bool
odometer_read(struct odometer *odometer, int64_t now)
{
	bool has_read = false;

	for (enum limit i = 0; i < LIMIT_COUNT; i++) {
		uint64_t ms =
		             (uint64_t)MIN((now - odometer->read_at[i]) / MILLISECOND + 1, 1 << 20),
		         risen;

		if (odometer->due_at[i] == 0 || now < odometer->due_at[i])
			continue;
		risen = i == LIMIT_MEMORY ? new_memory(odometer) :
		    i == LIMIT_PIDS       ? new_pids(odometer) :
		                            UINT64_MAX;
		odometer->total.of[i] +=
		    risen != UINT64_MAX ? risen : ms * per_millisecond(odometer, i);
		odometer->read_at[i] = now;
		odometer->due_at[i] = 0;
		has_read = true;
	}
	return has_read;
}

int64_t
odometer_wake_time(const struct odometer *odometer)
{
	int64_t first = NEVER;

	for (enum limit i = 0; i < LIMIT_COUNT; i++)
		if (odometer->due_at[i] != 0)
			first = MIN(first, odometer->due_at[i]);
	return first;
}
