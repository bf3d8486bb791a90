/* Spawners that begin with an exec, and so hold nothing of the caller.  serve.c has their side. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "caller/loader.h"
#include "caller/outcome.h"
#include "caller/preload.h"
#include "caller/program.h"
#include "caller/spawner.h"
#include "proto/invitation.h"

/* Whatever would need a scope is refused, and not ignored. */
static bool
is_plain_command(const weft_spec *spec)
{
	static const weft_spec blank;

	return spec != NULL && spec->argv != NULL && spec->argv[0] != NULL &&
	    spec->timeout_ms >= 0 && spec->fn == NULL && spec->arg == NULL &&
	    spec->input.size == 0 &&
	    memcmp(&spec->descriptor_count, &blank.descriptor_count,
	        sizeof(blank) - offsetof(weft_spec, descriptor_count)) == 0;
}

static int
invite(int channel)
{
	static const struct invitation invitation = INVITATION;
	struct passed_fds passed = { .count = 1, .fds = { process_own_pidfd() } };
	bool is_sent = passed.fds[0] != -1 &&
	    message_send(channel, &invitation, sizeof(invitation), &passed, 0) != -1;

	passed_fds_close(&passed);
	return is_sent ? 0 : -1;
}

static void
set_verdict(weft_outcome *outcome, struct verdict verdict)
{
	outcome->kind = verdict.kind;
	outcome->cause = verdict.cause;
	outcome->code = verdict.code;
}

/* Returns the lineage of a program that has answered the invitation.  ECANCELED if it has not. */
static struct lineage *
take_answer(int channel)
{
	struct own_functions own;
	ssize_t size = TEMP_FAILURE_RETRY(recv(channel, &own, sizeof(own), MSG_DONTWAIT));

	if (size == sizeof(own))
		return lineage_new(NULL, &own);
	return size != -1 || errno == EAGAIN || errno == ECONNRESET ? fail_null(ECANCELED) : NULL;
}

/* It takes over channel.  Where the program's status was lost, a spawner is proof of success. */
static weft_spawner *
adopt(int channel, weft_outcome *outcome)
{
	bool is_status_lost = outcome->cause == WEFT_CAUSE_SYSTEM && outcome->code == ECHILD;
	struct lineage *lineage = outcome->kind == WEFT_COMPLETED || is_status_lost ?
	    take_answer(channel) :
	    fail_null(ECANCELED);
	weft_spawner *spawner;

	if (lineage == NULL) {
		if (outcome->kind == WEFT_COMPLETED && errno == ECANCELED)
			set_verdict(
			    outcome, (struct verdict){ WEFT_CRASHED, WEFT_CAUSE_EXITED, 0 });
		fd_close(&channel);
		return NULL;
	}
	if ((spawner = spawner_adopt_successor(channel, lineage)) == NULL)
		return is_status_lost && errno == EPIPE ? fail_null(ECANCELED) : NULL;
	set_verdict(outcome, (struct verdict){ WEFT_COMPLETED, WEFT_CAUSE_RETURNED, 0 });
	return spawner;
}

static weft_spawner *
start(const weft_spec *spec, weft_outcome **outcome)
{
	int ends[2];

	if (fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
		return NULL;
	if (invite(ends[0]) == -1 || (*outcome = malloc(sizeof(**outcome))) == NULL) {
		fd_close_all(ends, 2);
		return NULL;
	}
	program_run(spec, ends[1], *outcome);
	fd_close(&ends[1]);
	return adopt(ends[0], *outcome);
}

weft_spawner *
weft_spawner_exec(const weft_spec *spec, weft_outcome **outcome)
{
	weft_outcome *ending = NULL;
	weft_spawner *spawner;
	int cancellable;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	spawner = is_plain_command(spec) ? start(spec, &ending) : fail_null(EINVAL);
	pthread_setcancelstate(cancellable, NULL);
	if (outcome != NULL)
		*outcome = ending;
	else
		weft_outcome_free(ending);
	return spawner;
}

weft_spawner *
weft_spawner_load(const char *module, weft_outcome **outcome)
{
	weft_spawner *spawner = NULL;
	struct preload preload;
	char loader[PATH_MAX];
	int cancellable;

	if (outcome != NULL)
		*outcome = NULL;
	if (module == NULL || *module == '\0')
		return fail_null(EINVAL);
	if (loader_find(loader) == -1)
		return NULL;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	if (preload_for(&preload, module) == 0) {
		const char *const argv[] = { loader, module, preload.original, NULL };

		spawner = weft_spawner_exec(
		    &(weft_spec){ .argv = argv, .environment = preload.environment }, outcome);
	}
	preload_free(&preload);
	pthread_setcancelstate(cancellable, NULL);
	return spawner;
}
