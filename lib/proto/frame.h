/*
 * What a caller and its scope say to each other.  Both run the same image, so structures travel as
 * they are.  Jobs (job.h) go down a stream socket, the channel, and frames come back up it.
 */
#ifndef PROTO_FRAME_H
#define PROTO_FRAME_H

#include <stdatomic.h>

#include "weft.h"

enum { RESOURCE_COUNT = WEFT_OPEN_FILES + 1 };

/* A sandbox but for its paths, which travel as a Landlock ruleset. */
struct confinement {
	bool is_on;
	unsigned permissions;
	int landlock_abi;
};

static inline bool
permits(unsigned permissions, weft_permission permission)
{
	return (permissions >> permission & 1) != 0;
}

/* A run's settings as the scope needs them.  Spans and times are NEVER where there is no bound. */
struct settings {
	int64_t deadline_at, timeout, grace, linger;
	uint64_t quota[RESOURCE_COUNT];   /* 0 for none */
	bool is_undercut[RESOURCE_COUNT]; /* by a limit of the caller's, which sends the same signal
	                                   */
	uint64_t reuse;                   /* tasks per worker */
	int limit;
	pid_t caller;
	weft_policy policy;
	weft_route routes[2]; /* of stdout and stderr */
	struct confinement sandbox;
	bool is_contained;
	bool never_waits; /* its tasks need each other, so a shortage fails one instead of queuing
	                     it */
};

static inline bool
route_may_inherit(weft_route route)
{
	return route == WEFT_ROUTE_DEFAULT || route == WEFT_ROUTE_INHERIT;
}

/* A new scope or spawner first sends an int, 0 or an errno, and with a 0 these descriptors. */
enum {
	HELLO_PIDFD,    /* a host that reaps could lose the pid before opening one itself */
	HELLO_LIFELINE, /* held by the scope and its keepers, so it hangs up when all are gone */
	HELLO_SHARED,
	HELLO_COUNT
};

enum { ABANDON_RING = 4096, SMALL_RING = 32 };

/*
 * Memory that caller and scope share.  What is written here cannot queue behind a large job, and
 * outlasts the scope.  The caller sends a byte down the lifeline to make the scope look.
 */
struct shared_state {
	atomic_size_t started; /* no task from this index up has run any code */
	atomic_int stopped;    /* the weft_cause, once the scope has stopped the run */

	atomic_int stop; /* the weft_cause for which the caller wants it stopped */
	atomic_bool cancelled, hurry, paused, closing;
	atomic_bool sends_descriptors; /* some job has had its own */

	/* A ring of the indexes to abandon.  The scope sends a receipt when it has taken some. */
	atomic_size_t abandons_posted, abandons_taken;
	size_t ring_size, abandons[ABANDON_RING];
};

enum frame_type {
	FRAME_VALUE, /* these three are pieces for the caller to store */
	FRAME_STDOUT,
	FRAME_STDERR,
	FRAME_EVENT, /* plus a weft_event_type */
	FRAME_OUTCOME = FRAME_EVENT + WEFT_EVENT_LINGERING + 1,
	FRAME_RECEIPT, /* for a job's descriptors; their number stands in place of the index */
};

enum { STORED_COUNT = FRAME_EVENT, FRAME_MAX = 64 << 10 };

struct frame {
	uint32_t type;
	uint32_t size; /* of what follows */
	uint64_t index;
};

struct usage {
	int64_t cpu;
	uint64_t peak_rss, leftovers;
};

struct verdict {
	weft_kind kind;
	weft_cause cause;
	int code;
};

/* The body of FRAME_OUTCOME. */
struct summary {
	struct verdict verdict;
	int64_t started, wall;
	struct usage usage;
	weft_cause cut_short;
};

/* The request to a spawner's new scope.  Each of the descriptors follows as a struct handover. */
struct request {
	struct settings settings;
	size_t descriptor_count;
};

enum handover_role {
	HANDOVER_CALLER,
	HANDOVER_DIRECTORY,
	HANDOVER_RULESET,
	HANDOVER_SIGNAL,
	HANDOVER_KEPT
};

struct handover {
	enum handover_role role;
	int number; /* in the caller */
};

#endif
