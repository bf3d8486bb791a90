/*
 * The engine as the caller sees it.  The verbs, the streams and the event-loop calls all drive
 * this.
 *
 * The bound on started minus consumed is kept here: a task is sent to the scope only when the
 * window has room, so sending one is also the acknowledgement of an earlier outcome.
 */
#ifndef CALLER_HANDLE_H
#define CALLER_HANDLE_H

#include "caller/link.h"
#include "caller/pending.h"

/* How a verb or stream wants the run's settings read.  All zeros takes them as they are. */
struct handle_options {
	int default_limit; /* in place of the number of CPUs */
	bool keeps_going;  /* whatever the policy */
	bool is_eager;     /* the consumer never stalls, so tasks may be queued ahead */
};

struct weft_scope {
	struct link link;
	struct pending pending;
	pid_t owner;
	size_t limit, window;
	bool is_eager, cancels_siblings, admits_functions;
	size_t submitted, consumed;
	weft_spawner *spawner;
	weft_watcher *watcher;
	void *context;

	/* The run's own tasks, which are sent as the window allows. */
	struct task_list *list;
	size_t unsent_count, unsent_offset;
	unsigned char *abandoned; /* a bit for each, or NULL */
	bool is_short;            /* the next could not be sent, and waits for an outcome */

	/* Only for weft_open; see poller.c. */
	int epoll, ready_flag;
	bool is_flagged, is_in_watcher;
	short channel_events;
};

/* End it with weft_close.  run has passed run_check. */
weft_scope *handle_open(const weft_run *run, struct handle_options options);

/*
 * As weft_submit, but it allows an arg unless there is a spawner, and the job waits in the send
 * queue until the next handle_take or link_flush.
 */
ssize_t handle_submit(weft_scope *scope, const weft_spec *spec);
/* Uses up an index without a task, so that weft_index can stay a position in some other input. */
void handle_skip_index(weft_scope *scope);
int handle_abandon(weft_scope *scope, size_t index);
/* Sends as many of the run's own tasks as may go now.  handle_take does so too. */
void handle_refill(weft_scope *scope);

/*
 * As weft_next, waiting until a time on clock_now (0 for not at all, or NEVER), but it fills in an
 * outcome to be cleared with outcome_clear.  While a task is outstanding it fails only with EAGAIN.
 */
int handle_take(weft_scope *scope, weft_outcome *outcome, int64_t until);

/* Whether handle_take can make progress without any of link_events happening. */
bool handle_is_ready(const weft_scope *scope);

/* Why the scope has stopped the run, or 0. */
static inline weft_cause
handle_stop_cause(const weft_scope *scope)
{
	return (weft_cause)atomic_load(&scope->link.shared->stopped);
}

#endif
