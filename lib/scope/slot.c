/*
 * A slot's state machine, in the scope.  The loop and the pool call in; the parts below only return
 * what happened, and nothing here frees a slot unasked.
 *
 *	State      Meaning                           Next       When
 *	IDLE       a keeper with no worker           RUNNING    a task starts
 *	                                             SERVING    one starts in a worker to be reused
 *	RUNNING    a worker with one task            FINISHING  REPORT_DONE
 *	SERVING    a reused worker with tasks        WAITING    the last of them returns
 *	                                             DRAINING   they are recalled
 *	                                             FINISHING  REPORT_DONE
 *	WAITING    a reused worker with none         SERVING    a task starts
 *	                                             FINISHING  REPORT_DONE
 *	DRAINING   one that may begin no more        FINISHING  REPORT_DONE
 *	FINISHING  no processes, pipes being read    IDLE       the outcome is given
 *	(any of those)                               RETIRED    the keeper fails or is not wanted
 *	RETIRED    the scope has hung up on it       ORPHANED   the keeper is reaped
 *	ORPHANED   its processes are the scope's     (freed)    they are dead
 *
 * A task gets its outcome only when its processes are gone, or when a reused worker, which ends
 * rather than leave any behind, has returned from it.  Specs are written ahead of such a worker, so
 * its gate must be closed before it is stopped or blamed: only then is it known what never ran.
 *
 * A kept worker (kept.h) is RUNNING for all its life.  Its pipes are left unread between its tasks,
 * so that what is in them goes to the task that comes next, or to the direct call that wrote it.
 */
#include "scope/slot.h"

#include <assert.h>
#include <errno.h>
#include <sys/epoll.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "sandbox/replaced.h"
#include "scope/start_event.h"

#define STATE(name) (1U << SLOT_##name)

static const unsigned next_states[SLOT_STATES] = {
	[SLOT_IDLE] = STATE(RUNNING) | STATE(SERVING) | STATE(RETIRED),
	[SLOT_RUNNING] = STATE(FINISHING) | STATE(RETIRED),
	[SLOT_SERVING] = STATE(WAITING) | STATE(DRAINING) | STATE(FINISHING) | STATE(RETIRED),
	[SLOT_WAITING] = STATE(SERVING) | STATE(FINISHING) | STATE(RETIRED),
	[SLOT_DRAINING] = STATE(FINISHING) | STATE(RETIRED),
	[SLOT_FINISHING] = STATE(IDLE) | STATE(RETIRED),
	[SLOT_RETIRED] = STATE(ORPHANED),
};

enum {
	FREE = STATE(IDLE) | STATE(WAITING),
	WITH_WORKER = STATE(RUNNING) | STATE(SERVING) | STATE(WAITING) | STATE(DRAINING),
};

static bool
is_in(const struct slot *slot, unsigned states)
{
	return (states >> slot->state & 1) != 0;
}

static void
set_state(struct slot *slot, enum slot_state state)
{
	struct slots *slots = slot->slots;

	assert(next_states[slot->state] >> state & 1);
	if (is_in(slot, FREE))
		TAILQ_REMOVE(&slots->free, slot, free_link);
	slots->count[slot->state]--;
	slots->count[slot->state = state]++;
	/* First, since its pages are the likeliest to be in a cache. */
	if (is_in(slot, FREE))
		TAILQ_INSERT_HEAD(&slots->free, slot, free_link);
	slot->free_since = slot->scope->now;
	slot->pipes.has_worker = is_in(slot, WITH_WORKER);
	if (is_in(slot, FREE))
		pipes_rest(&slot->pipes);
}

static void
release(struct slot *slot)
{
	int error = errno;

	control_free(&slot->control, slot->scope);
	pipes_free(&slot->pipes);
	nofork_free(&slot->scope->heap, slot, sizeof(*slot));
	errno = error;
}

