#include "scope/kept.h"

#include <errno.h>
#include <sys/param.h>

#include "scope/turn.h"

void
kept_open(struct scope *scope, struct entry *host)
{
	struct client *line = host->client;

	line->kept = (struct kept){
		.exists = true,
		.index = host->scheduled.key.index,
		.host = host,
		.loss = { WEFT_NEVER_STARTED, WEFT_CAUSE_STATE_LOST, 0 },
	};
	TAILQ_INIT(&line->kept.waiting);
	scope->is_ending |=
	    reply_add(&line->reply, FRAME_READY, host->scheduled.key.index, no_bytes) == -1;
}

/* Returns the worker, or NULL if it has been closed. */
static struct kept *
note_turn(struct scope *scope, const struct turn *turn)
{
	struct client *client;

	TAILQ_FOREACH(client, &scope->clients, link)
		if (client->kept.exists && client->kept.index == turn->worker) {
			client->kept.turns_seen++;
			client->kept.turns_expected =
			    MAX(client->kept.turns_expected, turn->number + 1);
			return &client->kept;
		}
	return NULL;
}

void
kept_skip_turn(struct scope *scope, const struct turn *turn)
{
	note_turn(scope, turn);
}

void
kept_abandon(struct scope *scope, size_t index)
{
	struct scheduled *host = scheduler_find(&scope->scheduler, index);

	if (host != NULL)
		scheduler_abandon(&scope->scheduler, host);
}

/* A call that has begun already is only taken note of, so nothing can hold it back. */
static bool
may_begin(const struct scope *scope, const struct kept *kept, const struct entry *entry)
{
	const struct entry *host = kept->host;

	if (host == NULL || host->slot == NULL || !slot_is_between_tasks(host->slot) ||
	    host->scheduled.phase != PHASE_RUNNING || host->scheduled.stop_cause != 0 ||
	    entry->scheduled.phase != PHASE_ARRIVING || !entry->is_whole)
		return false;
	return packed_turn(entry->packed)->begun_at != 0 ||
	    (kept->turns_seen == kept->turns_expected && !scope->scheduler.paused &&
	        scope->scheduler.suspects == 0);
}

/* How long a direct call was paused is not known, so its time counts from the last resumption. */
static void
begin_next(struct scope *scope, struct kept *kept)
{
	struct entry *entry = TAILQ_FIRST(&kept->waiting);
	int64_t begun_at;

	if (entry == NULL || !may_begin(scope, kept, entry))
		return;
	TAILQ_REMOVE(&kept->waiting, entry, slot_link);
	entry->waits_for = NULL;
	begun_at = packed_turn(entry->packed)->begun_at;
	scheduler_promote(&scope->scheduler, &entry->scheduled,
	    begun_at != 0 ? MAX(begun_at, scope->scheduler.resumed_at) : scope->now);
	turn_begin(kept->host->slot, entry);
}

void
kept_add(struct scope *scope, struct entry *entry)
{
	const struct turn *turn = packed_turn(entry->packed);
	struct kept *kept = entry->waits_for = note_turn(scope, turn);
	struct entry *earlier;

	if (kept == NULL) {
		scope_drop(scope, entry, WEFT_CAUSE_STATE_LOST, 0);
		return;
	}
	TAILQ_FOREACH_REVERSE(earlier, &kept->waiting, entries, slot_link)
		if (packed_turn(earlier->packed)->number < turn->number)
			break;
	if (earlier != NULL)
		TAILQ_INSERT_AFTER(&kept->waiting, earlier, entry, slot_link);
	else
		TAILQ_INSERT_HEAD(&kept->waiting, entry, slot_link);
	if (turn->begun_at != 0)
		begin_next(scope, kept);
}

void
kept_advance(struct scope *scope)
{
	struct scheduled *queued;
	struct client *client;
	struct entry *entry;

	TAILQ_FOREACH(client, &scope->clients, link) {
		struct kept *kept = &client->kept;

		if (!kept->exists)
			continue;
		begin_next(scope, kept);
		while (kept->host == NULL && (entry = TAILQ_FIRST(&kept->waiting)) != NULL)
			scope_drop(scope, entry, kept->loss.cause, kept->loss.code);
	}
	/* The caller refuses such tasks, but one can be on its way when the last slot is taken. */
	while ((queued = TAILQ_FIRST(&scope->scheduler.queued.list)) != NULL &&
	    scope_kept_count(scope) >= (size_t)scope->settings->limit)
		scope_drop(scope, (struct entry *)queued, WEFT_CAUSE_SYSTEM, EBUSY);
}
