#include "keeper/keeper.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "base/tree.h"
#include "base/wipe.h"
#include "keeper/spawn.h"
#include "keeper/task_procs.h"
#include "keeper/unstick.h"
#include "sandbox/confine.h"
#include "worker/function.h"

void
keeper_send(int control, const void *report, size_t size)
{
	if (message_send(control, report, size, NULL, 0) == -1)
		shutdown(control, SHUT_RDWR);
}

void
keeper_report(int control, const struct report *report)
{
	keeper_send(control, report, sizeof(*report));
}

/* Every fork copies the descriptor table up to the highest number in use. */
static void
renumber_low(int *fd)
{
	int copy = fd_copy(*fd);

	if (copy != -1 && copy < *fd) {
		close(*fd);
		*fd = copy;
	} else {
		fd_close(&copy);
	}
}

static int
drop_scope_descriptors(struct keeper *keeper)
{
	struct fd_list *keep = &keeper->image->inherited;

	for (int i = 0; i < KEEPER_FD_COUNT; i++)
		if (keeper->fds[i] != -1 && fd_list_add(keep, keeper->fds[i]) == -1)
			return -1;
	if (fd_close_except(keep) == -1)
		return -1;
	renumber_low(&keeper->fds[KEEPER_CONTROL]);
	renumber_low(&keeper->fds[KEEPER_WATCHDOG]);
	return 0;
}

static int
build_switch(int *ends)
{
	if (pipe2(ends, O_CLOEXEC) == -1 || pipe2(ends + 2, O_CLOEXEC) == -1)
		return -1;
	for (int i = 0; i < SWITCH_ENDS; i++)
		if (process_signal_on_io(ends[i], SIGKILL) == -1)
			return -1;
	return 0;
}

static int
open_mailbox(struct keeper *keeper)
{
	void *page = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE,
	    MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	keeper->mailbox = page;
	return page == MAP_FAILED ? -1 : 0;
}

static int
set_up(struct keeper *keeper)
{
	/* SIGCONT, because a stopped keeper would not see the scope go. */
	if (prctl(PR_SET_PDEATHSIG, SIGCONT) == -1 || prctl(PR_SET_CHILD_SUBREAPER, 1) == -1)
		return -1;
	prctl(PR_SET_NAME, "weft-keeper");
	wipe_stack_and_registers();
	placement_settle(&keeper->image->placement);
	/* A group of its own, so that one signal cannot take scope and keepers together. */
	if (setpgid(0, 0) == -1 || drop_scope_descriptors(keeper) == -1)
		return -1;
	if ((keeper->fds[KEEPER_SIGNALS] = process_signal_fd()) == -1 ||
	    (keeper->fds[KEEPER_TREE] = tree_open()) == -1)
		return -1;
	if (build_switch(&keeper->fds[KEEPER_SWITCH]) == -1 ||
	    confine_keeper(keeper->image, keeper->fds[KEEPER_CONTROL]) == -1 ||
	    open_mailbox(keeper) == -1)
		return -1;
	return rlimits_measure(&keeper->image->settings, &keeper->footprint);
}

static _Noreturn void
quit(struct keeper *keeper, struct task_procs *procs)
{
	standby_dismiss(&keeper->standby);
	/* Anything but 0 tells the scope that it has inherited processes. */
	_exit(procs->worker == 0 || task_procs_sweep(procs) ? 0 : 1);
}

static void
replace(int *fd, int replacement)
{
	fd_close(fd);
	*fd = replacement;
}

static void
replace_records(struct keeper *keeper, int fd)
{
	replace(&keeper->fds[KEEPER_RECORDS], fd);
	if (fstat(fd, &keeper->records_pipe) == -1)
		keeper->error = errno;
}

static void
unpack(struct keeper *keeper, const struct order *order, const struct passed_fds *passed,
    struct launch *launch)
{
	launch->type = order->type;
	launch->count = 0;
	for (size_t i = 0; i < passed->count; i++) {
		if (order->as[i] == AS_JOBS)
			replace(&keeper->fds[KEEPER_JOBS], passed->fds[i]);
		else if (order->as[i] == AS_RECORDS)
			replace_records(keeper, passed->fds[i]);
		else
			launch->moves[launch->count++] =
			    (weft_descriptor){ passed->fds[i], order->as[i] };
	}
	launch->has_new_pipes = launch->count < passed->count;
}

static pid_t
launch_worker(struct keeper *keeper, const struct launch *launch)
{
	pid_t worker = standby_launch(&keeper->standby, launch);

	if (worker != 0)
		return worker;
	if (launch->type == ORDER_COMMAND)
		return command_start(keeper, launch);
	if ((worker = fork()) == 0)
		function_main(keeper, launch);
	return worker;
}

static pid_t
start_worker(struct keeper *keeper, const struct order *order, const struct passed_fds *passed)
{
	struct launch launch;
	pid_t worker;

	unpack(keeper, order, passed, &launch);
	if (keeper->error != 0 || passed->count != order->count)
		worker = fail(keeper->error != 0 ? keeper->error : EMFILE);
	else
		worker = launch_worker(keeper, &launch);
	for (size_t i = 0; i < launch.count; i++) {
		if (worker != -1 && i + order->own_count < launch.count)
			keeper->standard[launch.moves[i].as] = launch.moves[i].fd;
		else
			fd_close(&launch.moves[i].fd);
	}
	return worker;
}

