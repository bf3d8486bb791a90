/* What all parts of the scope process work on, and the ways in which a task leaves it. */
#ifndef SCOPE_SCOPE_H
#define SCOPE_SCOPE_H

#include "base/nofork.h"
#include "proto/order.h"
#include "proto/packed.h"
#include "proto/shared_state.h"
#include "scope/backoff.h"
#include "scope/client.h"
#include "worker/image.h"

enum { DESCRIPTORS_TO_START = 14 }; /* for a new slot with all its pipes */

/* A task, from its arrival to its outcome.  The spec follows it, and then its own descriptors. */
struct entry {
	struct scheduled scheduled; /* first, so that the one converts to the other */
	TAILQ_ENTRY(entry) slot_link, client_link;
	struct client *client;
	struct kept *waits_for; /* then slot_link is among its waiting */
	struct slot *slot;
	struct packed *packed;
	int *fds;
	int direct, input_file; /* -1 unless the spec has them */
	uint32_t mark;
	size_t arrived;      /* bytes of the spec */
	bool is_unconfirmed; /* the last of them came as a REQUEST_PIECE */
	int attachments_due;
	bool is_whole;
};

struct scope {
	struct image *image;
	const struct settings *settings;
	struct shared_state *shared;
	struct scheduler scheduler;
	struct backoff backoff;
	TAILQ_HEAD(clients, client) clients; /* the handle's own is first */
	struct nofork_heap heap;
	int epoll, lifeline;
	pid_t spawner;         /* the one process that is to outlive the run, or 0 */
	struct buffer numbers; /* a byte for each slot number, set while a task has it */
	bool has_had_grants;   /* some task has had its own */
	bool has_had_limits;
	bool is_draining;           /* the caller will send no more tasks */
	int64_t now, epoch;         /* now + epoch is the time of day */
	char *scratch;              /* FRAME_MAX bytes */
	struct long_report *report; /* the last that came */

	/* What lower parts ask of the loop. */
	bool needs_room; /* retire the keepers that have no task */
	bool is_ending;  /* nobody can be told anything any more: kill everything and exit */
};

/* With room for all of the spec, of which it copies only the fixed part and reads the weight. */
struct entry *entry_new(struct scope *scope, struct client *client, const struct packed *packed);
void entry_free(struct scope *scope, struct entry *entry);

/* How many more descriptors it could open, up to the most that is asked about. */
size_t scope_free_descriptors(const struct scope *scope, size_t most);

/* The slots that kept workers hold, and that will not come free by themselves. */
size_t scope_kept_count(const struct scope *scope);
/* Whether every task that the run will ever have has been given to a slot, or has ended. */
bool scope_has_started_all(const struct scope *scope);

/* Before the first task with limits starts, or a keeper whose every task will have them. */
void scope_expect_limits(struct scope *scope);

/* These give an entry its outcome and free it.  It must not be in a slot. */
void scope_finish(struct scope *scope, struct entry *entry, const struct conclusion *conclusion);
void scope_drop(struct scope *scope, struct entry *entry, weft_cause cause, int code);
/* Or queues it again, if the error may pass.  is_alone: no other task's end could make room. */
void scope_fail_to_start(struct scope *scope, struct entry *entry, int error, bool is_alone);

/* For a spec that did not become an entry. */
void scope_refuse(struct scope *scope, struct client *client, size_t index, struct verdict verdict);

#endif
