#include "caller/lines.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/error.h"
#include "caller/handle.h"

/*
 * A few calls wait in the scope, so that a slot that comes free need not wait for a thread to
 * wake.
 */
enum { MOST_WAITING_IN_SCOPE = 8 };

struct lines *
lines_new(weft_scope *scope)
{
	struct lines *lines = malloc(sizeof(*lines));

	if (lines == NULL)
		return NULL;
	*lines = (struct lines){ .scope = scope,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.all_left = PTHREAD_COND_INITIALIZER };
	TAILQ_INIT(&lines->all);
	turnstile_init(&lines->turnstile, 0);
	lines_set_limit(lines, scope->limit);
	return lines;
}

void
lines_set_limit(struct lines *lines, size_t limit)
{
	pthread_mutex_lock(&lines->lock);
	lines->limit = limit;
	pthread_mutex_unlock(&lines->lock);
	turnstile_resize(&lines->turnstile, limit + MIN(limit, MOST_WAITING_IN_SCOPE));
}

/* ---- One line ---- */

/* With the lock held. */
static struct line *
take_idle(struct lines *lines)
{
	struct line *line;

	TAILQ_FOREACH(line, &lines->all, link)
		if (line->is_idle) {
			line->is_idle = false;
			break;
		}
	return line;
}

/* With the lock held.  It gets the lowest number that is free. */
static struct line *
add_line(struct lines *lines)
{
	struct line *line = calloc(1, sizeof(*line)), *next;

	if (line == NULL)
		return NULL;
	for (next = TAILQ_FIRST(&lines->all); next != NULL && next->number == line->number;
	     next = TAILQ_NEXT(next, link))
		line->number++;
	if (next != NULL)
		TAILQ_INSERT_BEFORE(next, line, link);
	else
		TAILQ_INSERT_TAIL(&lines->all, line, link);
	return line;
}

struct line *
line_take(struct lines *lines)
{
	struct line *line;

	pthread_mutex_lock(&lines->lock);
	if ((line = take_idle(lines)) == NULL)
		line = add_line(lines);
	pthread_mutex_unlock(&lines->lock);
	if (line == NULL || line->handle != NULL ||
	    (line->handle = handle_open_line(lines->scope, line->number)) != NULL)
		return line;
	line_close(lines, line);
	return NULL;
}

void
line_put_back(struct lines *lines, struct line *line)
{
	bool is_wanted;

	pthread_mutex_lock(&lines->lock);
	line->is_idle = is_wanted = !lines->is_closed;
	pthread_mutex_unlock(&lines->lock);
	if (!is_wanted)
		line_close(lines, line);
}

/*
 * The line forgets its handle first, so that a fork in between cannot find one that is half
 * freed.
 */
void
line_close(struct lines *lines, struct line *line)
{
	weft_scope *handle = line->handle;

	line->handle = NULL;
	handle_close(handle);
	pthread_mutex_lock(&lines->lock);
	TAILQ_REMOVE(&lines->all, line, link);
	pthread_mutex_unlock(&lines->lock);
	free(line);
}

/* ---- The threads ---- */

int
lines_enter(struct lines *lines, enum visit visit)
{
	int error = 0;

	pthread_mutex_lock(&lines->lock);
	if (lines->is_closed && visit != VISIT_CLOSE_WORKER)
		error = EPIPE;
	else if (lines->kept_count >= lines->limit &&
	    (visit == VISIT_CALL || visit == VISIT_OPEN_WORKER))
		error = EBUSY;
	if (error == 0) {
		lines->users++;
		lines->call_count += visit <= VISIT_KEPT_CALL;
		lines->kept_count += visit == VISIT_OPEN_WORKER;
	}
	pthread_mutex_unlock(&lines->lock);
	return error == 0 ? 0 : fail(error);
}

void
lines_leave(struct lines *lines, enum visit visit, const weft_outcome *outcome)
{
	pthread_mutex_lock(&lines->lock);
	lines->call_count -= visit <= VISIT_KEPT_CALL;
	lines->kept_count -= visit == VISIT_CLOSE_WORKER;
	if (outcome != NULL) {
		lines->taken.ended[outcome->kind]++;
		lines->taken.cpu_ns += outcome->cpu_ns;
	}
	if (--lines->users == 0 && lines->is_closed)
		pthread_cond_signal(&lines->all_left);
	pthread_mutex_unlock(&lines->lock);
}

bool
lines_have_slot(struct lines *lines)
{
	bool has_slot;

	pthread_mutex_lock(&lines->lock);
	has_slot = lines->kept_count < lines->limit;
	pthread_mutex_unlock(&lines->lock);
	return has_slot;
}

void
lines_add_counters(struct lines *lines, weft_counters *counters, size_t *outstanding)
{
	pthread_mutex_lock(&lines->lock);
	for (int kind = 0; kind <= WEFT_NEVER_STARTED; kind++)
		counters->ended[kind] += lines->taken.ended[kind];
	counters->cpu_ns += lines->taken.cpu_ns;
	*outstanding += lines->call_count;
	pthread_mutex_unlock(&lines->lock);
}

void
lines_drain(struct lines *lines)
{
	struct line *line;

	do {
		pthread_mutex_lock(&lines->lock);
		lines->is_closed = true;
		line = take_idle(lines);
		pthread_mutex_unlock(&lines->lock);
		if (line != NULL)
			line_close(lines, line);
	} while (line != NULL);
}

void
lines_await_users(struct lines *lines)
{
	lines_drain(lines);
	pthread_mutex_lock(&lines->lock);
	while (lines->users > 0)
		pthread_cond_wait(&lines->all_left, &lines->lock);
	pthread_mutex_unlock(&lines->lock);
}

/*
 * Lines are left only in a forked copy of the caller, where their threads may have been
 * anywhere.
 */
void
lines_free(struct lines *lines)
{
	struct line *line, *next;

	TAILQ_FOREACH_SAFE(line, &lines->all, link, next) {
		if (line->is_idle)
			handle_close(line->handle);
		else if (line->handle != NULL)
			link_disown(&line->handle->link);
		free(line);
	}
	free(lines);
}
