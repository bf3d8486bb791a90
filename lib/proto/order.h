/*
 * What the scope says to a slot, and hears back.  Orders and reports are packets on the keeper's
 * control socket.  Specs go down another socket, and a function's records come up a pipe.  Those
 * two serve task after task for as long as each ends cleanly.
 */
#ifndef PROTO_ORDER_H
#define PROTO_ORDER_H

#include <stdatomic.h>

#include "base/message.h"
#include "proto/frame.h"
#include "proto/limits.h"
#include "proto/record.h"
#include "proto/trace.h"

enum order_type {
	ORDER_FUNCTION,
	ORDER_FUNCTIONS, /* a worker that serves several */
	ORDER_COMMAND,
	ORDER_PAUSE,
	ORDER_RESUME,
	ORDER_INPUT,    /* a kept worker's next task has another input_file_size */
	ORDER_ALLOCATE, /* what the mailbox asks for */
	ORDER_COLLECT,  /* a kept worker's value file, in exchange for a new one */
	ORDER_TRACE,    /* ask a function where it is; one of the next two follows at once */
	ORDER_TERMINATE,
	ORDER_KILL,
};

/* In place of a number: the descriptor is the slot's new end for that. */
enum { AS_SPECS = -1, AS_RECORDS = -2 };

struct order {
	enum order_type type;
	struct amounts limits;
	uint64_t input_file_size; /* which the memory limit leaves out */
	bool may_shorten_slice;
	bool settles;     /* on a CPU; see worker/placement.h */
	bool pipes_value; /* because the caller has many value files waiting */
	bool is_last;     /* so the keeper is to exit when this task has ended */
	bool is_crowded;  /* more tasks are running than there are CPUs */
	bool has_grants, run_has_had_grants;
	size_t count, own_count; /* the last ones are the task's own, and the rest are pipes */
	int as[PASSED_FDS_MAX];  /* where each descriptor that is passed belongs */
};

enum report_type {
	REPORT_REFUSED, /* from the broker, with a struct refusal */
	REPORT_FORKED,  /* status is the worker; only if starts are reported, or descriptors wait */
	REPORT_UNSTARTED, /* status is an errno; REPORT_DONE still follows */
	REPORT_LINGERING,
	REPORT_DISMISSED, /* what an ended command left behind has had SIGTERM */
	REPORT_STALLING,  /* the task has held the lock of one of its pipes */
	REPORT_ALLOCATED,
	REPORT_VALUE,     /* a piece of the value file, which could not be passed */
	REPORT_NEW_FILE,  /* for the worker's next value, if one could be made */
	REPORT_COLLECTED, /* with the last, or with a value_error */
	REPORT_DONE,      /* none of the task's processes is left; its value file may be passed */
};

struct report {
	enum report_type type;
	int status;      /* the worker's, from wait */
	bool terminated; /* the keeper sent SIGTERM to a live worker */
	bool killed;     /* the same for SIGKILL */
	bool cut_short; /* either came when a command had exited, and its background jobs had not */
	bool retiring;  /* the keeper is about to exit, and takes no more orders */
	int send_error; /* the errno with which a function failed to send its result */
	bool had_returned;    /* the result was in the mailbox before either */
	bool has_trace;       /* which follows in place of any records */
	bool has_finding;     /* that trace is of a sanitizer's */
	weft_resource broken; /* if usage has a quota_limit: which one that is */
	pid_t spawner;        /* that the task has prepared, and that has been spared */
	bool left_threads;    /* so it could not prepare one */
	int value_error;      /* the errno with which its value file could not be passed */
	struct usage usage;
};

enum { SMALL_VALUE_MAX = 1024 };
/* For one ORDER_ALLOCATE, so that the keeper is not deaf for long. */
enum { ALLOCATION_MAX = 16 << 20 };

/* The tail is for a function's last records, or the line that says why it never started. */
struct long_report {
	struct report report;
	char tail[SMALL_VALUE_MAX + 2 * sizeof(struct record)];
	struct trace trace;
};

/* The most that can follow a report. */
enum { REPORT_TAIL_MAX = 32 << 10 };

enum inquiry { INQUIRY_NONE, INQUIRY_ASKED, INQUIRY_ANSWERED };

/*
 * Memory that a keeper shares with its workers.  A function's last records are left here, and go to
 * the scope behind REPORT_DONE: in the pipe they would wake it a second time for every task.
 */
struct mailbox {
	int send_error;
	pid_t spawner;
	atomic_int is_spawner_busy; /* with its memory, which the outcome is to wait for */
	int left_threads;           /* no bool, since a worker could store any bits in it */
	uint64_t value_size;        /* if the value ends in the value file; otherwise 0 */
	uint64_t value_start;       /* the offset from which it is in that file */
	uint64_t value_mapped;      /* how much of that file weft_reserve has mapped */
	/*
	 * A cgroup charges pages to whoever touches them first, so the keeper does that on
	 * request.
	 */
	uint64_t wanted_start, wanted_size;
	atomic_uint is_allocated; /* a futex */
	atomic_uint size;         /* of the records, set when they are all there */
	atomic_int worker;  /* a function's, which it must tell from the copies that it forks */
	atomic_int inquiry; /* into where it is stuck */
	struct long_report last;
};

/* Sends it with the bytes that follow it.  A failure shuts the socket, which ends the keeper. */
void report_send(int control, const struct report *report, size_t tail_size);

#endif
