#include "scope/scope.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "base/process.h"
#include "sandbox/probe.h"

enum { PACKED_OFFSET = roundup(sizeof(struct entry), alignof(struct packed)) };

static size_t
entry_size(const struct packed *packed)
{
	return (size_t)PACKED_OFFSET + packed->size + packed->descriptor_count * sizeof(int);
}

static uint32_t
slots_for(const struct scope *scope, const struct packed *packed)
{
	if (packed->flags & PACKED_TURN)
		return 0;
	return scope->settings->ignores_weights ? 1 : packed_weight(packed);
}

struct entry *
entry_new(struct scope *scope, struct client *client, const struct packed *packed)
{
	struct entry *entry = nofork_alloc(&scope->heap, entry_size(packed));

	if (entry == NULL)
		return NULL;
	*entry = (struct entry){
		.scheduled = { .key.index = (size_t)packed->index,
		    .timeout = packed->timeout,
		    .weight = slots_for(scope, packed),
		    .is_kept_worker = (packed->flags & PACKED_KEPT) != 0 },
		.client = client,
		.packed = (struct packed *)((char *)entry + PACKED_OFFSET),
		.fds = (int *)((char *)entry + PACKED_OFFSET + packed->size),
		.direct = -1,
		.input_file = -1,
	};
	*entry->packed = *packed;
	TAILQ_INSERT_TAIL(&client->entries, entry, client_link);
	memset(entry->fds, -1, packed->descriptor_count * sizeof(int));
	return entry;
}

void
entry_free(struct scope *scope, struct entry *entry)
{
	fd_close_all(entry->fds, entry->packed->descriptor_count);
	TAILQ_REMOVE(&entry->client->entries, entry, client_link);
	if (entry->waits_for != NULL)
		TAILQ_REMOVE(&entry->waits_for->waiting, entry, slot_link);
	fd_close(&entry->direct);
	fd_close(&entry->input_file);
	nofork_free(&scope->heap, entry, entry_size(entry->packed));
}

size_t
scope_free_descriptors(const struct scope *scope, size_t most)
{
	struct passed_fds spare = { 0 };
	size_t count;
	int fd;

	while (spare.count < most && (fd = fd_copy(scope->epoll)) != -1)
		passed_fds_add(&spare, fd);
	count = spare.count;
	passed_fds_close(&spare);
	return count;
}

size_t
scope_kept_count(const struct scope *scope)
{
	const struct client *client;
	size_t count = 0;

	TAILQ_FOREACH(client, &scope->clients, link) {
		const struct entry *host = client->kept.host;

		count +=
		    host != NULL && host->slot != NULL && scheduled_keeps_slot(&host->scheduled);
	}
	return count;
}

bool
scope_has_started_all(const struct scope *scope)
{
	const struct scheduler *scheduler = &scope->scheduler;

	return scope->is_draining && TAILQ_NEXT(TAILQ_FIRST(&scope->clients), link) == NULL &&
	    scheduler->arriving.count + scheduler->queued.count + scheduler->following.count == 0;
}

void
scope_expect_limits(struct scope *scope)
{
	if (!scope->has_had_limits)
		scope->image->may_shorten_slice = probe_is_harmless(process_shorten_slice);
	scope->has_had_limits = true;
}

/* A scope that cannot deliver an outcome ends, and the caller accounts for the rest. */
static void
send_conclusion(
    struct scope *scope, struct client *client, size_t index, const struct conclusion *conclusion)
{
	const weft_bytes body = { conclusion, sizeof(*conclusion) };

	if (!client->is_line)
		atomic_fetch_add(&scope->shared->finished, 1);
	scope->is_ending |= reply_add(&client->reply, FRAME_OUTCOME, index, body) == -1;
}

void
scope_finish(struct scope *scope, struct entry *entry, const struct conclusion *conclusion)
{
	struct kept *kept = &entry->client->kept;

	if (conclusion->verdict.kind != WEFT_NEVER_STARTED)
		backoff_end(&scope->backoff);
	else if (entry == kept->host)
		kept->loss = conclusion->verdict;
	if (entry == kept->host)
		kept->host = NULL;
	/* The caller makes no direct call to a worker that no longer has a start time. */
	if ((entry->packed->flags & PACKED_KEPT) && conclusion->verdict.kind != WEFT_NEVER_STARTED)
		shared_set_mark(scope->shared, entry->mark, MARK_FOLLOWING);
	send_conclusion(scope, entry->client, entry->scheduled.key.index, conclusion);
	scheduler_finish(&scope->scheduler, &entry->scheduled, conclusion->verdict);
	entry_free(scope, entry);
}

void
scope_drop(struct scope *scope, struct entry *entry, weft_cause cause, int code)
{
	scope_finish(
	    scope, entry, &(struct conclusion){ .verdict = { WEFT_NEVER_STARTED, cause, code } });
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

void
scope_fail_to_start(struct scope *scope, struct entry *entry, int error, bool is_alone)
{
	bool has_descriptors = (entry->packed->descriptor_count == 0 || entry->fds[0] != -1) &&
	    (entry->input_file != -1 || !(entry->packed->flags & PACKED_INPUT_FILE));

	if (!may_pass(error) || !has_descriptors || !is_worth_another_try(scope, error, is_alone)) {
		scope_drop(scope, entry, WEFT_CAUSE_SYSTEM, error);
		return;
	}
	scheduler_starve(&scope->scheduler, &entry->scheduled, scope_kept_count(scope) + 1);
	scope->needs_room = true;
}

void
scope_refuse(struct scope *scope, struct client *client, size_t index, struct verdict verdict)
{
	scheduler_heed_verdict(&scope->scheduler, verdict);
	send_conclusion(scope, client, index, &(struct conclusion){ .verdict = verdict });
}
