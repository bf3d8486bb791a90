/* Opening and closing a handle.  submit.c and take.c have what happens in between. */
#include "caller/handle.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/sequence.h"
#include "caller/handle_fields.h"
#include "caller/spawner.h"

enum { QUEUED_AHEAD_PER_SHARED_WORKER = 2048, LINE_WINDOW = 2 };

static size_t
limit_for(const weft_run *run, struct handle_options options)
{
	int limit = run->limit;

	if (!run->has_limit) {
		limit = options.default_limit > 0 ? options.default_limit : weft_default_limit();
		if (run->buffer != 0)
			limit = MIN(limit, run->buffer);
	}
	return (size_t)MAX(limit, 1);
}

static void
set_bounds(weft_scope *scope, const weft_run *run, struct handle_options options)
{
	scope->limit = limit_for(run, options);
	scope->window = run->buffer != 0 ? (size_t)run->buffer : scope->limit;
	scope->is_eager =
	    options.is_eager && run->buffer == 0 && run->watcher == NULL && run->answerer == NULL;
	if (scope->is_eager && run->settings.reuse > 1)
		scope->window += MIN(scope->limit, 64) * QUEUED_AHEAD_PER_SHARED_WORKER;
	else if (scope->is_eager)
		scope->window += QUEUED_AHEAD;
}

weft_scope *
handle_open(const weft_run *run, struct handle_options options)
{
	struct settings settings = run->settings;
	weft_scope *scope = malloc(sizeof(*scope));

	if (scope == NULL)
		return NULL;
	*scope = (weft_scope){
		.main = scope,
		.owner = getpid(),
		.next_index = run_count(run),
		.submitted = run_count(run),
		.unsent_count = run_count(run),
		.admits_functions = run_admits_functions(run),
		.watcher = run->watcher,
		.context = run->context,
		.answerer = run->answerer,
		.answerer_context = run->answerer_context,
		.has_buffer = run->buffer != 0,
		.is_draining = options.has_all_tasks,
		.prepared = -1,
		.epoll = -1,
		.ready_flag = -1,
	};
	set_bounds(scope, run, options);
	settings.limit = (int)scope->limit;
	settings.ignores_weights = !run->has_limit && options.default_limit > 0;
	settings.caller = scope->owner;
	settings.has_tasks = run_count(run) > 0;
	settings.deadline_at = clock_add(clock_now(), run->deadline);
	if (options.keeps_going)
		settings.policy = WEFT_KEEP_GOING;
	settings.takes_questions = run->answerer != NULL;
	if (!options.has_only_commands)
		sequence_draw(settings.seeds);
	if (link_open(&scope->link, run, &settings) == -1) {
		free(scope);
		return NULL;
	}
	scope->settings = settings;
	pending_init(&scope->pending, 0);
	sender_init(&scope->sender, &scope->link);
	scope->list = task_list_hold(run->list);
	scope->spawner = spawner_hold(run->spawner);
	scope->signal = signal_hold(run->signal);
	return scope;
}

weft_scope *
handle_open_line(weft_scope *main, uint32_t number)
{
	weft_scope *line = malloc(sizeof(*line));

	if (line == NULL)
		return NULL;
	*line = (weft_scope){
		.main = main,
		.owner = main->owner,
		.settings = main->settings,
		.limit = LINE_WINDOW,
		.window = LINE_WINDOW,
		.admits_functions = main->admits_functions,
		.watcher = main->watcher,
		.context = main->context,
		.answerer = main->answerer,
		.answerer_context = main->answerer_context,
		.prepared = -1,
		.epoll = -1,
		.ready_flag = -1,
	};
	if (link_open_line(&line->link, &main->link) == -1) {
		free(line);
		return NULL;
	}
	pending_init(&line->pending, 2 * LINE_WINDOW * number + 1);
	sender_init(&line->sender, &line->link);
	return line;
}

void
handle_close(weft_scope *scope)
{
	int error = errno;
	bool is_owner;

	if (scope == NULL)
		return;
	fd_close(&scope->prepared);
	fd_close(&scope->epoll);
	fd_close(&scope->ready_flag);
	if ((is_owner = scope->owner == getpid())) {
		pending_stop_watching(&scope->pending);
		link_close(&scope->link);
		buffer_free(&scope->sender.head);
	} else {
		link_disown(&scope->link);
	}
	pending_free(&scope->pending, is_owner);
	task_list_release(scope->list);
	weft_spawner_free(scope->spawner);
	weft_signal_free(scope->signal);
	code_map_free(&scope->code);
	free(scope->abandoned);
	free(scope);
	errno = error;
}

int
handle_check(const weft_scope *scope)
{
	if (scope == NULL)
		return fail(EINVAL);
	return scope->owner == getpid() ? 0 : fail(EPERM);
}

void
handle_flush(weft_scope *scope)
{
	sender_flush(&scope->sender);
}

void
handle_events(const weft_scope *scope, struct pollfd *events)
{
	_Static_assert((int)HANDLE_POLL_COUNT == LINK_POLL_COUNT, "the events are the link's");
	link_events(&scope->link, events);
}

void
handle_stop(weft_scope *scope, weft_cause cause)
{
	if (scope->owner == getpid())
		link_stop(&scope->link, cause);
}

weft_cause
handle_stop_cause(const weft_scope *scope)
{
	return (weft_cause)atomic_load(&scope->link.shared->stopped);
}

bool
handle_is_dead(const weft_scope *scope)
{
	return scope->link.is_silent;
}
