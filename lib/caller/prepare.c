/*
 * A spawner is prepared by an ordinary task, in a run of its own, so that a crash or a hang ends in
 * an ordinary outcome.  When the function has returned 0, its worker forks a child that becomes the
 * spawner, and that the keeper and the scope alone of all processes let live.  Like any spawner it
 * ends with the caller, or when its socket is closed, which covers every way that this can fail.
 */
#include "caller/prepare.h"

#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/finally.h"
#include "base/process.h"
#include "caller/handle_fields.h"
#include "caller/spawner.h"
#include "caller/successor.h"
#include "scope/spawner.h"
#include "worker/stdio.h"
#include "worker/task.h"

/* These come after the spec's own descriptors. */
enum { OWN_REQUESTS, OWN_CALLER, OWN_COUNT };

/* ---- In the worker ---- */

typedef void spawner_entry(struct spawner_start start);

/* Any of the library's descriptors that it kept would stay taken in all later generations. */
static void
leave_spawner(weft_task *task, const weft_descriptor *own, spawner_entry *become_spawner)
{
	struct mailbox *mailbox = task->parent->mailbox;
	struct spawner_start start = { own[OWN_REQUESTS].as, own[OWN_CALLER].as, -1, mailbox };
	pid_t spawner;

	mailbox->is_spawner_busy = true;
	if ((spawner = successor_fork(&start.parent)) == -1) {
		mailbox->left_threads = errno == EBUSY;
		task_give_up(task, errno);
	}
	if (spawner == 0) {
		close(task->records);
		fd_close(&task->value_file);
		become_spawner(start);
	}
	mailbox->spawner = spawner;
}

static int
prepare(weft_task *task, void *arg, spawner_entry *become_spawner)
{
	const struct packed *packed = task->packed;
	int result = packed->fn(task, arg);

	if (result != 0 || getpid() != task->worker)
		return result;
	if ((result = stdio_flush()) != 0)
		task_give_up(task, result);
	leave_spawner(task, packed_descriptors(packed) + packed->descriptor_count - OWN_COUNT,
	    become_spawner);
	return 0;
}

static int
prepare_from_caller(weft_task *task, void *arg)
{
	return prepare(task, arg, spawner_main);
}

int
prepare_from_spawner(weft_task *task, void *arg)
{
	return prepare(task, arg, spawner_take_over);
}

/* ---- In the caller ---- */

static int
add_task(weft_run *run, weft_spec spec, const int *own)
{
	weft_descriptor descriptors[WEFT_MAX_DESCRIPTORS];
	int number = MAX(own[OWN_REQUESTS], own[OWN_CALLER]);

	for (size_t i = 0; i < spec.descriptor_count; i++) {
		descriptors[i] = spec.descriptors[i];
		number = MAX(number, descriptors[i].as + 1);
	}
	for (int i = 0; i < OWN_COUNT; i++)
		descriptors[spec.descriptor_count++] = (weft_descriptor){ own[i], number + i };
	spec.descriptors = descriptors;
	return weft_add_spec(run, &spec);
}

static weft_scope *
open_scope(weft_spawner *from, const weft_spec *spec, const int *own)
{
	weft_run *run = weft_new();
	weft_scope *scope = NULL;

	if (run == NULL)
		return NULL;
	if (from == NULL)
		run->settings.prepare = prepare_from_caller;
	else
		run->settings.prepare =
		    from->lineage != NULL ? from->lineage->own.prepare : prepare_from_spawner;
	weft_limit(run, 1);
	if ((from == NULL || weft_spawn_from(run, from) == 0) && add_task(run, *spec, own) == 0)
		scope = weft_open(run);
	weft_free(run);
	if (scope == NULL || scope->unsent_count == 0)
		return scope;
	/* It would later be sent with descriptors that are about to be closed. */
	weft_close(scope);
	return fail_null(ENOMEM);
}

weft_scope *
weft_prepare_open(weft_spawner *from, const weft_spec *spec)
{
	weft_scope *scope = NULL;
	int ends[2], caller;

	if (spec == NULL || spec->fn == NULL ||
	    spec->descriptor_count > WEFT_MAX_DESCRIPTORS - OWN_COUNT ||
	    (spec->descriptor_count > 0 && spec->descriptors == NULL))
		return fail_null(EINVAL);
	if (fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
		return NULL;
	if ((caller = process_own_pidfd()) != -1)
		scope = open_scope(
		    from, spec, (int[]){ [OWN_REQUESTS] = ends[1], [OWN_CALLER] = caller });
	fd_close(&caller);
	fd_close(&ends[1]);
	if (scope == NULL) {
		fd_close(&ends[0]);
		return NULL;
	}
	scope->prepared = ends[0];
	weft_drain(scope);
	return scope;
}

weft_spawner *
weft_prepared(weft_scope *scope)
{
	struct lineage *lineage;
	weft_spawner *spawner;

	if (scope == NULL || scope->prepared == -1 || scope->owner != getpid())
		return fail_null(EINVAL);
	if (scope->counters.ended[WEFT_COMPLETED] == 0)
		return fail_null(scope->consumed == 0 ? EAGAIN : ECANCELED);
	lineage = spawner_lineage(scope->spawner);
	if (lineage != NULL && (lineage = lineage_new(lineage, &lineage->own)) == NULL)
		return NULL;
	spawner = spawner_adopt_successor(scope->prepared, lineage);
	scope->prepared = -1;
	return spawner;
}

struct preparing {
	weft_scope *scope;
	weft_outcome *outcome;
	weft_spawner *spawner;
};

static void
await_spawner(void *context)
{
	struct preparing *preparing = context;
	int cancellable;

	if (weft_next(preparing->scope, &preparing->outcome, -1) != 1)
		return;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	preparing->spawner = weft_prepared(preparing->scope);
	pthread_setcancelstate(cancellable, NULL);
}

static void
end_preparing(void *context)
{
	weft_close(((struct preparing *)context)->scope);
}

weft_spawner *
weft_spawner_prepare(weft_spawner *from, const weft_spec *spec, weft_outcome **outcome)
{
	struct preparing preparing = { .scope = weft_prepare_open(from, spec) };

	if (preparing.scope != NULL)
		try_finally(await_spawner, end_preparing, &preparing);
	if (outcome != NULL)
		*outcome = preparing.outcome;
	else
		weft_outcome_free(preparing.outcome);
	return preparing.spawner;
}
