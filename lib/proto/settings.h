/* A run's settings as the scope needs them.  They point at no data, so they travel as they are. */
#ifndef PROTO_SETTINGS_H
#define PROTO_SETTINGS_H

#include <limits.h>
#include <signal.h>

#include "weft.h"

enum { RESOURCE_COUNT = WEFT_PIDS + 1, TERMINAL_NAME_SIZE = 32 };

/* A sandbox but for its paths, which travel as a Landlock ruleset. */
struct confinement {
	bool is_on;
	unsigned permissions;
	int landlock_abi;
	bool explains;
	bool has_terminal;
	bool hides_git_config; /* so git has to be told to do without it */
};

static inline bool
permits(unsigned permissions, weft_permission permission)
{
	return (permissions >> permission & 1) != 0;
}

/* Spans and times are NEVER where there is no bound. */
struct settings {
	int64_t deadline_at, timeout, grace, linger;
	int64_t trace_wait; /* for a function that has timed out to say where; 0 not to ask */
	uint64_t quota[RESOURCE_COUNT]; /* 0 for none; CPU time is in nanoseconds */
	bool file_quota_binds;          /* there is one, and no tighter limit of the caller's */
	uint64_t reuse;                 /* tasks per worker */
	uint64_t seeds[2];              /* of the tasks' random sequences; see base/sequence.h */
	/*
	 * In a run that prepares a spawner: called in place of its one task; see
	 * caller/prepare.c.
	 */
	weft_fn *prepare;
	unsigned char ignored_signals[NSIG / CHAR_BIT + 1]; /* a bit for each */
	bool ignores_signals;
	int limit;
	pid_t caller;
	weft_policy policy;
	weft_route routes[2]; /* of stdout and stderr */
	struct confinement sandbox;
	char terminal[TERMINAL_NAME_SIZE]; /* its path, or empty */
	bool is_contained;
	bool has_private_tmp;
	bool reports_starts, takes_questions;
	bool has_tasks;       /* from the start, so the first keeper need not wait for one */
	bool ignores_weights; /* the limit was chosen so that every task has a slot */
	bool never_waits;     /* its tasks need each other, so none can wait for another's end */
};

static inline bool
has_terminal(const struct settings *settings)
{
	return settings->terminal[0] != '\0';
}

static inline bool
route_may_inherit(weft_route route)
{
	return route == WEFT_ROUTE_DEFAULT || route == WEFT_ROUTE_INHERIT;
}

#endif
