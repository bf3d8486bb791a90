/*
 * The tasks that have been sent to the scope and have no outcome yet, with what has arrived of
 * their output.  It lives in the caller, so that they can be accounted for if the scope is lost.
 */
#ifndef CALLER_PENDING_H
#define CALLER_PENDING_H

#include <bsd/sys/queue.h>

#include "proto/frame.h"
#include "proto/job.h"

struct store {
	char *data;
	size_t size, capacity;
};

struct claim {
	TAILQ_ENTRY(claim) link;
	struct claim *next_in_bucket;
	size_t index;
	void *tag;
	bool is_command;
	bool is_spoilt; /* some of its output could not be stored */
	struct store stores[STORED_COUNT];
};

TAILQ_HEAD(claims, claim);

struct ledger {
	struct claims open, spare;
	struct claim **buckets;
	size_t count, bucket_count;
};

void ledger_init(struct ledger *ledger);
void ledger_free(struct ledger *ledger);

/* After this has worked, the next ledger_add cannot fail. */
int ledger_reserve(struct ledger *ledger);
void ledger_add(struct ledger *ledger, const struct job *job);
struct claim *ledger_find(const struct ledger *ledger, size_t index);

void claim_store(struct claim *claim, enum frame_type type, weft_bytes piece);

/* Turns the claim into an outcome, which owns its bytes.  This needs no memory. */
void ledger_settle(struct ledger *ledger, struct claim *claim, const struct summary *summary,
    weft_outcome *outcome);

#endif
