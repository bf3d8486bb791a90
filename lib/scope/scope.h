/*
 * The scope process: one epoll loop between the caller and the keepers.  It never blocks on either,
 * so that timeouts and the deadline fire on time.  A task passes through these files:
 *
 *	intake     reads its job from the caller
 *	scheduler  says when it starts, and when it is stopped
 *	slot       finds it a keeper, gives the orders and hears the reports
 *	feed       writes the job and the input to its worker
 *	capture    reads its value and output
 *	verdict    names what happened
 *	relay      sends pieces and the outcome to the caller
 */
#ifndef SCOPE_SCOPE_H
#define SCOPE_SCOPE_H

#include "base/nofork.h"
#include "proto/job.h"
#include "proto/record.h"
#include "scope/backoff.h"
#include "scope/scheduler.h"
#include "scope/verdict.h"
#include "scope/watch.h"
#include "worker/image.h"

/* A task, from its arrival to its outcome.  The job follows it, and then its own descriptors. */
struct entry {
	struct ticket ticket; /* first, so that the one converts to the other */
	TAILQ_ENTRY(entry) slot_link;
	struct slot *slot;
	struct job *job;
	int *fds;
};

TAILQ_HEAD(entries, entry);

enum port_name {
	PORT_CONTROL,
	PORT_REFEREE,
	PORT_JOBS,
	PORT_RECORDS,
	PORT_STDIN,
	PORT_STDOUT,
	PORT_STDERR,
	PORT_COUNT
};

/* What is gathered about the task that a slot is running. */
struct turn {
	struct evidence evidence;
	int64_t started_at;
	int64_t wall;    /* as a shared worker measured it */
	uint64_t stored; /* bytes, against the quota */
	size_t input_sent;
	bool is_alone;    /* no other task can end and make room for it */
	bool is_stalling; /* it has held the lock of one of its pipes */
};

struct slot {
	TAILQ_ENTRY(slot) link, idle_link;
	pid_t keeper; /* 0 once reaped.  It is retired when its control port is closed. */
	bool is_idle, has_worker;
	int watchdog; /* a timerfd; -1 in the sandbox, which allows no splice */
	struct port ports[PORT_COUNT];
	struct record_parser parser;
	struct turn turn;

	struct entries entries; /* the running one, then any that follow it */
	size_t entry_count;
	struct entry *unsent; /* the first whose job is not all written, and how much of it is */
	size_t unsent_offset;

	gate *gate;
	bool is_shared; /* its worker serves several tasks */
	bool is_closed; /* and has been told to begin no more */
	size_t served;
};

TAILQ_HEAD(slots, slot);

struct intake {
	struct buffer bytes;
	struct passed_fds passed; /* for the next job */
	struct entry *arriving;   /* its job is not all here yet; NULL if it is being skipped */
	size_t missing;
	size_t next_index;       /* no job from here up has arrived */
	struct buffer abandoned; /* a byte for each from there, set if its abandon came first */
	bool is_stalled;         /* descriptors wait in the channel until some may have come free */
};

struct scope {
	struct image *image;
	struct shared_state *shared;
	struct scheduler scheduler;
	struct backoff backoff;
	struct nofork_heap heap;
	int epoll, tree;
	int64_t now, epoch; /* now + epoch is the time of day */

	struct port channel, lifeline, caller, signals, cancel;
	struct intake intake;
	struct buffer outbox;
	char *scratch;        /* FRAME_MAX bytes */
	struct mailbox *mail; /* a report, with the records that came behind it */
	bool has_news; /* the outbox holds more than values, which are no use without an outcome */
	int64_t sent_at;   /* when the caller last took something */
	int64_t looked_at; /* at whether the caller is stopped */
	bool throttled;    /* some output is not being read until the outbox drains */

	struct slots slots, idle;
	size_t keepers, retired; /* not reaped yet, and how many of those are on their way out */
	bool children_changed;
	bool has_strays; /* a keeper may have left processes behind */
	bool ending;     /* nobody is listening any more: kill everything and exit */
};

/* Takes over a fresh fork, which has been through image_detach.  caller is a pidfd. */
_Noreturn void scope_main(struct image *image, int channel, int caller);

static inline const struct settings *
settings_of(const struct scope *scope)
{
	return &scope->image->settings;
}

static inline struct entry *
running_in(const struct slot *slot)
{
	return TAILQ_FIRST(&slot->entries);
}

#endif
