#include "scope/turn.h"

#include <errno.h>
#include <sys/socket.h>

#include "scope/slot_output.h"

/* A direct call could wait for ever on a full pipe, so its caller is told to hand it over. */
void
turn_leave_unread(struct slot *slot, struct watch *end)
{
	watch_for(end, 0);
	if (end->role != WATCH_RECORDS &&
	    reply_add(&slot->host->client->reply, FRAME_OUTPUT_WAITS,
	        slot->host->scheduled.key.index, no_bytes) == -1)
		slot_fault(slot, errno);
}

void
turn_begin(struct slot *slot, struct entry *entry)
{
	int64_t begun_at = packed_turn(entry->packed)->begun_at;
	uint64_t file_size = entry->input_file != -1 ? entry->packed->input_size : 0;

	slot_assign(slot, entry);
	attempt_begin(&slot->attempt, slot->scope, entry);
	slot_announce(slot);
	slot_watch_output(slot);
	if (begun_at != 0) {
		slot->attempt.started_at = begun_at;
		slot->input.unsent = NULL;
		return;
	}
	if (file_size != slot->control.input_file_size) {
		slot->control.input_file_size = file_size;
		slot_order(slot, ORDER_INPUT);
	}
	if ((slot->input.awaits_fork = file_size > 0))
		slot_feed(slot);
	if (slot->input.packed_sent > 0)
		task_input_release_file(&slot->input);
	slot->input.awaits_fork = false;
	slot_feed(slot);
}

/* If the worker is being stopped, the task gets its outcome when that is done. */
static void
end_turn(struct slot *slot)
{
	slot_drain(slot, &slot->pipes.out);
	slot_drain(slot, &slot->pipes.err);
	if (slot->attempt.evidence.stopped_by != 0 ||
	    slot_task(slot)->scheduled.phase >= PHASE_TERMINATING)
		return;
	slot_finish_task(slot);
	slot_watch_output(slot);
}

void
turn_end_if_returned(struct slot *slot)
{
	struct attempt *attempt = &slot->attempt;

	if (slot->host == NULL || !attempt->evidence.returned || attempt->is_collecting)
		return;
	if ((attempt->is_collecting = attempt->parser.record.type == RECORD_FILED_RETURN))
		slot_order(slot, ORDER_COLLECT);
	else
		end_turn(slot);
}

/* The worker waits for the byte, even if no file comes with it. */
void
turn_on_new_file(struct slot *slot, const struct passed_fds *passed)
{
	if (message_send(slot->pipes.specs.fd, "", 1, passed, MSG_DONTWAIT) == -1 &&
	    message_send(slot->pipes.specs.fd, "", 1, NULL, MSG_DONTWAIT) == -1)
		slot_fault(slot, errno);
}

void
turn_on_collected(struct slot *slot, const struct report *report, int file)
{
	slot->attempt.evidence.report.value_error = report->value_error;
	attempt_take_value_file(&slot->attempt, file);
	end_turn(slot);
}
