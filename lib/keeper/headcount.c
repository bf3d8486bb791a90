#include "keeper/headcount.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/procfs.h"

/* After a task has slept, all but the newest IDs are other people's. */
enum { MOST_AT_ONCE = 8192 };

static pid_t
newest_id(void)
{
	return (pid_t)procfs_read_value(AT_FDCWD, "/proc/sys/kernel/ns_last_pid", "");
}

bool
headcount_is_possible(void)
{
	return newest_id() != 0;
}

static bool
add_if_member(struct headcount *headcount, pid_t id, pid_t group)
{
	return getpgid(id) == group && buffer_append(&headcount->ids, &id, sizeof(id)) == 0;
}

int
headcount_update(struct headcount *headcount, pid_t group)
{
	pid_t newest = newest_id();
	int joined = 0;

	if (newest == 0)
		return -1;
	if (headcount->last == 0)
		add_if_member(headcount, headcount->last = group, group);
	if (newest < headcount->last) /* the IDs have wrapped around */
		headcount->last = 0;
	for (pid_t id = MAX(headcount->last, newest - MOST_AT_ONCE) + 1; id <= newest; id++)
		joined += add_if_member(headcount, id, group);
	headcount->last = newest;
	return joined;
}

static int
compare_ids(const void *a, const void *b)
{
	return *(const pid_t *)a - *(const pid_t *)b;
}

/* Each was there before this began, so all that are found were there at its beginning. */
uint64_t
headcount_past(struct headcount *headcount, pid_t group, uint64_t limit)
{
	size_t count = buffer_size(&headcount->ids) / sizeof(pid_t), living = 0;
	pid_t *ids;

	if (count <= limit)
		return 0;
	ids = (pid_t *)buffer_data(&headcount->ids);
	qsort(ids, count, sizeof(*ids), compare_ids);
	for (size_t i = 0; i < count; i++)
		if ((living == 0 || ids[i] != ids[living - 1]) && getpgid(ids[i]) == group)
			ids[living++] = ids[i];
	buffer_truncate(&headcount->ids, living * sizeof(*ids));
	return living > limit ? living : 0;
}
