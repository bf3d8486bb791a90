/*
 * What the threads that use one handle share.  Each that is in weft_call has a line to the scope,
 * with a small handle of its own, so that it sleeps and is woken without the others.  A line is
 * used again by later calls, and a kept worker has one for its whole life.
 */
#ifndef CALLER_LINES_H
#define CALLER_LINES_H

#include "base/turnstile.h"
#include "caller/handle_fields.h"

struct line {
	TAILQ_ENTRY(line) link;
	uint32_t number;
	bool is_idle;
	weft_scope *handle; /* NULL while it is being opened */
};

struct lines {
	weft_scope *scope;
	struct turnstile turnstile; /* bounds the lines of calls */
	pthread_mutex_t lock;       /* for all that follows */
	pthread_cond_t all_left;
	TAILQ_HEAD(, line) all; /* by number */
	LIST_HEAD(, weft_worker) workers;
	size_t limit, kept_count;
	size_t users;        /* threads that are in a call, or opening or closing a worker */
	size_t call_count;   /* of those, the first */
	weft_counters taken; /* by calls */
	bool is_closed;      /* to new calls */
};

struct lines *lines_new(weft_scope *scope);
void lines_set_limit(struct lines *lines, size_t limit);
/* Refuses new calls, and closes each line that is not in use. */
void lines_drain(struct lines *lines);
/* Does that, and waits until no thread is left in a call. */
void lines_await_users(struct lines *lines);
/* Every kept worker must have given up its line. */
void lines_free(struct lines *lines);

enum visit { VISIT_CALL, VISIT_KEPT_CALL, VISIT_OPEN_WORKER, VISIT_CLOSE_WORKER };

/*
 * EPIPE if the handle is closed to it, and EBUSY if it needs a slot and kept workers hold them
 * all.
 */
int lines_enter(struct lines *lines, enum visit visit);
/* outcome is that of a call, or NULL. */
void lines_leave(struct lines *lines, enum visit visit, const weft_outcome *outcome);
bool lines_have_slot(struct lines *lines);
void lines_add_counters(struct lines *lines, weft_counters *counters, size_t *outstanding);

/* An idle line, or a new one; or NULL. */
struct line *line_take(struct lines *lines);
void line_put_back(struct lines *lines, struct line *line);
/* Abandons its tasks, and waits until they are gone. */
void line_close(struct lines *lines, struct line *line);

#endif
