/*
 * A task's system call, while the filter holds it up.  The task's other threads can change what its
 * arguments point to, so each is copied only once.  And the thread can die and its ID pass to a
 * stranger, so nothing that was read may be acted on until call_is_waiting has said yes.
 */
#ifndef BROKER_CALL_H
#define BROKER_CALL_H

#include <linux/filter.h>
#include <linux/seccomp.h>

#include "base/procfs.h"
#include "broker/rights.h"
#include "proto/broker_message.h"
#include "sandbox/held.h"

/* Where refusals are reported, and those that the present task has had; see refusals.h. */
struct refusals {
	int control; /* the keeper's socket, so that they come before its report; -1 if unwanted */
	struct buffer told;
};

/* What the broker knows of its slot, and keeps from one call to the next. */
struct call_context {
	const struct sock_fprog *allow_list;
	struct broker_state *shared;
	int listener;
	int root;             /* the task's, if the slot has mounts of its own; otherwise -1 */
	int tmp;              /* the directory that holds the task's private one, or -1 */
	const char *terminal; /* the path of the run's, or empty */
	struct rights rights;
	struct refusals refusals;
	bool may_use_pidfd;
	pid_t pidfd_thread; /* the last thread whose descriptor was wanted */
	int pidfd;          /* for that thread, or -1 */
};

struct call {
	struct call_context *context;
	struct seccomp_notif notice;
	const struct held_call *held; /* NULL if it is not about a file */
};

/* A file as the task has named it. */
struct name {
	int directory;  /* the task's descriptor, or AT_FDCWD */
	unsigned flags; /* AT_SYMLINK_NOFOLLOW, AT_EMPTY_PATH */
	char path[PATH_MAX];
};

bool call_is_waiting(const struct call *call);
bool call_is_from_worker(const struct call *call);
int call_answer(const struct call *call, struct seccomp_notif_resp answer);

/* The thread's status in /proc, as from procfs_read. */
const char *call_read_status(const struct call *call, struct procfs_text *text);
/* Whether the thread is known neither to block the signal, nor to ignore or catch it. */
bool call_has_default_action(const struct call *call, int signal);

/* These fail with the errno that the task should get, which is EPERM if it may not be read. */
int call_read(const struct call *call, uint64_t address, void *room, size_t size);
int call_read_name(const struct call *call, unsigned argument, struct name *name);
/* Opens the file as the task would, perhaps with O_PATH.  No other process's /proc link works. */
int call_open(const struct call *call, const struct name *name);

/* The index counts from the first argument after the file. */
static inline uint64_t
call_value(const struct call *call, unsigned index)
{
	return call->notice.data.args[held_after(call->held, call->held->first) + index];
}

#endif
