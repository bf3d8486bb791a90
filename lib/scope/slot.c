#include "scope/slot.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "scope/attempt.h"
#include "scope/control.h"
#include "scope/notify.h"
#include "scope/pool.h"
#include "scope/reply.h"
#include "scope/reuse.h"
#include "scope/task_input.h"

void
slot_assign(struct scope *scope, struct slot *slot, struct entry *entry)
{
	entry->slot = slot;
	TAILQ_INSERT_TAIL(&slot->entries, entry, slot_link);
	slot->entry_count++;
	if (slot->unsent == NULL) {
		slot->unsent = entry;
		slot->unsent_offset = 0;
	}
	/* Before the fact, so that the caller's "never started" is certain if the scope is lost. */
	if (entry->ticket.index >= atomic_load(&scope->shared->started))
		atomic_store(&scope->shared->started, entry->ticket.index + 1);
}

void
slot_unassign(struct slot *slot, struct entry *entry)
{
	if (slot->unsent == entry)
		slot->unsent = NULL;
	TAILQ_REMOVE(&slot->entries, entry, slot_link);
	slot->entry_count--;
	entry->slot = NULL;
}

void
slot_begin_turn(struct scope *scope, struct slot *slot)
{
	slot->turn = (struct turn){
		.evidence.is_function = running_in(slot)->job->fn != NULL,
		.started_at = scope->now,
	};
}

void
slot_end_turn(struct scope *scope, struct slot *slot)
{
	const struct turn *turn = &slot->turn;
	struct entry *entry = running_in(slot);
	struct summary summary = { .verdict = verdict_from(&turn->evidence, settings_of(scope)) };

	if (summary.verdict.kind != WEFT_NEVER_STARTED) {
		backoff_end(&scope->backoff);
		summary.wall = turn->wall > 0 ? turn->wall : scope->now - turn->started_at;
		summary.started = scope->epoch + scope->now - summary.wall;
		summary.usage = turn->evidence.report.usage;
	}
	if (summary.verdict.cause == WEFT_CAUSE_RETURNED && turn->evidence.report.cut_short &&
	    !entry->ticket.has_outstayed)
		summary.cut_short = turn->evidence.stopped_by;
	if (slot->is_shared) /* the kernel's figures are for all of the worker's tasks together */
		summary.usage = (struct usage){ .leftovers = summary.usage.leftovers };
	slot_unassign(slot, entry);
	relay_outcome(scope, entry, &summary);
}

/* The last two come from a new keeper that has died at once. */
static bool
may_pass(int error)
{
	return error == EAGAIN || error == EMFILE || error == ENFILE || error == ENOMEM ||
	    error == ENOBUFS || error == ENOSPC || error == ETOOMANYREFS || error == EPIPE ||
	    error == ECONNRESET;
}

/* Only the scope's own tasks use up its descriptors, so with none of those, waiting cannot help. */
static bool
is_worth_another_try(struct scope *scope, int error, bool is_alone)
{
	bool is_hopeless = backoff_note(&scope->backoff, scope->now, is_alone && error != EMFILE);

	return !is_alone || (!is_hopeless && error != EMFILE);
}

static void
fail_to_start(struct scope *scope, struct entry *entry, int error, bool is_alone)
{
	bool has_descriptors = entry->job->descriptor_count == 0 || entry->fds[0] != -1;

	if (entry->slot != NULL)
		slot_unassign(entry->slot, entry);
	if (!may_pass(error) || !has_descriptors || !is_worth_another_try(scope, error, is_alone)) {
		relay_unstarted(scope, entry, WEFT_CAUSE_SYSTEM, error);
		return;
	}
	scheduler_starve(&scope->scheduler, &entry->ticket);
	keepers_make_room(scope);
}

static struct slot *
take_slot(struct scope *scope, bool is_shareable)
{
	struct slot *slot = TAILQ_FIRST(&scope->idle);

	if (slot != NULL && slot->has_worker && !is_shareable) {
		keepers_retire(scope, slot);
		slot = NULL;
	}
	if (slot == NULL)
		return keepers_add(scope);
	keepers_set_idle(scope, slot, false);
	return slot;
}

void
slot_start(struct scope *scope, struct entry *entry)
{
	bool is_alone = settings_of(scope)->never_waits ||
	    (scope->keepers == 0 && scope->scheduler.ceiling == 1);
	bool was_idle = !TAILQ_EMPTY(&scope->idle);
	bool is_shareable = sharing_suits(scope, entry->job);
	struct slot *slot = take_slot(scope, is_shareable);
	int error;

	if (slot == NULL) {
		fail_to_start(scope, entry, errno, is_alone);
		return;
	}
	slot_assign(scope, slot, entry);
	slot_begin_turn(scope, slot);
	slot->turn.is_alone = is_alone;
	if (slot->has_worker) {
		feed_jobs(scope, slot);
		return;
	}
	sharing_reset(slot, is_shareable);
	if (order_start(scope, slot) == 0)
		return;
	error = errno;
	keepers_retire(scope, slot);
	if (was_idle &&
	    (error == EPIPE || error == ECONNRESET)) { /* someone has killed its keeper */
		slot_unassign(slot, entry);
		scheduler_requeue(&scope->scheduler, &entry->ticket);
	} else {
		fail_to_start(scope, entry, error, is_alone);
	}
}

void
slot_stop(struct scope *scope, struct entry *entry, enum order_type order)
{
	struct slot *slot = entry->slot;
	struct evidence *evidence = &slot->turn.evidence;
	size_t served = slot->served;

	sharing_recall(scope, slot);
	capture_drain(scope, slot, PORT_RECORDS);
	if (slot->served != served) /* it had finished, and its worker has moved on */
		return;
	if (!evidence->returned && evidence->fault == 0 && evidence->stopped_by == 0)
		evidence->stopped_by = entry->ticket.stop_cause;
	order_signal(scope, slot, order);
}

