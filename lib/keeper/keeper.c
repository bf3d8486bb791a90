/*
 * A keeper forks one slot's workers, one at a time, as the scope orders.  It is their subreaper, so
 * whatever a task leaves behind becomes its child, and "no children" means that the task is gone.
 * Only then may it send REPORT_DONE, which it does exactly once for each order to start.
 *
 * Every worker is a copy of this process.  So it must keep no task's bytes, on its stack either,
 * and each page or descriptor that it gains makes every later fork dearer.
 */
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
#include "keeper/broker_hold.h"
#include "keeper/meter.h"
#include "keeper/pipe_lock.h"
#include "keeper/spawn.h"
#include "keeper/standby.h"
#include "keeper/task_procs.h"
#include "keeper/timeout_trace.h"
#include "sandbox/replaced.h"
#include "sandbox/ruleset.h"
#include "worker/crash.h"
#include "worker/function.h"

struct keeper {
	struct parent parent;
	int error;       /* what kept it from setting up; it then refuses every task */
	const char *why; /* says more of that, or is NULL */
	int standard[3]; /* its task's pipes, kept so that their closing does not wake the scope */
	struct task_procs procs;
	struct meter meter;
	bool has_short_slice;
	struct standby standby;
	struct stall stall;
	struct private_tmp tmp;
	struct mounts mounts;
	uint64_t fingerprint; /* see sandbox/replaced.h */
	bool has_had_task;
};