static void
start(struct keeper *keeper, struct task_procs *procs, const struct order *order,
    const struct passed_fds *passed)
{
	int control = keeper->fds[KEEPER_CONTROL];
	pid_t worker = start_worker(keeper, order, passed);

	if (worker == -1) {
		keeper_report(
		    control, &(struct report){ .type = REPORT_UNSTARTED, .status = errno });
		keeper_report(control, &(struct report){ .type = REPORT_DONE, .retiring = true });
		quit(keeper, procs);
	}
	task_procs_begin(procs, worker, order->type == ORDER_COMMAND);
	if (order->own_count > 0)
		keeper_report(control, &(struct report){ .type = REPORT_FORKED });
}

static void
obey(struct keeper *keeper, struct task_procs *procs)
{
	struct passed_fds passed;
	struct order order;

	if (message_receive(keeper->fds[KEEPER_CONTROL], &order, sizeof(order), &passed, 0) <= 0)
		quit(keeper, procs);
	if (order.type <= ORDER_COMMAND)
		start(keeper, procs, &order, &passed);
	else if (procs->worker != 0) /* otherwise the order has crossed REPORT_DONE */
		task_procs_obey(procs, order.type, atomic_load(&keeper->mailbox->size) > 0);
}

static void
report_done(struct keeper *keeper, const struct report *report)
{
	struct mailbox *mailbox = keeper->mailbox;
	size_t size = atomic_load(&mailbox->size);

	mailbox->report = *report;
	mailbox->report.send_error = mailbox->send_error;
	keeper_send(keeper->fds[KEEPER_CONTROL], &mailbox->report,
	    sizeof(*report) + MIN(size, sizeof(mailbox->records)));
	fd_close_all(keeper->standard, 3);
	/* The whole page, or one confined task could leave a message there for the next. */
	memset(mailbox, 0, (size_t)getpagesize());
}

static void
tend(struct keeper *keeper, struct task_procs *procs)
{
	const struct report *report = procs->worker != 0 ? task_procs_tend(procs) : NULL;

	if (report == NULL)
		return;
	if (report->type == REPORT_DONE)
		report_done(keeper, report);
	else
		keeper_report(keeper->fds[KEEPER_CONTROL], report);
	if (report->retiring)
		_exit(1);
	if (report->type == REPORT_DONE)
		standby_prepare(keeper);
}

static _Noreturn void
serve(struct keeper *keeper)
{
	struct task_procs procs = { .tree = keeper->fds[KEEPER_TREE],
		.signals = keeper->fds[KEEPER_SIGNALS],
		.has_grace = keeper->image->settings.grace > 0 };
	struct pollfd events[] = {
		{ .fd = keeper->fds[KEEPER_CONTROL], .events = POLLIN },
		{ .fd = keeper->fds[KEEPER_SIGNALS], .events = POLLIN },
		{ .fd = keeper->fds[KEEPER_LIFELINE] }, /* the scope may be stuck when the caller
		                                           dies */
		{ .fd = keeper->fds[KEEPER_WATCHDOG], .events = POLLIN },
	};
	struct stall stall = { 0 };

	for (;;) {
		int ready = poll(events, 4,
		    keeper->standby.pid != 0 ? STANDBY_PATIENCE_MS : task_procs_patience(&procs));

		if (ready == -1 && errno == EINTR)
			continue;
		if (ready == -1 || (events[1].revents != 0 && process_told_to_end(events[1].fd)))
			quit(keeper, &procs);
		/* Any order that is still waiting is void. */
		if ((events[0].revents | events[2].revents) & POLLHUP)
			quit(keeper, &procs);
		if (ready == 0)
			standby_dismiss(&keeper->standby);
		if (events[3].revents != 0 && unstick(&stall, events[3].fd, procs.tree))
			keeper_report(events[0].fd, &(struct report){ .type = REPORT_STALLING });
		if (events[0].revents != 0)
			obey(keeper, &procs);
		if (ready == 0 || events[1].revents != 0 || task_procs_is_due(&procs))
			tend(keeper, &procs);
	}
}

static void
exit_instead(void *unused)
{
	(void)unused;
	exit(0);
}

void
keeper_main(
    struct image *image, int control, int lifeline, int watchdog, gate *slot_gate, int error)
{
	struct keeper keeper = { .image = image,
		.gate = slot_gate,
		.pid = getpid(),
		.error = error,
		.standard = { -1, -1, -1 } };

	for (int i = 0; i < KEEPER_FD_COUNT; i++)
		keeper.fds[i] = -1;
	keeper.fds[KEEPER_CONTROL] = control;
	keeper.fds[KEEPER_LIFELINE] = lifeline;
	keeper.fds[KEEPER_WATCHDOG] = watchdog;
	keeper.fds[KEEPER_RULESET] = image->ruleset;
	if (set_up(&keeper) == -1 && error == 0)
		keeper.error = errno;

	/* Workers inherit this, so a task's pthread_exit stops short of the caller's handlers. */
	pthread_cleanup_push(exit_instead, NULL);
	serve(&keeper);
	pthread_cleanup_pop(0);
}
