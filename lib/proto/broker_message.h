/* What a keeper and its workers tell their broker, and the page that it shares with the keeper. */
#ifndef PROTO_BROKER_MESSAGE_H
#define PROTO_BROKER_MESSAGE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "proto/grants.h"

enum broker_message_type {
	TELL_LISTENER, /* passes the descriptor on which held calls arrive */
	TELL_TMP,      /* passes and grants the directory that holds the private directories */
	TELL_ROOT,     /* passes the root directory of a slot that has mounts of its own */
	TELL_MOUNT,    /* grants one of those mounts */
	TELL_GRANT,    /* grants a path to one task alone */
};

struct broker_message {
	enum broker_message_type type;
	uint64_t task;
	struct grant grant;
};

/* Shared by the keeper and the broker.  No worker inherits it. */
struct broker_state {
	alignas(8) _Atomic uint64_t task; /* counts the keeper's tasks, from 1 */
	atomic_bool is_busy; /* with a task's request, which a file system could stall */
	atomic_bool has_killed_worker;
	atomic_int fatal_call; /* why it did; -1 for a call of another architecture */
};

/* Marks a directory that holds private directories.  No task may list it, or change its mode. */
enum { UNLISTABLE_MODE = S_ISVTX | S_IWUSR | S_IXUSR };

/* fd may be -1.  Safe after vfork. */
int broker_message_send(int socket, const struct broker_message *message, int fd);

#endif
