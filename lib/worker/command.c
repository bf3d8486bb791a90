#include "worker/command.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "worker/directory.h"
#include "worker/explain.h"
#include "worker/worker.h"

/* After vfork nothing can be allocated, so all that the worker needs goes behind the spec. */
int
command_unpack(struct parent *parent, struct command_line *command)
{
	struct buffer *buffer = &parent->commands;
	const struct packed *packed = (const struct packed *)buffer_data(buffer);
	size_t count = packed_pointer_count(packed), size = count * sizeof(char *);
	char **pointers;

	if ((packed->flags & PACKED_DIRECTORY) || worker_adds_variables(parent))
		size += directory_room(environ) + packed->variable_count * sizeof(char *);
	if ((pointers = buffer_reserve(buffer, size)) == NULL)
		return -1;
	buffer_commit(buffer, size);
	command->strings = packed_unpack((const struct packed *)buffer_data(buffer), pointers);
	command->room = pointers + count;
	return 0;
}

static _Noreturn __attribute__((noinline)) void
explain(const struct worker *worker, const char *program, int error)
{
	char why[WHY_SIZE];

	explain_exec(program, error, why, sizeof(why));
	worker_explain(worker, error, why);
}

__attribute__((noinline)) void
command_main(
    const struct parent *parent, const struct launch *launch, const struct command_line *command)
{
	const struct packed_strings *strings = &command->strings;
	static char *const no_variables[] = { NULL };
	struct worker worker;

	fcntl(parent->fds[KEEPER_CONTROL], F_SETOWN, getpid());
	worker_begin(&worker, parent, launch);
	worker.room = command->room;
	/* execvp searches the PATH that it finds here. */
	if (strings->environment != NULL)
		environ = strings->environment;
	else if (parent->image->settings.sandbox.is_on)
		environ = (char **)no_variables;
	worker_enter(&worker, strings);
	execvp(strings->argv[0], strings->argv);
	explain(&worker, strings->argv[0], errno);
}
