#include "scope/start_event.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>

#include "base/procfs.h"

static pid_t
first_child(pid_t parent)
{
	char path[64];
	pid_t child;

	snprintf(path, sizeof(path), "/proc/%d/task/%d/children", parent, parent);
	child = (pid_t)procfs_read_value(AT_FDCWD, path, "");
	return child != 0 ? child : -1;
}

void
start_event_set_worker(struct start *start, const struct scope *scope, pid_t keeper, pid_t worker)
{
	start->pid = worker;
	if (scope->settings->is_contained && scope->settings->reports_starts)
		start->pid =
		    first_child(scope->settings->sandbox.is_on ? first_child(keeper) : keeper);
}

/* The lowest that no running task has, so that it stays below the limit as keepers come and go. */
static int
take_number(struct buffer *numbers)
{
	char *free =
	    buffer_size(numbers) > 0 ? memchr(buffer_data(numbers), 0, buffer_size(numbers)) : NULL;

	if (free == NULL)
		return buffer_append(numbers, "\1", 1) == 0 ? (int)buffer_size(numbers) - 1 : -1;
	*free = 1;
	return (int)(free - buffer_data(numbers));
}

int
start_event_send(struct start *start, struct scope *scope, const struct entry *entry)
{
	if (!scope->settings->reports_starts || start->pid == 0 ||
	    (entry->packed->flags & PACKED_KEPT))
		return 0;
	if (start->slot == -1 && (start->slot = take_number(&scope->numbers)) == -1)
		return -1;
	return reply_add(&entry->client->reply, FRAME_EVENT + WEFT_EVENT_STARTED,
	    entry->scheduled.key.index, (weft_bytes){ start, sizeof(*start) });
}

void
start_event_release(struct start *start, struct scope *scope)
{
	if (start->slot != -1)
		buffer_data(&scope->numbers)[start->slot] = 0;
	start->slot = -1;
}