static void
tell(const struct keeper *keeper, const struct report *report)
{
	report_send(keeper->parent.fds[KEEPER_CONTROL], report, 0);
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
drop_scope_descriptors(struct parent *parent)
{
	struct fd_list *keep = &parent->image->inherited;

	for (int i = 0; i < KEEPER_FD_COUNT; i++)
		if (parent->fds[i] != -1 && fd_list_add(keep, parent->fds[i]) == -1)
			return -1;
	if (fd_close_except(keep) == -1)
		return -1;
	renumber_low(&parent->fds[KEEPER_CONTROL]);
	renumber_low(&parent->fds[KEEPER_WATCHDOG]);
	return 0;
}

static int
build_switch(int *ends)
{
	if (pipe2(ends, O_CLOEXEC) == -1 || pipe2(ends + 2, O_CLOEXEC) == -1)
		return -1;
	/* They carry nothing, yet their size counts against the user: see scope/pipes.h. */
	fcntl(ends[0], F_SETPIPE_SZ, 1);
	fcntl(ends[2], F_SETPIPE_SZ, 1);
	for (int i = 0; i < SWITCH_ENDS; i++)
		if (process_signal_on_io(ends[i], SIGKILL) == -1)
			return -1;
	return 0;
}

/* Like the caller's other descriptors, it leaves a placeholder. */
static int
withhold_cancel_signal(struct image *image)
{
	int fd = image->signal_fd, placeholder, result;

	image->signal_fd = -1;
	if (fd == -1 || fd_list_has(&image->kept, fd))
		return 0;
	if ((placeholder = open("/dev/null", O_PATH | O_CLOEXEC)) == -1)
		return -1;
	result = dup3(placeholder, fd, O_CLOEXEC);
	fd_close(&placeholder);
	return result == -1 ? -1 : 0;
}

/* Whether the broker will have to read what a task asks of it, even one with no grants of its own.
 */
static bool
has_requests(const struct image *image)
{
	GRANTS_FOREACH(grant, &image->grants)
		if ((grant->access & WEFT_WRITE) && !S_ISCHR(grant->type))
			return true;
	return image->settings.sandbox.explains;
}

static int
renew_ruleset(struct parent *parent)
{
	const struct image *image = parent->image;

	fd_close(&parent->fds[KEEPER_RULESET]);
	return parent->fds[KEEPER_RULESET] =
	           ruleset_rebuild(&image->grants, image->settings.sandbox.landlock_abi);
}

static int
confine(struct parent *parent)
{
	static const struct broker_message message = { .type = TELL_LISTENER };
	struct image *image = parent->image;
	int listener, result = 0;

	if (image->may_shorten_slice)
		process_shorten_slice();
	image->confine.own_mappings[0] = parent->gate;
	image->confine.own_mappings[1] = parent->broker_state;
	if ((image->is_ruleset_stale && renew_ruleset(parent) == -1) ||
	    madvise(parent->broker_state, sizeof(*parent->broker_state), MADV_DONTFORK) == -1 ||
	    withhold_cancel_signal(image) == -1 ||
	    confine_keeper(&image->confine, &image->settings, &listener) == -1)
		return -1;
	if (listener != -1)
		result = broker_message_send(parent->fds[KEEPER_BROKER], &message, listener);
	fd_close(&listener);
	/* Not sooner, since the filter may hold this up for the broker. */
	if (result == 0 &&
	    ((image->confine.is_brokered && has_requests(image)) || !headcount_is_possible()))
		confine_make_dumpable(&image->confine);
	return result;
}

static int
set_up(struct keeper *keeper, const struct keeper_start *start)
{
	struct parent *parent = &keeper->parent;
	struct image *image = parent->image;
	int *fds = parent->fds;

	/* SIGCONT, because a stopped keeper would not see the scope go. */
	if (prctl(PR_SET_PDEATHSIG, SIGCONT) == -1 || prctl(PR_SET_CHILD_SUBREAPER, 1) == -1)
		return -1;
	prctl(PR_SET_NAME, KEEPER_NAME);
	wipe_stack_and_registers();
	/* A group of its own, so that one signal cannot take scope and keepers together. */
	if (setpgid(0, 0) == -1 || drop_scope_descriptors(parent) == -1)
		return -1;
	if ((fds[KEEPER_SIGNALS] = process_signal_fd()) == -1 ||
	    (fds[KEEPER_TREE] = tree_open()) == -1 || build_switch(&fds[KEEPER_SWITCH]) == -1)
		return -1;
	if (start->error != 0)
		return -1;
	if (*start->tmp != '\0' && private_tmp_open(&keeper->tmp, parent, start->tmp) == -1) {
		keeper->why = "its temporary directory cannot be made; check TMPDIR";
		return -1;
	}
	if (fds[KEEPER_OUTSIDE] != -1 && mounts_make(&keeper->mounts, parent, start->job) == -1) {
		keeper->why = "its own /proc, /tmp and /dev/shm cannot be mounted";
		return -1;
	}
	if (image->settings.sandbox.is_on && confine(parent) == -1)
		return -1;
	/* After the sandbox, which covers every shared mapping. */
	if ((parent->mailbox = shared_map(sizeof(struct mailbox))) == NULL ||
	    crash_prepare(parent) == -1)
		return -1;
	return meter_init(parent);
}

/* The calls that remove a tree may be held up.  What is left here, the broker or scope removes. */
static _Noreturn void
leave(const struct keeper *keeper, int status)
{
	if (broker_is_stuck(keeper->parent.broker_state))
		broker_kill(&keeper->parent);
	else
		private_tmp_close(&keeper->tmp, &keeper->parent);
	_exit(status);
}

static _Noreturn void
quit(struct keeper *keeper)
{
	bool is_clean;

	standby_dismiss(&keeper->standby);
	is_clean = keeper->procs.worker == 0 || task_procs_sweep(&keeper->procs);
	cgroup_remove(keeper->parent.fds[KEEPER_CGROUP], keeper->parent.cgroup);
	/* Anything but 0 tells the scope that it has inherited processes. */
	leave(keeper, is_clean ? 0 : 1);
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
	replace(&keeper->parent.fds[KEEPER_RECORDS], fd);
	if (fstat(fd, &keeper->parent.records_pipe) == -1)
		keeper->error = errno;
}

static void
unpack(struct keeper *keeper, const struct order *order, const struct passed_fds *passed,
    struct launch *launch)
{
	launch->type = order->type;
	launch->task = broker_begin_task(keeper->parent.broker_state);
	launch->is_crowded = order->is_crowded;
	launch->is_tied = false;
	launch->count = 0;
	for (size_t i = 0; i < passed->count; i++) {
		if (order->as[i] == AS_JOBS)
			replace(&keeper->parent.fds[KEEPER_JOBS], passed->fds[i]);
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
	pid_t worker = standby_launch(&keeper->standby, &keeper->parent, launch);

	if (worker != 0)
		return worker;
	if (launch->type == ORDER_COMMAND)
		return spawn_command(&keeper->parent, launch);
	if ((worker = fork()) == 0)
		function_main(&keeper->parent, launch);
	return worker;
}

static int
prepare_to_watch(struct keeper *keeper, const struct order *order, const struct launch *launch)
{
	if (order->may_shorten_slice && !keeper->has_short_slice)
		process_shorten_slice();
	keeper->has_short_slice |= order->may_shorten_slice;
	if ((order->limits.of[LIMIT_MEMORY] != 0 || order->limits.of[LIMIT_CPU] != 0 ||
	        order->has_grants) &&
	    confine_make_dumpable(&keeper->parent.image->confine))
		standby_dismiss(&keeper->standby);
	if (private_tmp_begin(&keeper->tmp, &keeper->parent, order->run_has_had_grants) == -1)
		return -1;
	return meter_begin(
	    &keeper->meter, &keeper->parent, &order->limits, launch, &keeper->mounts);
}

/* EAGAIN asks for a new keeper.  Its first task goes ahead, however often files are replaced. */
static int
check_grants(struct keeper *keeper)
{
	const struct parent *parent = &keeper->parent;
	bool is_stale = keeper->has_had_task &&
	    keeper->fingerprint !=
	        replaced_fingerprint(&parent->image->grants, parent->fds[KEEPER_OUTSIDE]);

	keeper->has_had_task = true;
	return is_stale ? fail(EAGAIN) : 0;
}

static pid_t
start_worker(struct keeper *keeper, const struct order *order, const struct passed_fds *passed)
{
	struct launch launch;
	pid_t worker;

	if (order->settles)
		placement_settle(&keeper->parent.image->placement);
	unpack(keeper, order, passed, &launch);
	if (keeper->error != 0 || passed->count != order->count)
		worker = fail(keeper->error != 0 ? keeper->error : EMFILE);
	else
		worker =
		    check_grants(keeper) == 0 && prepare_to_watch(keeper, order, &launch) != -1 ?
		    launch_worker(keeper, &launch) :
		    -1;
	for (size_t i = 0; i < launch.count; i++) {
		if (worker != -1 && i + order->own_count < launch.count)
			keeper->standard[launch.moves[i].as] = launch.moves[i].fd;
		else
			fd_close(&launch.moves[i].fd);
	}
	return worker;
}

static void
tell_unstarted(const struct keeper *keeper, int error)
{
	struct long_report packet = { .report = { .type = REPORT_UNSTARTED, .status = error } };
	size_t length = keeper->why != NULL ? strlen(keeper->why) : 0;

	if (length > 0)
		memcpy(packet.tail, keeper->why, length);
	report_send(keeper->parent.fds[KEEPER_CONTROL], &packet.report, length);
}

static void
start_task(struct keeper *keeper, const struct order *order, const struct passed_fds *passed)
{
	pid_t worker = start_worker(keeper, order, passed);

	if (worker == -1) {
		tell_unstarted(keeper, errno);
		tell(keeper, &(struct report){ .type = REPORT_DONE, .retiring = true });
		quit(keeper);
	}
	task_procs_begin(&keeper->procs, worker, order->type == ORDER_COMMAND);
	if (order->own_count > 0 || keeper->parent.image->settings.reports_starts)
		tell(keeper, &(struct report){ .type = REPORT_FORKED, .status = worker });
}

static void
steer(struct keeper *keeper, enum order_type order)
{
	struct task_procs *procs = &keeper->procs;

	if (order != ORDER_TRACE)
		task_procs_obey(procs, order, atomic_load(&keeper->parent.mailbox->size) > 0);
	else if (!procs->reaped)
		timeout_trace_ask(&keeper->parent, procs->worker);
	if (order == ORDER_TERMINATE)
		timeout_trace_release(&keeper->parent);
}

static void
obey(struct keeper *keeper)
{
	struct passed_fds passed;
	struct order order;

	if (message_receive(
	        keeper->parent.fds[KEEPER_CONTROL], &order, sizeof(order), &passed, 0) <= 0)
		quit(keeper);
	if (order.type <= ORDER_COMMAND)
		start_task(keeper, &order, &passed);
	else if (keeper->procs.worker != 0) /* otherwise the order has crossed REPORT_DONE */
		steer(keeper, order.type);
}

static void
report_done(struct keeper *keeper)
{
	struct mailbox *mailbox = keeper->parent.mailbox;
	size_t size = MIN(atomic_load(&mailbox->size), sizeof(mailbox->last.tail));
	const struct trace *trace = &mailbox->last.trace;

	if (keeper->procs.report.status != 0)
		standby_void_launch(&keeper->parent);
	meter_end(&keeper->meter, &keeper->parent, &keeper->procs);
	if (broker_is_stuck(keeper->parent.broker_state) ||
	    private_tmp_end(&keeper->tmp, &keeper->parent) == -1 ||
	    mounts_are_used_up(&keeper->mounts))
		keeper->procs.report.retiring = true;
	broker_end_task(keeper->parent.broker_state, &keeper->procs.report);
	mailbox->last.report = keeper->procs.report;
	mailbox->last.report.send_error = mailbox->send_error;
	if (size == 0 && (trace->signal != 0 || trace->frame_count > 0)) {
		mailbox->last.report.has_trace = true;
		size = sizeof(mailbox->last) - sizeof(mailbox->last.report);
	}
	report_send(keeper->parent.fds[KEEPER_CONTROL], &mailbox->last.report, size);
	fd_close_all(keeper->standard, 3);
	/* The whole page, or one confined task could leave a message there for the next. */
	memset(mailbox, 0, (size_t)getpagesize());
}

static void
tend(struct keeper *keeper)
{
	const struct report *report =
	    keeper->procs.worker != 0 ? task_procs_tend(&keeper->procs) : NULL;

	if (report == NULL)
		return;
	if (report->type == REPORT_DONE)
		report_done(keeper);
	else
		tell(keeper, report);
	if (report->retiring)
		leave(keeper, 1);
	if (report->type == REPORT_DONE)
		standby_prepare(&keeper->standby, &keeper->parent);
}

/* The lifeline is watched too, because the scope may be stuck when the caller dies. */
enum { ON_CONTROL, ON_SIGNALS, ON_LIFELINE, ON_WATCHDOG, ON_COUNT };

/* As a timeout for poll. */
static int
patience(const struct keeper *keeper)
{
	int for_task, for_meter;

	if (keeper->procs.worker == 0)
		return standby_patience(&keeper->standby);
	for_task = task_procs_patience(&keeper->procs);
	for_meter = clock_timeout(keeper->meter.due_at);
	return for_task == -1 || (for_meter != -1 && for_meter < for_task) ? for_meter : for_task;
}

static void
serve_once(struct keeper *keeper, struct pollfd *events)
{
	int ready = poll(events, ON_COUNT, patience(keeper));
	bool has_signals = events[ON_SIGNALS].revents != 0;

	if (ready == -1 && errno == EINTR)
		return;
	/* After a hang-up, any order that is still waiting is void. */
	if (ready == -1 || (has_signals && process_told_to_end(events[ON_SIGNALS].fd)) ||
	    ((events[ON_CONTROL].revents | events[ON_LIFELINE].revents) & POLLHUP))
		quit(keeper);
	if (ready == 0)
		standby_on_quiet(&keeper->standby, &keeper->parent);
	if (events[ON_WATCHDOG].revents != 0 &&
	    pipe_lock_break(&keeper->stall, events[ON_WATCHDOG].fd, keeper->procs.tree))
		tell(keeper, &(struct report){ .type = REPORT_STALLING });
	if (events[ON_CONTROL].revents != 0)
		obey(keeper);
	if (ready == 0 || has_signals)
		tend(keeper);
	if (keeper->procs.worker != 0)
		meter_watch(&keeper->meter, &keeper->parent, &keeper->procs);
	if (task_procs_is_due(&keeper->procs))
		tend(keeper);
}

static _Noreturn void
serve(struct keeper *keeper)
{
	const int *fds = keeper->parent.fds;
	struct pollfd events[ON_COUNT] = {
		[ON_CONTROL] = { .fd = fds[KEEPER_CONTROL], .events = POLLIN },
		[ON_SIGNALS] = { .fd = fds[KEEPER_SIGNALS], .events = POLLIN },
		[ON_LIFELINE] = { .fd = fds[KEEPER_LIFELINE] },
		[ON_WATCHDOG] = { .fd = fds[KEEPER_WATCHDOG], .events = POLLIN },
	};

	keeper->procs.tree = fds[KEEPER_TREE];
	keeper->procs.signals = fds[KEEPER_SIGNALS];
	if (keeper->parent.image->settings.has_heir && keeper->error == 0)
		keeper->procs.heir = &keeper->parent.mailbox->heir;
	keeper->procs.has_grace = keeper->parent.image->settings.grace > 0;
	for (;;)
		serve_once(keeper, events);
}

static void
exit_instead(void *unused)
{
	(void)unused;
	exit(0);
}

void
keeper_main(const struct keeper_start *start)
{
	struct keeper keeper = {
		.parent = { .image = start->image,
		    .pid = getpid(),
		    .gate = start->gate,
		    .broker_state = start->broker_state },
		.error = start->error,
		.fingerprint = start->fingerprint,
		.standard = { -1, -1, -1 },
	};
	int *fds = keeper.parent.fds;

	memset(fds, -1, sizeof(keeper.parent.fds));
	fds[KEEPER_CONTROL] = start->control;
	fds[KEEPER_LIFELINE] = start->lifeline;
	fds[KEEPER_WATCHDOG] = start->watchdog;
	fds[KEEPER_BROKER] = start->broker;
	fds[KEEPER_BROKER_SWITCH] = start->broker_switch;
	fds[KEEPER_OUTSIDE] = start->outside;
	fds[KEEPER_CGROUP] = start->image->cgroup;
	memcpy(keeper.parent.cgroup, start->cgroup, sizeof(start->cgroup));
	fds[KEEPER_RULESET] = start->image->ruleset;
	if (set_up(&keeper, start) == -1 && keeper.error == 0)
		keeper.error = errno;

	/* Workers inherit this, so a task's pthread_exit stops short of the caller's handlers. */
	pthread_cleanup_push(exit_instead, NULL);
	serve(&keeper);
	pthread_cleanup_pop(0);
}
