#include "worker/own_grants.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "sandbox/ruleset.h"

static int
explain(const char *path, char *why, size_t size)
{
	int error = errno;
	const char *trouble = error == ENOENT ? "does not exist" :
	    error == ELOOP                    ? "goes through a symbolic link" :
	                                        "cannot be opened";

	snprintf(why, size, "its allowed path %.300s %s", path, trouble);
	for (; *why != '\0'; why++)
		if (*why < ' ' || *why > '~')
			*why = '?';
	return fail(error);
}

static int
add_all(const struct worker *worker, int ruleset, const char *grants, char *why, size_t size)
{
	int abi = worker->parent->image->settings.sandbox.landlock_abi;
	struct broker_message message;

	message.type = TELL_GRANT;
	message.task = worker->launch->task;
	for (; *grants != '\0'; grants += strlen(grants) + 1) {
		if (ruleset_add(ruleset, grants, abi, &message.grant) == -1)
			return explain(grants + 1, why, size);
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