void
slot_pause_all(struct scope *scope, bool paused)
{
	struct slot *slot;

	TAILQ_FOREACH(slot, &scope->slots, link) {
		const struct entry *entry = running_in(slot);

		/* A task that is being stopped keeps its grace, which does not pause. */
		if (slot->has_worker &&
		    (!paused || entry == NULL || entry->ticket.phase < PHASE_TERMINATING))
			order_signal(scope, slot, paused ? ORDER_PAUSE : ORDER_RESUME);
	}
}

void
slot_fault(struct scope *scope, struct slot *slot, weft_cause cause, int code)
{
	struct evidence *evidence = &slot->turn.evidence;

	if (running_in(slot) == NULL) {
		keepers_retire(scope, slot);
	} else if (evidence->fault == 0) {
		evidence->fault = cause;
		evidence->fault_code = code;
		scheduler_condemn(&scope->scheduler, &running_in(slot)->ticket);
	}
}

/* After any other end, part of a job or a record may be left in the pipes. */
static bool
ended_cleanly(const struct slot *slot)
{
	const struct evidence *evidence = &slot->turn.evidence;

	return !slot->is_shared && slot->unsent == NULL && evidence->setup_error == 0 &&
	    evidence->fault == 0 && (evidence->returned || !evidence->is_function);
}

void
slot_conclude(struct scope *scope, struct slot *slot, const struct report *report)
{
	struct evidence *evidence = &slot->turn.evidence;

	slot->has_worker = false;
	sharing_recall(scope, slot);
	capture_finish(scope, slot,
	    report != NULL ? (weft_bytes){ scope->mail->records, scope->mail->size } : no_bytes);
	port_close(scope->epoll, &slot->ports[PORT_STDIN]);
	if (!ended_cleanly(slot)) {
		feed_close(scope, slot);
		port_close(scope->epoll, &slot->ports[PORT_RECORDS]);
	}
	if (report == NULL || report->retiring)
		keepers_retire(scope, slot);
	keepers_set_idle(scope, slot, true);
	if (running_in(slot) == NULL || sharing_take_back(scope, slot))
		return;

	if (evidence->setup_error != 0) {
		fail_to_start(scope, running_in(slot), evidence->setup_error, slot->turn.is_alone);
		return;
	}
	if (report != NULL)
		evidence->report = *report;
	evidence->keeper_lost = report == NULL;
	slot_end_turn(scope, slot);
	sharing_write_off(scope, slot);
}

static void
note_lingering(struct scope *scope, struct entry *entry, int status)
{
	if (status != 0)
		scheduler_suspect(&scope->scheduler, &entry->ticket);
	scheduler_linger(&scope->scheduler, &entry->ticket, scope->now);
	relay_frame(scope, FRAME_EVENT + WEFT_EVENT_LINGERING, entry->ticket.index, no_bytes);
}

static void
note_dismissal(struct scope *scope, struct entry *entry, int status)
{
	if (status != 0)
		scheduler_suspect(&scope->scheduler, &entry->ticket);
	scheduler_begin_grace(&scope->scheduler, &entry->ticket, scope->now);
}

/* The explanation is passed on as the task's stderr, where a shell would have put it. */
static void
note_unstarted(struct scope *scope, struct slot *slot, int error)
{
	const weft_bytes why = { scope->mail->records, scope->mail->size };

	slot->turn.evidence.setup_error = error;
	if (why.size > 0 && running_in(slot) != NULL && !may_pass(error))
		relay_frame(scope, FRAME_STDERR, running_in(slot)->ticket.index, why);
}

static void
heed(struct scope *scope, struct slot *slot, const struct report *report,
    const struct passed_fds *passed)
{
	struct entry *entry = running_in(slot);

	if (report->type == REPORT_DONE)
		slot_conclude(scope, slot, report);
	else if (report->type == REPORT_LISTENER)
		referee_begin(scope, slot, passed);
	else if (report->type == REPORT_UNSTARTED && slot->turn.evidence.setup_error == 0)
		note_unstarted(scope, slot, report->status);
	else if (report->type == REPORT_STALLING)
		slot->turn.is_stalling = true;
	else if (report->type == REPORT_DISMISSED && entry != NULL)
		note_dismissal(scope, entry, report->status);
	else if (report->type == REPORT_LINGERING && entry != NULL)
		note_lingering(scope, entry, report->status);
	else if (report->type == REPORT_FORKED && entry != NULL)
		fd_close_all(entry->fds, entry->job->descriptor_count);
}

bool
slot_hear(struct scope *scope, struct slot *slot)
{
	struct mailbox *mail = scope->mail;
	struct passed_fds passed;
	ssize_t size = message_receive(slot->ports[PORT_CONTROL].fd, &mail->report,
	    sizeof(mail->report) + sizeof(mail->records), &passed, MSG_DONTWAIT);

	/* A keeper that exits with an order unread causes ECONNRESET, ahead of its last reports. */
	if (size == -1 && (errno == EAGAIN || errno == EINTR || errno == ECONNRESET))
		return errno != EAGAIN;
	if (size < (ssize_t)sizeof(mail->report)) {
		keepers_retire(scope, slot);
		return false;
	}
	atomic_store(&mail->size, (unsigned)((size_t)size - sizeof(mail->report)));
	heed(scope, slot, &mail->report, &passed);
	return true;
}

void
slot_on_report(struct scope *scope, struct port *port)
{
	slot_hear(scope, port->slot);
}
