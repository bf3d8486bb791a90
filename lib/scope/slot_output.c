#include "scope/slot_output.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <unistd.h>

/* A worker that is not to go on is killed, since it would wait for a spec that is not coming. */
static void
on_reused_return(struct slot *slot, const struct record *record)
{
	if (record->type == RECORD_LAST_RETURN) {
		slot_recall(slot);
	} else if (slot->attempt.evidence.stopped_by != 0) {
		slot_order(slot, ORDER_KILL);
	} else {
		slot_finish_task(slot);
		slot->served++;
		if (slot_task(slot) == NULL && slot->state == SLOT_SERVING)
			slot_set_state(slot, SLOT_WAITING);
		else if (slot_task(slot) == NULL)
			slot_order(slot, ORDER_KILL);
	}
}

/* The task that a kept worker lives in returns once, to say that it can take others. */
static void
on_kept_ready(struct slot *slot)
{
	slot->host = slot_task(slot);
	task_input_remove(&slot->input, slot->host);
	slot->attempt.evidence.returned = false;
}

/* A worker may ask again before the keeper's report is in, but it cannot keep the keeper busy. */
static void
on_allocate(struct slot *slot)
{
	if (slot->scope->image->cgroup == -1 || slot->allocations == 2)
		slot_fault(slot, EPROTO);
	else if (slot->allocations++ == 0)
		slot_order(slot, ORDER_ALLOCATE);
}

void
slot_take_records(struct slot *slot, weft_bytes bytes)
{
	const struct record *last;

	/* Those of a direct call that died before it was handed over are no use. */
	while (
	    slot->input.count > 0 && (last = attempt_take_records(&slot->attempt, &bytes)) != NULL)
		if (last->type == RECORD_ALLOCATE)
			on_allocate(slot);
		else if (slot->is_reused)
			on_reused_return(slot, last);
		else if (slot_task(slot)->packed->flags & PACKED_KEPT)
			on_kept_ready(slot);
	if (slot_task(slot) == NULL && bytes.size > 0)
		slot_retire(slot);
}

size_t
slot_read(struct slot *slot, struct watch *end, size_t most)
{
	ssize_t size = pipes_read(&slot->pipes, end, slot->scope->scratch, MIN(most, FRAME_MAX));
	const weft_bytes bytes = { slot->scope->scratch, size > 0 ? (size_t)size : 0 };

	if (size == -1 && errno == EAGAIN)
		return 0;
	if (size == -1)
		slot_fault(slot, errno);
	if (size <= 0)
		pipes_close(&slot->pipes, end);
	else if (end->role == WATCH_RECORDS)
		slot_take_records(slot, bytes);
	else if (slot_task(slot) != NULL)
		attempt_take_output(&slot->attempt,
		    end->role == WATCH_STDOUT ? STDOUT_FILENO : STDERR_FILENO, bytes);
	return bytes.size;
}

/* It counts first, because a process outside the run may hold the pipe and never stop writing. */
void
slot_drain(struct slot *slot, struct watch *end)
{
	int left = pipes_held(&slot->pipes, end);

	if (left == -1)
		slot_fault(slot, errno);
	for (size_t size = 1; left > 0 && size > 0; left -= (int)size)
		size = slot_read(slot, end, FRAME_MAX);
}

void
slot_watch_output(struct slot *slot)
{
	struct watch *ends[] = { &slot->pipes.records, &slot->pipes.out, &slot->pipes.err };

	for (size_t i = 0; i < 3; i++)
		if (ends[i]->fd != -1 && watch_for(ends[i], EPOLLIN) == -1)
			slot_fault(slot, errno);
}
