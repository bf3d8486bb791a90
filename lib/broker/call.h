/*
 * A task's system call, while it is held up.  Its other threads can change what it points to, so
 * each argument is copied once.  And its thread can die and the number pass to a stranger, so
 * nothing that was read may be acted on until call_is_waiting has said yes.
 */
#ifndef BROKER_CALL_H
#define BROKER_CALL_H

#include <limits.h>
#include <linux/seccomp.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "sandbox/held.h"

/* Copying a descriptor through a pidfd takes a fraction of the time of a way through /proc. */
struct borrower {
	bool is_on;
	pid_t thread; /* the last that was asked */
	int pidfd;    /* -1 if that does not lead its process */
};

struct call {
	int listener;
	int root; /* the task's, if that has mounts of its own; otherwise -1 */
	struct borrower *borrower;
	struct seccomp_notif notice;
	const struct held_call *held; /* NULL if it is not about a file */
};

/* A file as the task has named it. */
struct name {
	int directory;  /* the task's descriptor, or AT_FDCWD */
	unsigned flags; /* AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH */
	char path[PATH_MAX];
};

void borrower_init(struct borrower *borrower);

bool call_is_waiting(const struct call *call);
bool call_is_from_worker(const struct call *call);
int call_answer(const struct call *call, struct seccomp_notif_resp answer);

/* Whether the thread is known neither to block the signal, nor to ignore or catch it. */
bool call_meets_default(const struct call *call, int signal);

/* These fail with the errno that the task should get: EPERM if it cannot be read at all. */
int call_read(const struct call *call, uint64_t address, void *room, size_t size);
int call_read_name(const struct call *call, unsigned argument, struct name *name);
/* It may be O_PATH.  Of the magic links, only the task's own are followed. */
int call_open(const struct call *call, const struct name *name);

/* The index counts from the first argument after the file. */
static inline uint64_t
call_value(const struct call *call, unsigned index)
{
	return call->notice.data.args[held_after(call->held, call->held->first) + index];
}

#endif
