/* What a keeper and its workers tell their broker, and the page that it shares with the keeper. */
#ifndef PROTO_BROKER_MESSAGE_H
#define PROTO_BROKER_MESSAGE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "proto/grants.h"

enum broker_message_type {
	TELL_LISTENER, /* comes with it */
	TELL_TMP,      /* the directory of the slot's private directories comes with its grant */
	TELL_ROOT,     /* of a slot with mounts of its own comes with it */
	TELL_MOUNT,    /* has the grant for one of those */
	TELL_GRANT,    /* of one task alone */
};

struct broker_message {
	enum broker_message_type type;
	uint64_t task;
	struct grant grant;
};

/* No worker inherits it. */
struct broker_state {
	alignas(8) _Atomic uint64_t task; /* counts the keeper's tasks, from 1 */
	atomic_bool is_busy; /* with a task's request, which a file system could stall */
	atomic_bool has_killed_worker;
	atomic_int fatal_call; /* for which it did, or -1 if that has no number here */
};

/* The mode of a directory that holds private directories: nobody may list it, or change this. */
enum { HIDING_MODE = S_ISVTX | S_IWUSR | S_IXUSR };

/* fd may be -1.  Safe after vfork. */
int broker_message_send(int socket, const struct broker_message *message, int fd);

#endif