struct slot *
slot_new(struct scope *scope, struct slots *slots, const struct packed *special)
{
	struct slot *slot = nofork_alloc(&scope->heap, sizeof(*slot));

	if (slot == NULL)
		return NULL;
	*slot =
	    (struct slot){ .scope = scope, .slots = slots, .state = SLOT_IDLE, .start.slot = -1 };
	TAILQ_INIT(&slot->input.entries);
	watch_init(&slot->control.socket, scope->epoll, WATCH_CONTROL, slot);
	if (pipes_init(&slot->pipes, scope->settings, scope->epoll, slot, &slots->wide_pipes) ==
	        -1 ||
	    control_fork(&slot->control, scope, slot->pipes.watchdog, special) == -1) {
		release(slot);
		return NULL;
	}
	TAILQ_INSERT_TAIL(&slots->all, slot, link);
	TAILQ_INSERT_HEAD(&slots->free, slot, free_link);
	slots->count[SLOT_IDLE]++;
	return slot;
}

/* stdin stays open until the task is gone, or it would take half its input for the whole. */
void
slot_retire(struct slot *slot)
{
	if (slot->state >= SLOT_RETIRED)
		return;
	set_state(slot, SLOT_RETIRED);
	control_hang_up(&slot->control);
	watch_close(&slot->pipes.specs);
	watch_for(&slot->pipes.input, 0);
}

void
slot_fault(struct slot *slot, int error)
{
	if (slot_task(slot) != NULL)
		attempt_fault(&slot->attempt, WEFT_CAUSE_SYSTEM, error);
	else
		slot_retire(slot);
}

static void
give_order(struct slot *slot, enum order_type order)
{
	if (is_in(slot, WITH_WORKER) && control_order(&slot->control, order) == -1)
		slot_retire(slot);
}

/* ---- Tasks coming and going ---- */

void
slot_assign(struct slot *slot, struct entry *entry)
{
	entry->slot = slot;
	task_input_add(&slot->input, entry);
	shared_set_mark(slot->scope->shared, entry->mark, MARK_FOLLOWING);
}

static struct entry *
unassign(struct slot *slot, struct entry *entry)
{
	if (entry == slot->host)
		slot->host = NULL;
	else
		task_input_remove(&slot->input, entry);
	entry->slot = NULL;
	if (slot_task(slot) == NULL)
		start_event_release(&slot->start, slot->scope);
	return entry;
}

/* For a task none of whose code has run. */
static struct entry *
take_back(struct slot *slot, struct entry *entry)
{
	shared_set_mark(slot->scope->shared, entry->mark, MARK_CLEAR);
	return unassign(slot, entry);
}

static void
requeue(struct slot *slot, struct entry *entry)
{
	scheduler_requeue(&slot->scope->scheduler, &take_back(slot, entry)->scheduled);
}

static void
announce(struct slot *slot)
{
	if (start_event_send(&slot->start, slot->scope, slot_task(slot)) == -1)
		slot_fault(slot, errno);
}

/* Gives the running task its outcome.  The one that follows it, if any, is then running. */
static void
finish_task(struct slot *slot)
{
	struct scope *scope = slot->scope;
	const struct conclusion conclusion =
	    attempt_sum_up(&slot->attempt, slot->is_reused || slot->host != NULL);

	scope_finish(scope, unassign(slot, slot_task(slot)), &conclusion);
	if (slot_task(slot) == NULL)
		return;
	if (slot->host == NULL)
		scheduler_promote(&scope->scheduler, &slot_task(slot)->scheduled, scope->now);
	attempt_begin(&slot->attempt, scope, slot_task(slot));
	announce(slot);
}

void
slot_feed(struct slot *slot)
{
	if (task_input_write_specs(&slot->input, &slot->pipes) == -1)
		slot_fault(slot, errno);
}

static void
feed_stdin(struct slot *slot)
{
	if (task_input_write_stdin(&slot->input, &slot->pipes) == -1)
		slot_fault(slot, errno);
}

static void
set_limits(struct scope *scope, struct order *order, const struct packed *packed)
{
	order->limits = limits_for(scope->settings, packed_limits(packed));
	if (has_limits(&order->limits))
		scope_expect_limits(scope);
	order->may_shorten_slice = scope->image->may_shorten_slice;
}

