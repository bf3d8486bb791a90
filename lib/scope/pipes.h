/*
 * The scope's ends of a slot's pipes, and of the socket for its specs.  That socket and the pipe
 * for records serve task after task.
 *
 * The kernel keeps a pipe locked while a task waits in splice or sendfile between it and, say, an
 * idle socket.  A read, write or close here then sleeps beyond the reach of signals, O_NONBLOCK or
 * not, and nothing tells beforehand.  So each such call runs against a timer, the watchdog, which
 * the keeper polls in order to get the task off the lock (keeper/pipe_lock.h).
 *
 * The sizes of all a user's pipes count against an allowance, full or not, and beyond it each new
 * pipe of theirs is tiny: see pipe-user-pages-soft in pipe(7).  So only a scope's first pipes keep
 * the usual size.  The others have one page, and grow for as long as a task needs more.
 */
#ifndef SCOPE_PIPES_H
#define SCOPE_PIPES_H

#include "proto/order.h"
#include "proto/packed.h"
#include "proto/settings.h"
#include "scope/watch.h"

struct pipes {
	struct watch specs, input, records, out, err;
	unsigned wide;    /* a bit for the role of each that has the usual size */
	int *wide_count;  /* of the whole scope */
	int watchdog;     /* a timerfd; -1 in the sandbox, which allows no splice */
	bool has_worker;  /* only then is the watchdog needed */
	bool is_stalling; /* the task has held a lock before */
};

int pipes_init(
    struct pipes *pipes, const struct settings *settings, int epoll, void *owner, int *wide_count);
void pipes_free(struct pipes *pipes);

/* Whether the spec's stdout (1) or stderr (2) comes to the scope. */
bool pipes_carry(const struct settings *settings, const struct packed *packed, int fd);
/* Makes those that the spec needs and the slot lacks, and puts their other ends in the order. */
int pipes_open(struct pipes *pipes, const struct settings *settings, const struct packed *packed,
    struct order *order, struct passed_fds *passed);

/* Between tasks: leaves room for other slots' pipes to grow. */
void pipes_rest(struct pipes *pipes);

ssize_t pipes_read(struct pipes *pipes, const struct watch *end, void *room, size_t size);
/* Writes to a command's stdin from an offset of its input, which is in file unless that is -1. */
ssize_t pipes_feed(struct pipes *pipes, weft_bytes input, int file, size_t offset);
/* How many bytes there are to read, or -1. */
int pipes_held(const struct pipes *pipes, const struct watch *end);
void pipes_close(struct pipes *pipes, struct watch *end);

#endif
