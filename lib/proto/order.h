/*
 * What the scope says to a slot, and hears back.  Orders and reports are packets on the keeper's
 * control socket.  Jobs go down one pipe and a function's records come up another; both pipes serve
 * task after task for as long as each ends cleanly.
 */
#ifndef PROTO_ORDER_H
#define PROTO_ORDER_H

#include "base/message.h"
#include "proto/frame.h"

enum order_type {
	ORDER_FUNCTION,
	ORDER_FUNCTIONS, /* a worker that serves several */
	ORDER_COMMAND,
	ORDER_TERMINATE,
	ORDER_KILL,
	ORDER_PAUSE,
	ORDER_RESUME,
};

/* In place of a number: the descriptor is the slot's new pipe. */
enum { AS_JOBS = -1, AS_RECORDS = -2 };

struct order {
	enum order_type type;
	size_t count, own_count; /* the last ones are the task's own, and the rest are pipes */
	int as[PASSED_FDS_MAX];  /* where each descriptor that is passed belongs */
};

enum report_type {
	REPORT_LISTENER,  /* comes with the listener for the scope */
	REPORT_FORKED,    /* only for a task with descriptors of its own */
	REPORT_UNSTARTED, /* status is an errno; REPORT_DONE still follows */
	REPORT_LINGERING,
	REPORT_DISMISSED, /* what an ended command left behind has had SIGTERM */
	REPORT_STALLING,  /* the task has held the lock of one of its pipes */
	REPORT_DONE,      /* none of the task's processes is left */
};

struct report {
	enum report_type type;
	int status;      /* the worker's, from wait */
	bool terminated; /* the keeper sent SIGTERM to a live worker */
	bool killed;     /* the same for SIGKILL */
	bool cut_short; /* either came when a command had exited, and its background jobs had not */
	bool retiring;  /* the keeper is about to exit, and takes no more orders */
	int send_error; /* the errno with which a function failed to send its result */
	bool had_returned; /* the result was in the mailbox before either */
	struct usage usage;
};

/* Unlikely numbers, so that stray bytes do not pass for a record. */
enum record_type {
	RECORD_VALUE = 0x77ef7a01, /* number bytes of the value follow */
	RECORD_OVERFLOW,           /* the value would break the quota */
	RECORD_RETURN,             /* of number; the worker waits for another job */
	RECORD_LAST_RETURN,
};

struct record {
	uint32_t type;
	int32_t number;
	uint64_t index;
	int64_t wall; /* of the function alone, where a worker serves several */
};

enum { PENDING_MAX = 1024 };

/*
 * A page that a keeper shares with its workers.  A function's last records are left here, and go to
 * the scope behind REPORT_DONE: in the pipe they would wake it a second time for every task.
 */
struct mailbox {
	int send_error;
	atomic_uint size; /* of records, set when they are all there */
	struct report report;
	char records[PENDING_MAX + 2 * sizeof(struct record)];
};

/*
 * Shared by the scope and a worker that serves several tasks: how many it has begun, and whether it
 * may begin another.  Once the scope has closed the gate, it knows which tasks have never run.
 * The first counts as begun from the start, or a worker that kept dying early would be replaced for
 * ever.
 */
typedef atomic_size_t gate;

enum { GATE_CLOSED = 1, GATE_STEP = 2 };

static inline bool
gate_pass(gate *state, size_t begun)
{
	size_t open = begun * GATE_STEP;

	return atomic_compare_exchange_strong(state, &open, open + GATE_STEP);
}

static inline size_t
gate_close(gate *state)
{
	return atomic_fetch_or(state, GATE_CLOSED) / GATE_STEP;
}

#endif
