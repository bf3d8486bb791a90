/* The engine as the caller sees it.  The verbs, the streams and the event-loop calls drive this. */
#ifndef CALLER_HANDLE_H
#define CALLER_HANDLE_H

#include <poll.h>

#include "caller/sender.h"

/* How a verb or stream wants the run's settings read.  All zeros takes them as they are. */
struct handle_options {
	int default_limit;      /* in place of the number of CPUs; it counts tasks, not weights */
	bool keeps_going;       /* whatever the policy */
	bool has_only_commands; /* so the caller's random numbers are left alone */
	bool has_all_tasks;     /* none will be submitted, as after weft_drain */
	bool is_eager;          /* the consumer never stalls, so tasks may be queued ahead */
};

enum { HANDLE_POLL_COUNT = 3 };

/* run has passed run_check. */
weft_scope *handle_open(const weft_run *run, struct handle_options options);
/*
 * A handle on the same scope for another thread, with room for two tasks.  No other line of that
 * handle may have the same number.
 */
weft_scope *handle_open_line(weft_scope *main, uint32_t number);
void handle_close(weft_scope *scope);
/* -1 for NULL, and in a forked copy of the caller. */
int handle_check(const weft_scope *scope);

/*
 * As weft_submit, but it allows an arg unless there is a spawner, and the spec may wait for company
 * until the next handle_take or handle_flush.  So may each of the requests below.
 */
ssize_t handle_submit(weft_scope *scope, const weft_spec *spec, enum input_use use);

#define NEXT_INDEX SIZE_MAX

/* What else a task can be sent with. */
struct submission {
	size_t index; /* NEXT_INDEX, or one that no other task of the scope has */
	enum input_use use;
	int direct;                  /* the worker's end of a direct channel, or -1 */
	bool has_channel;            /* it needs none of its own for questions */
	bool is_host;                /* of a kept worker */
	struct turn turn;            /* if the spec names a worker */
	atomic_size_t *worker_users; /* is raised until the outcome has been taken; or NULL */
};

/* For a task whose index is needed before it is submitted.  Any thread may call it. */
size_t handle_new_index(weft_scope *scope);
ssize_t handle_submit_as(
    weft_scope *scope, const weft_spec *spec, const struct submission *submission);
/* handle_submit for a function with a direct channel (worker/direct.h), whose other end is
 * returned. */
int handle_submit_direct(weft_scope *scope, const weft_spec *spec);
int handle_hold(weft_scope *scope, size_t index, bool held);
int handle_abandon(weft_scope *scope, size_t index);
void handle_drop_queued(weft_scope *scope);
void handle_skip_turn(weft_scope *scope, const struct turn *turn);
/* As weft_running. */
int handle_started(const weft_scope *scope, size_t index, int64_t *started);
/* Sends as many of the run's own tasks as may go now.  handle_take does so too. */
void handle_refill(weft_scope *scope);

/*
 * As weft_next, waiting until a time on clock_now (0 for not at all, or NEVER), but it fills in an
 * outcome to be cleared with outcome_clear.  While a task is outstanding it fails only with EAGAIN.
 */
int handle_take(weft_scope *scope, weft_outcome *outcome, int64_t until);

void handle_flush(weft_scope *scope);

/* What to wait for before the next handle_take, as HANDLE_POLL_COUNT entries. */
void handle_events(const weft_scope *scope, struct pollfd *events);
/* Whether it can make progress without any of those. */
bool handle_is_ready(const weft_scope *scope);

/* Does nothing in a forked copy of the caller. */
void handle_stop(weft_scope *scope, weft_cause cause);
/* Why the scope has stopped the run, or 0. */
weft_cause handle_stop_cause(const weft_scope *scope);
/* Whether the scope has hung up, so that no task can be submitted any more. */
bool handle_is_dead(const weft_scope *scope);

#endif
