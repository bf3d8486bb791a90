/*
 * One of the caller's connections to the scope: the handle's own, or a line; see
 * proto/request.h.
 */
#ifndef SCOPE_CLIENT_H
#define SCOPE_CLIENT_H

#include <bsd/sys/queue.h>

#include "base/chain.h"
#include "scope/reply.h"

TAILQ_HEAD(entries, entry);

/* A kept worker, which has a line to itself; see kept.h. */
struct kept {
	bool exists;
	uint64_t index;          /* of the task that it lives in */
	struct entry *host;      /* that task; NULL once it has ended */
	struct verdict loss;     /* for the tasks that come after that */
	struct entries waiting;  /* in the order of their turns */
	uint64_t turns_seen;     /* how many have come or were skipped */
	uint64_t turns_expected; /* and how many there are, up to the highest of those */
};

struct client {
	TAILQ_ENTRY(client) link;
	bool is_line;
	struct watch requests; /* closed once the caller has hung up */
	struct buffer bytes;   /* the start of a request */
	struct chain attachments;
	size_t attachments_due; /* announced, and not yet taken */
	struct reply reply;
	struct entries entries;
	struct kept kept;
};

#endif
