/* What a keeper and its workers tell their broker, and the page that it shares with the keeper. */
#ifndef PROTO_BRIEFING_H
#define PROTO_BRIEFING_H

#include <stdalign.h>
#include <stdatomic.h>

#include "proto/grants.h"

enum briefing_type {
	BRIEFING_LISTENER, /* comes with it */
	BRIEFING_TMP,   /* the directory of the slot's private directories comes with its grant */
	BRIEFING_ROOT,  /* of a slot with mounts of its own comes with it */
	BRIEFING_MOUNT, /* has the grant for one of those */
	BRIEFING_GRANT, /* of one task alone */
};

struct briefing {
	enum briefing_type type;
	uint64_t task;
	struct grant grant;
};

/* No worker inherits it. */
struct board {
	alignas(8) _Atomic uint64_t task; /* counts the keeper's tasks, from 1 */
	atomic_bool is_busy; /* with a task's request, which a file system could stall */
	atomic_bool has_killed_worker;
	atomic_int fatal_call; /* for which it did, or -1 if that has no number here */
};

/* The mode of a directory that holds private directories: nobody may list it, or change this. */
enum { HIDING_MODE = S_ISVTX | S_IWUSR | S_IXUSR };

/* fd may be -1.  Safe after vfork. */
int briefing_send(int socket, const struct briefing *briefing, int fd);

#endif
