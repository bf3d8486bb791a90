#include "scope/slot_events.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>

#include "scope/slot_output.h"
#include "scope/start_event.h"
#include "scope/turn.h"

/*
 * A reused worker ends rather than go on while output is unread.  So what is in the pipe is from
 * the first task whose return is not among the records so far.
 */
static void
on_output(struct slot *slot, struct watch *end)
{
	int held = FRAME_MAX;

	if (slot_is_between_tasks(slot)) {
		turn_leave_unread(slot, end);
		return;
	}
	if (slot->scope->settings->reports_starts && slot->start.pid == 0 &&
	    slot->pipes.has_worker) {
		watch_for(end, 0); /* until on_forked */
		return;
	}
	if (slot->is_reused && end->role != WATCH_RECORDS) {
		held = pipes_held(&slot->pipes, end);
		slot_drain(slot, &slot->pipes.records);
	}
	slot_read(slot, end, (size_t)MAX(held, 1));
	turn_end_if_returned(slot);
}

void
slot_stop(struct entry *entry, enum order_type order)
{
	struct slot *slot = entry->slot;
	weft_cause cause = entry->scheduled.stop_cause;
	struct evidence *evidence = &slot->attempt.evidence;
	size_t served = slot->served;

	slot_recall(slot);
	if (!slot_is_between_tasks(slot))
		slot_drain(slot, &slot->pipes.records);
	if (slot->served != served) /* it had finished, and its worker has moved on */
		return;
	if (!evidence->returned && evidence->fault == 0 && evidence->stopped_by == 0)
		evidence->stopped_by = cause;
	if (attempt_wants_trace(&slot->attempt))
		slot_order(slot, ORDER_TRACE);
	slot_order(slot, order);
}

/* A task that is being stopped keeps its grace, which does not pause. */
void
slot_pause(struct slot *slot, bool is_paused)
{
	if (!is_paused || slot_task(slot) == NULL ||
	    slot_task(slot)->scheduled.phase < PHASE_TERMINATING)
		slot_order(slot, is_paused ? ORDER_PAUSE : ORDER_RESUME);
}

/* After any but a clean end, part of a spec or a record may be left in the pipes that are kept. */
static void
empty_pipes(struct slot *slot, weft_bytes last_records)
{
	const struct evidence *evidence = &slot->attempt.evidence;
	struct pipes *pipes = &slot->pipes;

	slot_drain(slot, &pipes->records);
	slot_take_records(slot, last_records);
	slot_drain(slot, &pipes->out);
	slot_drain(slot, &pipes->err);
	watch_close(&pipes->out);
	watch_close(&pipes->err);
	watch_close(&pipes->input);
	if (slot->is_reused || slot->host != NULL || slot->input.unsent != NULL ||
	    evidence->setup_error != 0 || evidence->fault != 0 ||
	    (evidence->is_function && !evidence->returned)) {
		watch_close(&pipes->specs);
		watch_close(&pipes->records);
	}
}

/*
 * The worker and all its processes are gone.  report is NULL if the keeper was lost, and value_file
 * -1 if none came with it.
 */
static void
conclude(struct slot *slot, const struct report *report, weft_bytes last_records, int value_file)
{
	struct evidence *evidence = &slot->attempt.evidence;

	slot_recall(slot);
	empty_pipes(slot, last_records);
	if (slot_task(slot) == NULL)
		return;
	if (slot->is_reused && slot->served > 0 && !evidence->returned &&
	    gate_close(slot->control.gate) == slot->served) {
		slot_requeue(slot, slot_task(slot)); /* it was never begun */
	} else if (evidence->setup_error != 0) {
		scope_fail_to_start(slot->scope, slot_take_back(slot, slot_task(slot)),
		    evidence->setup_error, slot->is_alone);
	} else {
		evidence->report = report != NULL ? *report : (struct report){ 0 };
		evidence->keeper_lost = report == NULL;
		attempt_take_value_file(&slot->attempt, value_file);
		if (evidence->report.has_trace)
			attempt_take_trace(&slot->attempt, &slot->scope->report->trace);
		slot_finish_task(slot);
	}
	/* A host ends with the task that was running in it, which alone has the blame. */
	if (slot->host != NULL)
		scope_finish(slot->scope, slot_unassign(slot, slot->host),
		    &(struct conclusion){
		        .verdict = { WEFT_ABANDONED, WEFT_CAUSE_STATE_LOST, 0 } });
	/*
	 * Any that follow it in a reused worker were begun, but their results lie behind
	 * garbage.
	 */
	while (slot_task(slot) != NULL) {
		attempt_fault(&slot->attempt, WEFT_CAUSE_SYSTEM, EPROTO);
		slot_finish_task(slot);
	}
}

