/* The two ends of a lookup, and a program's side of becoming a spawner.  exec.c has the caller's.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/finally.h"
#include "base/huge.h"
#include "caller/prepare.h"
#include "caller/spawner.h"
#include "caller/successor.h"
#include "proto/invitation.h"
#include "scope/spawner.h"
#include "worker/counters.h"
#include "worker/kept.h"
#include "worker/stdio.h"

static weft_finder *finder;

static int
look_up(weft_task *task, void *unused)
{
	weft_fn *found = finder(weft_input(task).data);

	(void)unused;
	if (found == NULL)
		return ENOENT;
	return weft_write(task, &found, sizeof(found)) == 0 ? 0 : errno;
}

/* Returns the caller's pidfd.  The descriptor may be anyone's, so it is left as it is if so. */
static int
accept_invitation(void)
{
	static const struct invitation expected = INVITATION;
	struct invitation given = { 0 };
	struct passed_fds passed;

	if (recv(INVITATION_FD, &given, sizeof(given), MSG_PEEK | MSG_DONTWAIT) == -1 ||
	    memcmp(given.greeting, expected.greeting, sizeof(given.greeting)) != 0)
		return fail(ENOTCONN);
	if (memcmp(&given, &expected, sizeof(given)) != 0)
		return fail(EPROTO);
	if (message_receive(INVITATION_FD, &given, sizeof(given), &passed, 0) == -1)
		return -1;
	return passed.count == 1 ? fd_lift(passed.fds[0]) : fail(EMFILE);
}

int
weft_serve(weft_finder *find)
{
	const struct own_functions own = { kept_main, prepare_from_spawner, look_up };
	struct spawner_start start = { .requests = INVITATION_FD };
	pid_t spawner = -1;

	if (find == NULL)
		return fail(EINVAL);
	if ((start.caller = accept_invitation()) == -1)
		return -1;
	finder = find;
	counters_expect_in_modules();
	stdio_flush();
	huge_collapse(start.requests);
	if (message_send(start.requests, &own, sizeof(own), NULL, 0) != -1 &&
	    (spawner = successor_fork(&start.parent)) == 0)
		spawner_main(start);
	if (spawner != -1)
		_exit(EXIT_SUCCESS);
	fd_close(&start.caller);
	fd_close(&start.requests);
	return -1;
}

static int
error_of(const weft_outcome *outcome)
{
	if (outcome->kind == WEFT_COMPLETED)
		return outcome->value.size == sizeof(weft_fn *) ? 0 : EPROTO;
	if (outcome->kind == WEFT_FAILED || outcome->cause == WEFT_CAUSE_SYSTEM)
		return outcome->code;
	if (outcome->cause == WEFT_CAUSE_SCOPE_LOST)
		return EPIPE;
	return outcome->cause == WEFT_CAUSE_CANCELLED ? EINTR : ECANCELED;
}

struct lookup {
	weft_run *run;
	weft_outcome *outcome;
};

static void
await_lookup(void *context)
{
	struct lookup *lookup = context;

	lookup->outcome = weft_race(lookup->run);
}

static void
end_lookup(void *context)
{
	weft_free(((struct lookup *)context)->run);
}

/* It is an ordinary task, so that whatever the program's finder does, the spawner is unharmed. */
static weft_outcome *
run_lookup(weft_spawner *spawner, const char *name)
{
	const weft_spec spec = {
		.fn = lineage_stand_in(spawner->lineage, spawner->lineage->own.lookup),
		.input = { name, strlen(name) },
	};
	struct lookup lookup = { 0 };

	if (spec.fn == NULL || (lookup.run = weft_new()) == NULL)
		return NULL;
	weft_spawn_from(lookup.run, spawner);
	weft_route_output(lookup.run, WEFT_ROUTE_DISCARD, WEFT_ROUTE_DISCARD);
	weft_add_spec(lookup.run, &spec);
	try_finally(await_lookup, end_lookup, &lookup);
	return lookup.outcome;
}

weft_fn *
weft_lookup(weft_spawner *spawner, const char *name)
{
	weft_outcome *outcome;
	weft_fn *address = NULL;
	int error = EINVAL;

	if (spawner_lineage(spawner) != NULL && name != NULL) {
		if ((outcome = run_lookup(spawner, name)) == NULL)
			return NULL;
		if ((error = error_of(outcome)) == 0)
			memcpy(&address, outcome->value.data, sizeof(address));
		weft_outcome_free(outcome);
	}
	if (error == 0)
		return lineage_stand_in(spawner->lineage, address);
	errno = error;
	return NULL;
}
