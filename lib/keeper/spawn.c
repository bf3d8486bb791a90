#include "keeper/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/wipe.h"
#include "worker/command.h"

enum { READ_SIZE = 32 << 10 };

/* The scope sends a command's spec only as far as its input, which goes to stdin. */
static bool
is_whole(const struct buffer *buffer)
{
	return buffer_size(buffer) >= sizeof(struct packed) &&
	    buffer_size(buffer) >= ((const struct packed *)buffer_data(buffer))->input_offset;
}

static int
read_spec(struct buffer *buffer, int specs)
{
	while (!is_whole(buffer)) {
		void *room = buffer_reserve(buffer, READ_SIZE);
		ssize_t size = room != NULL ? TEMP_FAILURE_RETRY(read(specs, room, READ_SIZE)) : -1;

		if (size <= 0)
			return size == 0 ? fail(EPIPE) : -1;
		buffer_commit(buffer, (size_t)size);
	}
	return 0;
}

/*
 * vfork suspends the keeper until the exec, so a worker that someone stopped before then would
 * leave it deaf.  For that long, any order and the scope's death send the worker a SIGCONT.
 */
static pid_t
spawn(const struct parent *parent, const struct launch *launch, const struct command_line *command)
{
	int control = parent->fds[KEEPER_CONTROL];
	char **own_environment = environ;
	pid_t worker;

	if (fcntl(control, F_SETOWN, -parent->pid) == -1 ||
	    process_signal_on_io(control, SIGCONT) == -1)
		return -1;
	/* The worker inherits the name until its exec, and "pkill -USR1 weft" must not pick it. */
	prctl(PR_SET_NAME, "starting-task");
	if ((worker = vfork()) == 0)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): it is written for this */
		command_main(parent, launch, command);
	prctl(PR_SET_NAME, KEEPER_NAME);
	environ = own_environment;
	fcntl(control, F_SETFL, 0);
	return worker;
}

pid_t
spawn_command(struct parent *parent, const struct launch *launch)
{
	struct command_line command;
	pid_t worker;

	if (read_spec(&parent->commands, parent->fds[KEEPER_SPECS]) == -1 ||
	    command_unpack(parent, &command) == -1)
		return -1;
	placement_give_way(&parent->image->placement);
	worker = spawn(parent, launch, &command);
	explicit_bzero(buffer_data(&parent->commands), buffer_size(&parent->commands));
	wipe_stack_and_registers();
	buffer_consume(&parent->commands, buffer_size(&parent->commands));
	return worker;
}