static int
order_worker(struct slot *slot, const struct entry *entry)
{
	struct order order = { .type = slot->is_reused ? ORDER_FUNCTIONS : ORDER_FUNCTION };
	struct placement *placement = &slot->scope->image->placement;
	struct passed_fds passed = { 0 };
	int result =
	    pipes_open(&slot->pipes, slot->scope->settings, entry->packed, &order, &passed);

	if (entry->packed->fn == NULL)
		order.type = ORDER_COMMAND;
	order.has_grants = (entry->packed->flags & PACKED_GRANTS) != 0;
	order.run_has_had_grants = slot->scope->has_had_grants |= order.has_grants;
	if (order.has_grants && replaced_has_write_only_grant(packed_paths(entry->packed).grants))
		slot->scope->image->has_had_write_only_grant = true;
	order.settles = ++slot->workers == 2 && placement_is_wanted(placement);
	order.is_crowded = slot->scope->scheduler.slots_used > placement->cpus;
	order.pipes_value = !entry->client->is_line &&
	    reply_has_many_files(&entry->client->reply, slot->scope->shared);
	order.is_last = scope_has_started_all(slot->scope);
	set_limits(slot->scope, &order, entry->packed);
	if ((slot->input.awaits_fork = entry->packed->fn != NULL && entry->input_file != -1))
		order.input_file_size = entry->packed->input_size;
	/* The spec goes first, so that the worker does not have to sleep for it. */
	if (result == 0 && (result = task_input_write_specs(&slot->input, &slot->pipes)) == 0) {
		feed_stdin(slot);
		result = control_start(&slot->control, &order, passed, entry);
	}
	passed_fds_close(&passed);
	return result;
}

int
slot_start(struct slot *slot, struct entry *entry, bool is_reused, bool is_alone)
{
	int result, error;

	slot_assign(slot, entry);
	attempt_begin(&slot->attempt, slot->scope, entry);
	slot->is_alone = is_alone;
	if (slot->state == SLOT_WAITING) {
		result = task_input_write_specs(&slot->input, &slot->pipes);
	} else {
		slot->served = 0;
		slot->start.pid = 0;
		if ((slot->is_reused = is_reused))
			atomic_store(slot->control.gate, GATE_STEP);
		result = order_worker(slot, entry);
	}
	if (result == 0) {
		set_state(slot, is_reused ? SLOT_SERVING : SLOT_RUNNING);
		announce(slot);
		return 0;
	}
	error = errno;
	take_back(slot, entry);
	slot_retire(slot);
	errno = error;
	return -1;
}

void
slot_recall(struct slot *slot)
{
	size_t begun = slot->is_reused ? gate_close(slot->control.gate) : 1;

	if (slot->state == SLOT_SERVING)
		set_state(slot, SLOT_DRAINING);
	while (slot->input.count > 1 && slot->served + slot->input.count > begun)
		requeue(slot, TAILQ_LAST(&slot->input.entries, entries));
}

/* ---- Output ---- */

