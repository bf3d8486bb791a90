#include "keeper/headcount.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/tree.h"

/* A long gap means that the task has slept, and the older IDs in it are other people's. */
enum { MOST_AT_ONCE = 8192 };

#define NEWEST_ID "/proc/sys/kernel/ns_last_pid"

bool
headcount_is_possible(void)
{
	return procfs_read_value(AT_FDCWD, NEWEST_ID, "") != 0;
}

/* Returns 0 on failure.  The file stays open, since opening it would be most of the work. */
static pid_t
newest_id(struct headcount *headcount)
{
	char number[16] = "";

	if (headcount->fd == -1)
		headcount->fd = open(NEWEST_ID, O_RDONLY | O_OWN);
	if (pread(headcount->fd, number, sizeof(number) - 1, 0) == -1)
		return 0;
	return (pid_t)strtol(number, NULL, 10);
}

static bool
add_if_member(struct headcount *headcount, pid_t id, pid_t group)
{
	return getpgid(id) == group && buffer_append(&headcount->ids, &id, sizeof(id)) == 0;
}

int
headcount_update(struct headcount *headcount, pid_t group)
{
	pid_t newest = newest_id(headcount);
	int joined = 0;

	if (newest == 0)
		return -1;
	if (headcount->last == 0)
		add_if_member(headcount, headcount->last = group, group);
	headcount->may_be_short |=
	    newest < headcount->last || newest - headcount->last > MOST_AT_ONCE;
	if (newest < headcount->last) {
		headcount->has_wrapped = true;
		headcount->last = 0;
	}
	for (pid_t id = MAX(headcount->last, newest - MOST_AT_ONCE) + 1; id <= newest; id++)
		joined += add_if_member(headcount, id, group);
	headcount->last = newest;
	headcount->may_be_short |= joined > 0;
	return joined;
}

static int
compare_ids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* Every ID in the list existed before this call, so those still found were all alive at once. */
uint64_t
headcount_past(struct headcount *headcount, pid_t group, uint64_t limit)
{
	size_t count = buffer_size(&headcount->ids) / sizeof(pid_t), living = 0;
	pid_t *ids;

	if (count <= limit)
		return 0;
	ids = (pid_t *)buffer_data(&headcount->ids);
	if (headcount->has_wrapped) /* an ID can then be in the list twice */
		qsort(ids, count, sizeof(*ids), compare_ids);
	for (size_t i = 0; i < count; i++)
		if ((living == 0 || ids[i] != ids[living - 1]) && getpgid(ids[i]) == group)
			ids[living++] = ids[i];
	buffer_truncate(&headcount->ids, living * sizeof(*ids));
	count = living;
	/* An orphan that has ended and only waits for the keeper to reap it does not count. */
	if (living > limit && tree_awaits_reaping(0))
		for (size_t i = 0; i < living; i++)
			count -= tree_awaits_reaping(ids[i]);
	return count > limit ? count : 0;
}

void
headcount_free(struct headcount *headcount)
{
	fd_close(&headcount->fd);
	buffer_free(&headcount->ids);
}
