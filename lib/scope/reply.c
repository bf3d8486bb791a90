#include "scope/reply.h"

#include <errno.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>

#include "base/clock.h"
#include "scope/intake.h"

enum { BACKLOG = 256 << 10 };

int
relay_init(struct scope *scope)
{
	scope->outbox.is_nofork = true;
	return buffer_reserve(&scope->outbox, BACKLOG) != NULL ? 0 : -1;
}

/*
 * Stored output must not wait for a busy caller, or a healthy task could time out.  But one that is
 * reading at full speed is worth a moment, since queuing the bytes here costs more than sending
 * them.
 */
int64_t
relay_patience(const struct scope *scope)
{
	int64_t end = scope->sent_at + MILLISECOND;

	return buffer_size(&scope->outbox) >= BACKLOG && scope->now < end ? end : NEVER;
}

bool
relay_is_backed_up(const struct scope *scope, bool is_live)
{
	return is_live ? buffer_size(&scope->outbox) >= BACKLOG : relay_patience(scope) != NEVER;
}

static void
send_some(struct scope *scope)
{
	struct buffer *outbox = &scope->outbox;
	ssize_t sent = message_send(
	    scope->channel.fd, buffer_data(outbox), buffer_size(outbox), NULL, MSG_DONTWAIT);

	if (sent != -1)
		scope->sent_at = scope->now;
	if (sent != -1)
		buffer_consume(outbox, (size_t)sent);
	else if (errno == EPIPE) /* the next read says whether the caller is closing or gone */
		buffer_consume(outbox, buffer_size(outbox));
	else if (errno != EAGAIN)
		scope->ending = true;
}

void
relay_flush(struct scope *scope)
{
	struct buffer *outbox = &scope->outbox;

	if (scope->channel.fd == -1) {
		buffer_consume(outbox, buffer_size(outbox));
		return;
	}
	if (scope->has_news || buffer_size(outbox) >= FRAME_MAX) {
		send_some(scope);
		scope->has_news = buffer_size(outbox) > 0;
	}
	if (port_watch(scope->epoll, &scope->channel,
	        (scope->intake.is_stalled ? 0 : EPOLLIN) | (scope->has_news ? EPOLLOUT : 0)) == -1)
		scope->ending = true;
}

int
relay_frame(struct scope *scope, unsigned type, size_t index, weft_bytes body)
{
	const struct frame frame = { type, (uint32_t)body.size, index };
	char *room = buffer_reserve(&scope->outbox, sizeof(frame) + body.size);

	if (room == NULL)
		return -1;
	memcpy(mempcpy(room, &frame, sizeof(frame)), body.data, body.size);
	buffer_commit(&scope->outbox, sizeof(frame) + body.size);
	scope->has_news |= type != FRAME_VALUE;
	return 0;
}

/* A scope that cannot deliver an outcome ends, and the caller accounts for the rest. */
static void
send_summary(struct scope *scope, size_t index, const struct summary *summary)
{
	if (relay_frame(scope, FRAME_OUTCOME, index, (weft_bytes){ summary, sizeof(*summary) }) ==
	    -1)
		scope->ending = true;
}

void
relay_outcome(struct scope *scope, struct entry *entry, const struct summary *summary)
{
	send_summary(scope, entry->ticket.index, summary);
	scheduler_finish(&scope->scheduler, &entry->ticket, summary->verdict);
	intake_free(scope, entry);
}

void
relay_unstarted(struct scope *scope, struct entry *entry, weft_cause cause, int code)
{
	relay_outcome(
	    scope, entry, &(struct summary){ .verdict = { WEFT_NEVER_STARTED, cause, code } });
}

void
relay_refusal(struct scope *scope, size_t index, int error)
{
	struct summary summary = { .verdict = { WEFT_NEVER_STARTED, WEFT_CAUSE_CANCELLED, 0 } };

	if (error != ECANCELED) {
		summary.verdict.cause = WEFT_CAUSE_SYSTEM;
		summary.verdict.code = error;
		if (settings_of(scope)->policy == WEFT_CANCEL_SIBLINGS)
			scheduler_stop(&scope->scheduler, WEFT_CAUSE_SIBLING);
	}
	send_summary(scope, index, &summary);
}
