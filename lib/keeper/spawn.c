#include "keeper/spawn.h"

#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/wipe.h"
#include "proto/job.h"
#include "worker/directory.h"
#include "worker/explain.h"
#include "worker/worker.h"

enum { READ_SIZE = 32 << 10 };

struct command {
	struct job_strings strings;
	void *room;
};

/* The scope sends a command's job only as far as its input, which goes to stdin. */
static bool
is_whole(const struct buffer *buffer)
{
	return buffer_size(buffer) >= sizeof(struct job) &&
	    buffer_size(buffer) >= ((const struct job *)buffer_data(buffer))->input_offset;
}

static int
read_job(struct buffer *buffer, int jobs)
{
	while (!is_whole(buffer)) {
		void *room = buffer_reserve(buffer, READ_SIZE);
		ssize_t size = room != NULL ? TEMP_FAILURE_RETRY(read(jobs, room, READ_SIZE)) : -1;

		if (size <= 0)
			return size == 0 ? fail(EPIPE) : -1;
		buffer_commit(buffer, (size_t)size);
	}
	return 0;
}

/* After vfork nothing can be allocated, so all that the worker needs goes behind the job. */
static int
unpack(struct buffer *buffer, struct command *command)
{
	const struct job *job = (const struct job *)buffer_data(buffer);
	size_t count = job_pointer_count(job), size = count * sizeof(char *);
	char **pointers;

	if (job->flags & JOB_DIRECTORY)
		size += directory_room(environ) + job->variable_count * sizeof(char *);
	if ((pointers = buffer_reserve(buffer, size)) == NULL)
		return -1;
	buffer_commit(buffer, size);
	command->strings = job_unpack((const struct job *)buffer_data(buffer), pointers);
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

static _Noreturn __attribute__((noinline)) void
execute(const struct keeper *keeper, const struct launch *launch, const struct command *command)
{
	const struct job_strings *strings = &command->strings;
	struct worker worker;

	fcntl(keeper->fds[KEEPER_CONTROL], F_SETOWN, getpid());
	worker_begin(&worker, keeper, launch);
	worker.room = command->room;
	/* execvp searches the PATH that it finds here. */
	if (strings->environment != NULL)
		environ = strings->environment;
	worker_enter(&worker, strings->directory);
	execvp(strings->argv[0], strings->argv);
	explain(&worker, strings->argv[0], errno);
}

/*
 * vfork suspends the keeper until the exec, so a worker that someone stopped before then would
 * leave it deaf.  For that long, any order and the scope's death send the worker a SIGCONT.
 */
static pid_t
spawn(const struct keeper *keeper, const struct launch *launch, const struct command *command)
{
	int control = keeper->fds[KEEPER_CONTROL];
	char **own_environment = environ;
	pid_t worker;

	if (fcntl(control, F_SETOWN, -keeper->pid) == -1 ||
	    process_signal_on_io(control, SIGCONT) == -1)
		return -1;
	if ((worker = vfork()) == 0)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Vfork): it is written for this */
		execute(keeper, launch, command);
	environ = own_environment;
	fcntl(control, F_SETFL, 0);
	return worker;
}

pid_t
command_start(struct keeper *keeper, const struct launch *launch)
{
	struct command command;
	pid_t worker;

	if (read_job(&keeper->commands, keeper->fds[KEEPER_JOBS]) == -1 ||
	    unpack(&keeper->commands, &command) == -1)
		return -1;
	placement_give_way(&keeper->image->placement);
	worker = spawn(keeper, launch, &command);
	explicit_bzero(buffer_data(&keeper->commands), buffer_size(&keeper->commands));
	wipe_stack_and_registers();
	buffer_consume(&keeper->commands, buffer_size(&keeper->commands));
	return worker;
}