static void
on_forked(struct slot *slot, pid_t worker)
{
	struct entry *entry = slot_task(slot);

	fd_close_all(entry->fds, entry->packed->descriptor_count);
	task_input_release_file(&slot->input);
	slot_feed(slot);
	start_event_set_worker(&slot->start, slot->scope, slot->control.keeper, worker);
	if (slot->attempt.evidence.setup_error == 0)
		slot_announce(slot);
	slot_watch_output(slot);
}

/* The start of the value is in the pipe. */
static void
on_value_piece(struct slot *slot, weft_bytes piece)
{
	slot_drain(slot, &slot->pipes.records);
	attempt_take_value(&slot->attempt, piece);
}

static void
on_done(struct slot *slot, const struct report *report, weft_bytes last_records, int value_file)
{
	slot_set_state(slot, SLOT_FINISHING);
	slot->scope->spawner = report->spawner;
	conclude(slot, report, last_records, value_file);
	if (report->retiring)
		slot_retire(slot);
	else if (slot->state == SLOT_FINISHING)
		slot_set_state(slot, SLOT_IDLE);
}

/* Returns whether there was a report. */
static bool
hear_keeper(struct slot *slot)
{
	const struct report *report = &slot->scope->report->report;
	struct passed_fds passed;
	ssize_t size = control_receive(&slot->control, slot->scope->report, &passed);
	const weft_bytes tail = { slot->scope->report->tail, (size_t)size };

	if (size == -1) {
		if (errno != EAGAIN)
			slot_retire(slot);
		return false;
	}
	if (passed.is_short)
		slot->scope->report->report.value_error = EMFILE;
	if (report->type == REPORT_DONE)
		on_done(slot, report, report->has_trace ? no_bytes : tail,
		    passed.count > 0 ? passed.fds[0] : -1);
	else if (report->type == REPORT_FORKED && slot_task(slot) != NULL)
		on_forked(slot, report->status);
	else if (report->type == REPORT_VALUE && slot_task(slot) != NULL)
		on_value_piece(slot, tail);
	else if (report->type == REPORT_ALLOCATED && --slot->allocations > 0)
		slot_order(slot, ORDER_ALLOCATE);
	else if (report->type == REPORT_NEW_FILE)
		turn_on_new_file(slot, &passed);
	else if (report->type == REPORT_COLLECTED)
		turn_on_collected(slot, report, passed.count > 0 ? passed.fds[0] : -1);
	else if (report->type == REPORT_STALLING)
		slot->pipes.is_stalling = true;
	else if (slot_task(slot) != NULL)
		attempt_take_report(&slot->attempt, report, tail);
	passed_fds_close(&passed);
	return true;
}

void
slot_on_ready(struct slot *slot, struct watch *watch)
{
	switch (watch->role) {
	case WATCH_CONTROL:
		if ((watch->events & EPOLLOUT) && control_flush(&slot->control) == -1)
			slot_retire(slot);
		else
			hear_keeper(slot);
		break;
	case WATCH_SPECS:
		slot_feed(slot);
		break;
	case WATCH_STDIN:
		slot_feed_stdin(slot);
		break;
	default:
		on_output(slot, watch);
	}
}

void
slot_on_keeper_exit(struct slot *slot)
{
	while (slot->state < SLOT_RETIRED && hear_keeper(slot))
		continue;
	slot_retire(slot);
	slot_set_state(slot, SLOT_ORPHANED);
}

void
slot_free(struct slot *slot)
{
	if (slot_task(slot) != NULL)
		conclude(slot, NULL, no_bytes, -1);
	TAILQ_REMOVE(&slot->slots->all, slot, link);
	slot->slots->count[SLOT_ORPHANED]--;
	slot_release(slot);
}