/* A worker that is not to go on is killed, since it would wait for a spec that is not coming. */
static void
on_reused_return(struct slot *slot, const struct record *record)
{
	if (record->type == RECORD_LAST_RETURN) {
		slot_recall(slot);
	} else if (slot->attempt.evidence.stopped_by != 0) {
		give_order(slot, ORDER_KILL);
	} else {
		finish_task(slot);
		slot->served++;
		if (slot_task(slot) == NULL && slot->state == SLOT_SERVING)
			set_state(slot, SLOT_WAITING);
		else if (slot_task(slot) == NULL)
			give_order(slot, ORDER_KILL);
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

static void
take_records(struct slot *slot, weft_bytes bytes)
{
	const struct record *last;

	/* Those of a direct call that died before it was handed over are no use. */
	while (
	    slot->input.count > 0 && (last = attempt_take_records(&slot->attempt, &bytes)) != NULL)
		if (last->type == RECORD_ALLOCATE)
			give_order(slot, ORDER_ALLOCATE);
		else if (slot->is_reused)
			on_reused_return(slot, last);
		else if (slot_task(slot)->packed->flags & PACKED_KEPT)
			on_kept_ready(slot);
	if (slot_task(slot) == NULL && bytes.size > 0)
		slot_retire(slot);
}

static size_t
read_output(struct slot *slot, struct watch *end, size_t most)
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
		take_records(slot, bytes);
	else if (slot_task(slot) != NULL)
		attempt_take_output(&slot->attempt,
		    end->role == WATCH_STDOUT ? STDOUT_FILENO : STDERR_FILENO, bytes);
	return bytes.size;
}

/* It counts first, because a process outside the run may hold the pipe and never stop writing. */
static void
drain(struct slot *slot, struct watch *end)
{
	int left = pipes_held(&slot->pipes, end);

	if (left == -1)
		slot_fault(slot, errno);
	for (size_t size = 1; left > 0 && size > 0; left -= (int)size)
		size = read_output(slot, end, FRAME_MAX);
}

/* ---- The tasks of a kept worker ---- */

static void
watch_output(struct slot *slot)
{
	struct watch *ends[] = { &slot->pipes.records, &slot->pipes.out, &slot->pipes.err };

	for (size_t i = 0; i < 3; i++)
		if (ends[i]->fd != -1 && watch_for(ends[i], EPOLLIN) == -1)
			slot_fault(slot, errno);
}

/* A direct call could wait for ever on a full pipe, so its caller is told to hand it over. */
static void
leave_unread(struct slot *slot, struct watch *end)
{
	watch_for(end, 0);
	if (end->role != WATCH_RECORDS &&
	    reply_add(&slot->host->client->reply, FRAME_OUTPUT_WAITS,
	        slot->host->scheduled.key.index, no_bytes) == -1)
		slot_fault(slot, errno);
}

void
slot_begin_turn(struct slot *slot, struct entry *entry)
{
	int64_t begun_at = packed_turn(entry->packed)->begun_at;
	uint64_t file_size = entry->input_file != -1 ? entry->packed->input_size : 0;

	slot_assign(slot, entry);
	attempt_begin(&slot->attempt, slot->scope, entry);
	announce(slot);
	watch_output(slot);
	if (begun_at != 0) {
		slot->attempt.started_at = begun_at;
		slot->input.unsent = NULL;
		return;
	}
	if (file_size != slot->control.input_file_size) {
		slot->control.input_file_size = file_size;
		give_order(slot, ORDER_INPUT);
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
	drain(slot, &slot->pipes.out);
	drain(slot, &slot->pipes.err);
	if (slot->attempt.evidence.stopped_by != 0 ||
	    slot_task(slot)->scheduled.phase >= PHASE_TERMINATING)
		return;
	finish_task(slot);
	watch_output(slot);
}

static void
end_turn_if_returned(struct slot *slot)
{
	struct attempt *attempt = &slot->attempt;

	if (slot->host == NULL || !attempt->evidence.returned || attempt->is_collecting)
		return;
	if ((attempt->is_collecting = attempt->parser.record.type == RECORD_FILED_RETURN))
		give_order(slot, ORDER_COLLECT);
	else
		end_turn(slot);
}

/* The worker waits for the byte, even if no file comes with it. */
static void
on_new_file(struct slot *slot, const struct passed_fds *passed)
{
	if (message_send(slot->pipes.specs.fd, "", 1, passed, MSG_DONTWAIT) == -1 &&
	    message_send(slot->pipes.specs.fd, "", 1, NULL, MSG_DONTWAIT) == -1)
		slot_fault(slot, errno);
}

static void
on_collected(struct slot *slot, const struct report *report, int file)
{
	slot->attempt.evidence.report.value_error = report->value_error;
	attempt_take_value_file(&slot->attempt, file);
	end_turn(slot);
}

/*
 * A reused worker ends rather than go on while output is unread.  So what is in the pipe is from
 * the first task whose return is not among the records so far.
 */
static void
on_output(struct slot *slot, struct watch *end)
{
	int held = FRAME_MAX;

	if (slot_is_between_tasks(slot)) {
		leave_unread(slot, end);
		return;
	}
	if (slot->scope->settings->reports_starts && slot->start.pid == 0 &&
	    is_in(slot, WITH_WORKER)) {
		watch_for(end, 0); /* until on_forked */
		return;
	}
	if (slot->is_reused && end->role != WATCH_RECORDS) {
		held = pipes_held(&slot->pipes, end);
		drain(slot, &slot->pipes.records);
	}
	read_output(slot, end, (size_t)MAX(held, 1));
	end_turn_if_returned(slot);
}

/* ---- Stopping ---- */

void
slot_stop(struct entry *entry, enum order_type order)
{
	struct slot *slot = entry->slot;
	weft_cause cause = entry->scheduled.stop_cause;
	struct evidence *evidence = &slot->attempt.evidence;
	size_t served = slot->served;

	slot_recall(slot);
	if (!slot_is_between_tasks(slot))
		drain(slot, &slot->pipes.records);
	if (slot->served != served) /* it had finished, and its worker has moved on */
		return;
	if (!evidence->returned && evidence->fault == 0 && evidence->stopped_by == 0)
		evidence->stopped_by = cause;
	if (attempt_wants_trace(&slot->attempt))
		give_order(slot, ORDER_TRACE);
	give_order(slot, order);
}

/* A task that is being stopped keeps its grace, which does not pause. */
void
slot_pause(struct slot *slot, bool is_paused)
{
	if (!is_paused || slot_task(slot) == NULL ||
	    slot_task(slot)->scheduled.phase < PHASE_TERMINATING)
		give_order(slot, is_paused ? ORDER_PAUSE : ORDER_RESUME);
}

/* After any but a clean end, part of a spec or a record may be left in the pipes that are kept. */
static void
empty_pipes(struct slot *slot, weft_bytes last_records)
{
	const struct evidence *evidence = &slot->attempt.evidence;
	struct pipes *pipes = &slot->pipes;

	drain(slot, &pipes->records);
	take_records(slot, last_records);
	drain(slot, &pipes->out);
	drain(slot, &pipes->err);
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
		requeue(slot, slot_task(slot)); /* it was never begun */
	} else if (evidence->setup_error != 0) {
		scope_fail_to_start(slot->scope, take_back(slot, slot_task(slot)),
		    evidence->setup_error, slot->is_alone);
	} else {
		evidence->report = report != NULL ? *report : (struct report){ 0 };
		evidence->keeper_lost = report == NULL;
		attempt_take_value_file(&slot->attempt, value_file);
		if (evidence->report.has_trace)
			attempt_take_trace(&slot->attempt, &slot->scope->report->trace);
		finish_task(slot);
	}
	/* A host ends with the task that was running in it, which alone has the blame. */
	if (slot->host != NULL)
		scope_finish(slot->scope, unassign(slot, slot->host),
		    &(struct conclusion){
		        .verdict = { WEFT_ABANDONED, WEFT_CAUSE_STATE_LOST, 0 } });
	/* Any that follow it in a reused worker were begun, but their results lie behind garbage.
	 */
	while (slot_task(slot) != NULL) {
		attempt_fault(&slot->attempt, WEFT_CAUSE_SYSTEM, EPROTO);
		finish_task(slot);
	}
}

/* ---- Events ---- */

static void
on_forked(struct slot *slot, pid_t worker)
{
	struct entry *entry = slot_task(slot);

	fd_close_all(entry->fds, entry->packed->descriptor_count);
	task_input_release_file(&slot->input);
	slot_feed(slot);
	start_event_set_worker(&slot->start, slot->scope, slot->control.keeper, worker);
	if (slot->attempt.evidence.setup_error == 0)
		announce(slot);
	watch_output(slot);
}

/* The start of the value is in the pipe. */
static void
on_value_piece(struct slot *slot, weft_bytes piece)
{
	drain(slot, &slot->pipes.records);
	attempt_take_value(&slot->attempt, piece);
}

static void
on_done(struct slot *slot, const struct report *report, weft_bytes last_records, int value_file)
{
	set_state(slot, SLOT_FINISHING);
	slot->scope->spawner = report->spawner;
	conclude(slot, report, last_records, value_file);
	if (report->retiring)
		slot_retire(slot);
	else if (slot->state == SLOT_FINISHING)
		set_state(slot, SLOT_IDLE);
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
	else if (report->type == REPORT_NEW_FILE)
		on_new_file(slot, &passed);
	else if (report->type == REPORT_COLLECTED)
		on_collected(slot, report, passed.count > 0 ? passed.fds[0] : -1);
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
		feed_stdin(slot);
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
	set_state(slot, SLOT_ORPHANED);
}

void
slot_free(struct slot *slot)
{
	if (slot_task(slot) != NULL)
		conclude(slot, NULL, no_bytes, -1);
	TAILQ_REMOVE(&slot->slots->all, slot, link);
	slot->slots->count[SLOT_ORPHANED]--;
	release(slot);
}
