#include "scope/attempt.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/tree.h"
#include "scope/pipes.h"
#include "scope/reply.h"
#include "scope/reuse.h"
#include "scope/slot.h"

#define LOOK_INTERVAL (20 * MILLISECOND)

static void
pass_on(struct scope *scope, struct slot *slot, unsigned type, weft_bytes piece)
{
	if (relay_frame(scope, type, running_in(slot)->ticket.index, piece) == -1)
		slot_fault(scope, slot, WEFT_CAUSE_SYSTEM, errno);
}

/* What fits is kept, since a command's output is shown whatever its kind. */
static void
store(struct scope *scope, struct slot *slot, enum frame_type type, weft_bytes piece)
{
	uint64_t room = settings_of(scope)->quota[WEFT_OUTPUT_BYTES] - slot->turn.stored;

	if (piece.size > room) {
		piece.size = (size_t)room;
		slot_fault(scope, slot, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
	}
	slot->turn.stored += piece.size;
	if (piece.size > 0)
		pass_on(scope, slot, type, piece);
}

static void
take_record(struct scope *scope, struct slot *slot, const struct record *record)
{
	struct evidence *evidence = &slot->turn.evidence;

	if (record->type == RECORD_OVERFLOW) {
		slot_fault(scope, slot, WEFT_CAUSE_QUOTA, WEFT_OUTPUT_BYTES);
		return;
	}
	evidence->returned = true;
	evidence->result = record->number;
	if (record->number != 0)
		scheduler_suspect(&scope->scheduler, &running_in(slot)->ticket);
	sharing_on_return(scope, slot, record);
}

static void
take_records(struct scope *scope, struct slot *slot, weft_bytes input)
{
	const struct evidence *evidence = &slot->turn.evidence;

	while (input.size > 0 && evidence->fault == 0) {
		const struct entry *entry = running_in(slot);
		enum parsed parsed = PARSED_GARBAGE;
		weft_bytes piece;

		if (entry != NULL && !evidence->returned)
			parsed = record_parse(&slot->parser, entry->ticket.index, &input, &piece);
		if (parsed == PARSED_VALUE) {
			store(scope, slot, FRAME_VALUE, piece);
		} else if (parsed == PARSED_RECORD) {
			take_record(scope, slot, &slot->parser.record);
		} else if (parsed == PARSED_GARBAGE) {
			slot_fault(scope, slot, WEFT_CAUSE_SYSTEM, EPROTO);
			return;
		}
	}
}

static bool
is_live(const struct scope *scope, const struct port *port)
{
	ptrdiff_t stream = port - &port->slot->ports[PORT_STDOUT];

	return stream >= 0 && settings_of(scope)->routes[stream] == WEFT_ROUTE_LIVE;
}

static void
take(struct scope *scope, struct port *port, weft_bytes bytes)
{
	struct slot *slot = port->slot;
	bool is_stdout = port == &slot->ports[PORT_STDOUT];

	if (port == &slot->ports[PORT_RECORDS])
		take_records(scope, slot, bytes);
	else if (running_in(slot) == NULL)
		return;
	else if (is_live(scope, port))
		pass_on(scope, slot,
		    FRAME_EVENT + (is_stdout ? WEFT_EVENT_STDOUT : WEFT_EVENT_STDERR), bytes);
	else
		store(scope, slot, is_stdout ? FRAME_STDOUT : FRAME_STDERR, bytes);
}

static size_t
read_some(struct scope *scope, struct port *port)
{
	ssize_t size;

	watchdog_arm(port->slot);
	size = TEMP_FAILURE_RETRY(read(port->fd, scope->scratch, FRAME_MAX));
	watchdog_disarm(port->slot);
	if (size > 0) {
		take(scope, port, (weft_bytes){ scope->scratch, (size_t)size });
		return (size_t)size;
	}
	if (size == -1 && errno == EAGAIN)
		return 0;
	if (size == -1)
		slot_fault(scope, port->slot, WEFT_CAUSE_SYSTEM, errno);
	port_close(scope->epoll, port);
	return 0;
}

void
capture_on_ready(struct scope *scope, struct port *port)
{
	if (relay_is_backed_up(scope, is_live(scope, port)) &&
	    port_watch(scope->epoll, port, 0) == 0) {
		if (!scope->throttled)
			scope->looked_at = scope->now;
		scope->throttled = true;
	} else {
		read_some(scope, port);
	}
}

/* It counts first, because a process outside the run may hold the pipe and never stop writing. */
void
capture_drain(struct scope *scope, struct slot *slot, enum port_name name)
{
	struct port *port = &slot->ports[name];
	size_t size = 1;
	int left, result;

	if (port->fd == -1)
		return;
	watchdog_arm(slot);
	result = ioctl(port->fd, FIONREAD, &left);
	watchdog_disarm(slot);
	if (result == -1) {
		slot_fault(scope, slot, WEFT_CAUSE_SYSTEM, errno);
		return;
	}
	for (; left > 0 && size > 0; left -= (int)size)
		size = read_some(scope, port);
}

void
capture_finish(struct scope *scope, struct slot *slot, weft_bytes last_records)
{
	capture_drain(scope, slot, PORT_RECORDS);
	take_records(scope, slot, last_records);
	for (enum port_name name = PORT_STDOUT; name <= PORT_STDERR; name++) {
		capture_drain(scope, slot, name);
		port_close(scope->epoll, &slot->ports[name]);
	}
}

static void
unthrottle(struct scope *scope, struct port *port)
{
	if (port->fd == -1 || port->events != 0)
		return;
	if (relay_is_backed_up(scope, is_live(scope, port)))
		scope->throttled = true;
	else if (port_watch(scope->epoll, port, EPOLLIN) == -1)
		slot_fault(scope, port->slot, WEFT_CAUSE_SYSTEM, errno);
}

int64_t
capture_unthrottle(struct scope *scope)
{
	struct slot *slot;

	if (!scope->throttled)
		return NEVER;
	if (relay_is_backed_up(scope, false))
		return relay_patience(scope);
	scope->throttled = false;
	TAILQ_FOREACH(slot, &scope->slots, link) {
		unthrottle(scope, &slot->ports[PORT_RECORDS]);
		unthrottle(scope, &slot->ports[PORT_STDOUT]);
		unthrottle(scope, &slot->ports[PORT_STDERR]);
	}
	return NEVER;
}

static bool
is_caller_stopped(const struct scope *scope)
{
	struct process caller;

	if (process_open(&caller, settings_of(scope)->caller) == -1)
		return false;
	fd_close(&caller.folder);
	return caller.state == 'T' || caller.state == 't';
}

static bool
is_throttled(const struct port *port)
{
	return port->fd != -1 && port->events == 0;
}

int64_t
capture_excuse_waits(struct scope *scope)
{
	int64_t since = MAX(scope->looked_at, scope->sent_at);
	struct slot *slot;

	if (!scope->throttled || scheduler_wake_time(&scope->scheduler) == NEVER) {
		scope->looked_at = scope->now;
		return NEVER;
	}
	if (scope->now < since + LOOK_INTERVAL)
		return since + LOOK_INTERVAL;
	scope->looked_at = scope->now;
	if (!is_caller_stopped(scope))
		return scope->now + LOOK_INTERVAL;
	TAILQ_FOREACH(slot, &scope->slots, link)
		if (running_in(slot) != NULL &&
		    (is_throttled(&slot->ports[PORT_STDOUT]) ||
		        is_throttled(&slot->ports[PORT_STDERR])))
			scheduler_extend(
			    &scope->scheduler, &running_in(slot)->ticket, scope->now - since);
	return scope->now + LOOK_INTERVAL;
}
