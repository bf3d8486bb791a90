/* The command is not weft's child, so its number counts only while it is found beneath weft. */
#include "once/group.h"

#include <signal.h>

#include "base/fd.h"
#include "base/tree.h"

enum { STAT_IGNORED_SIGNALS = 33 };

struct members {
	pid_t command;
	bool has_any, has_command, has_stopped;
	bool command_is_stopped, command_ignores_stop;
};

static void
note_process(void *context, const struct process *process)
{
	struct members *members = context;
	uint64_t stat[STAT_IGNORED_SIGNALS + 1];

	if ((pid_t)process->stat[STAT_GROUP] == members->command) {
		members->has_any = true;
		members->has_stopped |= process->state == 'T';
	}
	if (process->pid != members->command)
		return;
	members->has_command = true;
	members->command_is_stopped = process->state == 'T';
	members->command_ignores_stop =
	    procfs_fields(process->directory, "stat", stat, STAT_IGNORED_SIGNALS) == 0 &&
	    (stat[STAT_IGNORED_SIGNALS] >> (SIGTSTP - 1) & 1);
}

static struct members
find_members(pid_t command)
{
	struct members members = { .command = command };
	int tree = command > 0 ? tree_open() : -1;

	if (tree != -1)
		tree_walk(
		    tree, &(struct visitor){ .on_process = note_process, .context = &members });
	fd_close(&tree);
	return members;
}

void
group_signal(pid_t command, int signal, bool to_all)
{
	struct members members = find_members(command);

	if (to_all && members.has_any)
		kill(-command, signal);
	else if (members.has_command)
		kill(command, signal);
}

/* A shell without job control ignores Ctrl-Z, and would wait for ever for its stopped child. */
bool
group_is_stopped(pid_t command)
{
	struct members members = find_members(command);

	return members.command_is_stopped || (members.command_ignores_stop && members.has_stopped);
}
