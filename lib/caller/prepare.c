/*
 * A spawner is prepared by an ordinary task, in a run of its own, so that a crash or a hang ends in
 * an ordinary outcome.  When the function has returned 0, its worker forks a child that becomes the
 * spawner, and that the keeper and the scope alone of all processes let live.  Like any spawner it
 * ends with the caller, or when its socket is closed, which covers every way that this can fail.
 */
#include <poll.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/procfs.h"
#include "base/sequence.h"
#include "caller/child.h"
#include "caller/handle_fields.h"
#include "caller/spawner.h"
#include "proto/hello.h"
#include "scope/spawner.h"
#include "worker/stdio.h"
#include "worker/task.h"

/* These come after the spec's own descriptors. */
enum { OWN_REQUESTS, OWN_CALLER, OWN_COUNT };
enum { THREAD_PATIENCE_MS = 200 };

/* ---- In the worker ---- */

typedef void spawner_entry(struct spawner_fds fds);

/* A thread that has been joined takes a moment more to go. */
static void
require_one_thread(weft_task *task)
{
	uint64_t threads;

	for (int waited = 0; procfs_number("/proc/self/stat", STAT_THREADS, &threads) == 0;
	     waited++) {
		if (threads == 1)
			return;
		if (waited == THREAD_PATIENCE_MS) {
			task->parent->mailbox->left_threads = true;
			task_give_up(task, 0);
		}
		poll(NULL, 0, 1);
	}
	task_give_up(task, errno);
}

/*
 * The worker must not end while the spawner is tied to it.  The spawner closes ready after that.
 * Any of the library's descriptors that it kept would stay taken in all later generations.
 */
static void
leave_spawner(weft_task *task, const weft_descriptor *own, spawner_entry *become_spawner)
{
	struct mailbox *mailbox = task->parent->mailbox;
	struct random_table random_table = sequence_locate();
	int ready[2];
	sigset_t all;
	pid_t spawner;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	if (fd_socket_pair(SOCK_STREAM, ready) == -1 || (spawner = fork()) == -1)
		task_give_up(task, errno);
	if (spawner == 0) {
		munmap(mailbox, sizeof(*mailbox));
		close(task->records);
		fd_close(&task->value_file);
		close(ready[0]);
		sequence_inherit(random_table);
		become_spawner(
		    (struct spawner_fds){ own[OWN_REQUESTS].as, own[OWN_CALLER].as, ready[1] });
	}
	close(ready[1]);
	if (TEMP_FAILURE_RETRY(read(ready[0], ready, 1)) == -1)
		task_give_up(task, errno);
	mailbox->spawner = spawner;
}

static int
prepare(weft_task *task, void *arg, spawner_entry *become_spawner)
{
	const struct packed *packed = task->packed;
	int result = packed->fn(task, arg);

	if (result != 0 || getpid() != task->worker)
		return result;
	require_one_thread(task);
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

static int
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
	run->settings.prepare = from != NULL ? prepare_from_spawner : prepare_from_caller;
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
	if ((from != NULL && code_map_check(&from->code, (any_function *)spec->fn) == -1) ||
	    fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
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
	struct passed_fds hello;
	weft_spawner *spawner;

	if (scope == NULL || scope->prepared == -1 || scope->owner != getpid())
		return fail_null(EINVAL);
	if (scope->counters.ended[WEFT_COMPLETED] == 0)
		return fail_null(scope->consumed == 0 ? EAGAIN : ECANCELED);
	if (child_await_hello(scope->prepared, -1, &hello, 1) == -1)
		return NULL;
	spawner = spawner_adopt(scope->prepared, hello.fds[HELLO_PIDFD]);
	scope->prepared = -1;
	return spawner;
}

weft_spawner *
weft_spawner_prepare(weft_spawner *from, const weft_spec *spec, weft_outcome **outcome)
{
	weft_scope *scope = weft_prepare_open(from, spec);
	weft_spawner *spawner = NULL;
	weft_outcome *taken = NULL;

	if (scope != NULL && weft_next(scope, &taken, -1) == 1)
		spawner = weft_prepared(scope);
	weft_close(scope);
	if (outcome != NULL)
		*outcome = taken;
	else
		weft_outcome_free(taken);
	return spawner;
}
