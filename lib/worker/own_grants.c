#include "worker/own_grants.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

#include "base/error.h"
#include "sandbox/ruleset.h"
#include "worker/explain.h"

static int
add_all(const struct worker *worker, int ruleset, const char *packed, char *why, size_t size)
{
	int abi = worker->parent->image->settings.sandbox.landlock_abi;
	struct broker_message message;
	struct grant_request request;

	message.type = TELL_GRANT;
	message.task = worker->launch->task;
	while (grants_unpack(&packed, &request)) {
		int fd = path_walk(AT_FDCWD, request.path, false);

		if (ruleset_add(ruleset, fd, &request, abi, &message.grant) == -1)
			return explain_grant(request.path, why, size);
		if (broker_message_send(worker->fds[KEEPER_BROKER], &message, -1) == -1)
			return -1;
	}
	return 0;
}

int
own_grants_apply(const struct worker *worker, const char *grants, char *why, size_t size)
{
	const struct image *image = worker->parent->image;
	int ruleset, result;

	if (!image->settings.sandbox.is_on) {
		snprintf(why, size, "it has grants, but its run is not confined");
		return fail(EINVAL);
	}
	if ((ruleset = ruleset_rebuild(&image->grants, image->settings.sandbox.landlock_abi)) == -1)
		return -1;
	if ((result = add_all(worker, ruleset, grants, why, size)) == 0)
		result = dup3(ruleset, worker->fds[KEEPER_RULESET], O_CLOEXEC);
	fd_close(&ruleset);
	return result == -1 ? -1 : 0;
}
