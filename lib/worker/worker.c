/*
 * Runs in a new worker, which has no handler of the caller's.  A command's worker comes from vfork,
 * so nothing here may allocate or write to the keeper's memory.
 *
 * PR_SET_PDEATHSIG covers the worker alone, and only until it changes its credentials.  The dead
 * man's switch covers its whole group: the keeper holds both ends of a pipe, each set to send
 * SIGKILL to that group when the other closes, which the keeper's death does.  There are two such
 * pipes because one signal can miss a child that is being forked at that instant.  The worker aims
 * them itself, so that it cannot fork before they are armed.
 */
#include "worker/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "worker/directory.h"
#include "worker/own_grants.h"
#include "worker/rlimits.h"
#include "worker/terminal.h"

enum { UNSTARTED_STATUS = 127 };

/* The control socket is closed before the task's code runs, so a task cannot forge this. */
void
worker_explain(const struct worker *worker, int error, const char *why)
{
	struct {
		struct report report;
		char why[WHY_SIZE];
	} packet = { .report = { .type = REPORT_UNSTARTED, .status = error } };
	size_t length = strnlen(why, sizeof(packet.why));

	memcpy(packet.why, why, length);
	report_send(worker->fds[KEEPER_CONTROL], &packet.report, length);
	_exit(UNSTARTED_STATUS);
}

void
worker_give_up(const struct worker *worker)
{
	worker_explain(worker, errno, "");
}

int
worker_tie(const struct parent *parent)
{
	pid_t group = getpid();

	if (prctl(PR_SET_PDEATHSIG, SIGKILL) == -1)
		return -1;
	if (getppid() != parent->pid)
		_exit(UNSTARTED_STATUS);
	if (setpgid(group, 0) == -1) /* the sandbox holds the call up if it has no number */
		return -1;
	for (int i = 0; i < SWITCH_ENDS; i++)
		if (fcntl(parent->fds[KEEPER_SWITCH + i], F_SETOWN, -group) == -1)
			return -1;
	return 0;
}

int
worker_unblock_signals(void)
{
	const uint64_t none[2] = { 0 }; /* sigprocmask would cost two more page faults */

	return (int)syscall(SYS_rt_sigprocmask, SIG_SETMASK, none, NULL, NSIG / 8);
}

static int
place_descriptors(struct worker *worker, const struct launch *launch)
{
	weft_descriptor moves[PASSED_FDS_MAX]; /* after vfork, the keeper still needs its own */

	for (int i = WORKER_FD_COUNT; i < KEEPER_FD_COUNT; i++)
		if (worker->parent->fds[i] != -1)
			close(worker->parent->fds[i]);
	if (launch->count == 0)
		return 0;
	memcpy(moves, launch->moves, launch->count * sizeof(*moves));
	return fd_place(moves, launch->count, worker->fds, WORKER_FD_COUNT);
}

/* A stderr that the spec names goes before the run's route. */
static int
join_outputs(const struct image *image, const struct launch *launch)
{
	if (image->settings.routes[1] != WEFT_ROUTE_STDOUT)
		return 0;
	for (size_t i = 0; i < launch->count; i++)
		if (launch->moves[i].as == STDERR_FILENO)
			return 0;
	return dup2(STDOUT_FILENO, STDERR_FILENO);
}

void
worker_begin(struct worker *worker, const struct parent *parent, const struct launch *launch)
{
	*worker = (struct worker){ .parent = parent, .launch = launch, .direct = -1 };
	for (int i = 0; i < WORKER_FD_COUNT; i++)
		worker->fds[i] = parent->fds[i];
	if ((!launch->is_tied && worker_tie(parent) == -1) ||
	    (parent->fds[KEEPER_CGROUP] != -1 &&
	        cgroup_join(parent->fds[KEEPER_CGROUP], parent->cgroup) == -1) ||
	    placement_let_go(&parent->image->placement) == -1 ||
	    place_descriptors(worker, launch) == -1 || join_outputs(parent->image, launch) == -1)
		worker_give_up(worker);
}

static int
restore_open_files(const struct image *image)
{
	return image->open_files.rlim_max == 0 ? 0 : setrlimit(RLIMIT_NOFILE, &image->open_files);
}

static void
add_variables(const struct worker *worker)
{
	static char without_git_config[] = "GIT_CONFIG_NOSYSTEM=1";
	const struct parent *parent = worker->parent;

	if (parent->tmp_variable != NULL)
		directory_put_variable(parent->tmp_variable, worker->room);
	if (parent->image->settings.sandbox.hides_git_config &&
	    getenv("GIT_CONFIG_SYSTEM") == NULL && getenv("GIT_CONFIG_NOSYSTEM") == NULL)
		directory_put_variable(without_git_config, worker->room);
}

static void
enter_directories(struct worker *worker, const char *directory)
{
	if (worker->room == NULL && (worker->room = malloc(directory_room(environ))) == NULL)
		worker_give_up(worker);
	add_variables(worker);
	if (directory != NULL &&
	    directory_enter(directory, worker->parent->is_in_directory, worker->room) == -1)
		worker_explain(worker, errno,
		    errno == ENOENT     ? "its directory does not exist" :
		        errno == EACCES ? "it may not enter its directory" :
		                          "");
}

static __attribute__((noinline)) void
take_grants(const struct worker *worker, const char *grants)
{
	char why[WHY_SIZE] = "";

	if (own_grants_apply(worker, grants, why, sizeof(why)) == -1)
		worker_explain(worker, errno, why);
}

static void
ignore_signals(const struct settings *settings)
{
	for (int number = 1; number < NSIG; number++)
		if (isset(settings->ignored_signals, number))
			sigaction(number, &(struct sigaction){ .sa_handler = SIG_IGN }, NULL);
}

void
worker_enter(struct worker *worker, const struct packed_strings *strings)
{
	const struct image *image = worker->parent->image;

	if (strings->grants != NULL)
		take_grants(worker, strings->grants);
	if (worker->fds[KEEPER_BROKER] != -1)
		close(worker->fds[KEEPER_BROKER]);
	if (strings->directory != NULL || worker_adds_variables(worker->parent))
		enter_directories(worker, strings->directory);
	if (image->settings.ignores_signals)
		ignore_signals(&image->settings);
	if (terminal_take_foreground(&image->settings) == -1 || restore_open_files(image) == -1 ||
	    rlimits_impose(worker) == -1 ||
	    (image->settings.sandbox.is_on &&
	        confine_worker(&image->confine, worker->fds[KEEPER_RULESET]) == -1) ||
	    worker_unblock_signals() == -1)
		worker_give_up(worker);
}
