#include "caller/call.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/finally.h"
#include "caller/await.h"
#include "caller/handle.h"
#include "caller/kept_call.h"
#include "caller/outcome.h"
#include "caller/spawner.h"
#include "caller/waiting.h"

/* A kept worker's limit was set before its inputs were known, so it cannot leave room for them. */
static bool
would_burst_worker(const weft_scope *scope, const weft_spec *spec)
{
	uint64_t quota = scope->settings.quota[WEFT_MEMORY_BYTES];

	return spec->worker != NULL && quota != 0 && spec->input.size >= quota;
}

int
admit_late_spec(const weft_scope *scope, const weft_spec *spec, weft_spec *admitted)
{
	if (handle_check(scope) == -1)
		return -1;
	if (spec == NULL || (spec->arg != NULL && spec->arg_size == 0) ||
	    (spec->worker != NULL && spec->worker->scope != scope))
		return fail(EINVAL);
	if (would_burst_worker(scope, spec))
		return fail(EMSGSIZE);
	*admitted = *spec;
	if (spec->fn == NULL)
		return 0;
	if ((admitted->fn = spawner_resolve(scope->spawner, spec->fn)) == NULL)
		return -1;
	return scope->spawner == NULL ? code_map_check(&scope->code, (any_function *)spec->fn) : 0;
}

/* All that a call holds, so that an exception or a cancelled thread can give it back. */
struct call {
	struct lines *lines;
	const weft_spec *spec;
	struct waiting waiting;
	enum visit visit;
	bool has_turn;
	struct line *line;
	weft_outcome *outcome;
	int result;
};

/* Returns the task's index.  Only the waits may be cancelled, so that nothing is left half made. */
static ssize_t
send_task(struct call *call)
{
	ssize_t index = -1;
	int cancellable;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	if ((call->line = line_take(call->lines)) != NULL &&
	    (index = handle_submit(call->line->handle, call->spec, INPUT_COPIED)) != -1)
		handle_flush(call->line->handle);
	pthread_setcancelstate(cancellable, NULL);
	return index;
}

static int
await_outcome(struct call *call, size_t index)
{
	weft_scope *handle = call->line->handle;
	int result;

	while ((result = handle_await(handle, call->outcome, NEVER)) == -1 && errno == EINTR)
		handle_abandon(handle, index);
	return result;
}

static void
make_call(void *context)
{
	struct call *call = context;
	ssize_t index;

	if (call->visit == VISIT_KEPT_CALL) {
		call->result = kept_call(call->spec, call->outcome);
		return;
	}
	call->has_turn = turnstile_enter(&call->lines->turnstile, true) == 0;
	if (call->has_turn && (index = send_task(call)) != -1 &&
	    await_outcome(call, (size_t)index) == 1)
		call->result = 0;
}

static void
end_call(void *context)
{
	struct call *call = context;
	int error = errno;

	waiting_end(&call->waiting);
	if (call->line != NULL && call->line->handle->pending.count > 0)
		line_close(call->lines, call->line);
	else if (call->line != NULL)
		line_put_back(call->lines, call->line);
	if (call->has_turn)
		turnstile_leave(&call->lines->turnstile);
	if (call->result == -1) {
		weft_outcome_free(call->outcome);
		call->outcome = NULL;
	}
	lines_leave(call->lines, call->visit, call->outcome);
	errno = error;
}

weft_outcome *
weft_call(weft_scope *scope, const weft_spec *spec)
{
	weft_spec admitted;
	struct call call = { .spec = &admitted, .result = -1 };

	if (admit_late_spec(scope, spec, &admitted) == -1)
		return NULL;
	if (spec->worker == NULL && waiting_is_on(scope))
		return fail_null(EDEADLK);
	if ((call.outcome = malloc(sizeof(*call.outcome))) == NULL)
		return NULL;
	call.lines = scope->lines;
	call.visit = spec->worker != NULL ? VISIT_KEPT_CALL : VISIT_CALL;
	outcome_init(call.outcome, 0, (struct verdict){ 0 });
	if (lines_enter(call.lines, call.visit) == -1) {
		free(call.outcome);
		return NULL;
	}
	waiting_begin(&call.waiting, scope, false);
	try_finally(make_call, end_call, &call);
	return call.outcome;
}
