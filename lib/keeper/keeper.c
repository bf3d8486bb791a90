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
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/process.h"
#include "keeper/broker_hold.h"
#include "keeper/start.h"
#include "keeper/stuck.h"
#include "worker/coverage.h"
#include "worker/crash.h"
#include "worker/sanitizer.h"

static void
tell(const struct keeper *keeper, const struct report *report)
{
	report_send(keeper->parent.fds[KEEPER_CONTROL], report, 0);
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
	coverage_collect();
	cgroup_remove(keeper->parent.fds[KEEPER_CGROUP], keeper->parent.cgroup);
	/* Anything but 0 tells the scope that it has inherited processes. */
	leave(keeper, is_clean ? 0 : 1);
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
	pid_t worker = keeper_start_worker(keeper, order, passed);

	if (worker == -1) {
		tell_unstarted(keeper, errno);
		tell(keeper, &(struct report){ .type = REPORT_DONE, .retiring = true });
		quit(keeper);
	}
	keeper->has_last_task = order->is_last;
	task_procs_begin(&keeper->procs, worker, order->type == ORDER_COMMAND);
	if (order->own_count > 0 || order->input_file_size > 0 ||
	    keeper->parent.image->settings.reports_starts)
		tell(keeper, &(struct report){ .type = REPORT_FORKED, .status = worker });
}

static void
steer(struct keeper *keeper, enum order_type order)
{
	struct task_procs *procs = &keeper->procs;

	if (order != ORDER_TRACE)
		task_procs_obey(procs, order, atomic_load(&keeper->parent.mailbox->size) > 0);
	else if (!procs->reaped)
		stuck_ask(&keeper->parent, procs->worker, NEVER);
	if (order == ORDER_TERMINATE)
		stuck_release(&keeper->parent);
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
	else if (keeper->procs.worker == 0) /* the order has crossed REPORT_DONE */
		return;
	else if (order.type == ORDER_INPUT)
		keeper->meter.given.input_size = order.input_file_size;
	else if (order.type == ORDER_ALLOCATE)
		value_file_allocate(&keeper->parent);
	else if (order.type == ORDER_COLLECT)
		value_file_collect(&keeper->parent);
	else
		steer(keeper, order.type);
}

static void
report_done(struct keeper *keeper)
{
	struct mailbox *mailbox = keeper->parent.mailbox;
	size_t size = MIN(atomic_load(&mailbox->size), sizeof(mailbox->last.tail));
	const struct trace *trace = &mailbox->last.trace;
	/* Where there is no sanitizer, a finding is a forgery that would hide the true cause. */
	bool has_finding = sanitizer_is_present() && crash_has_finding();

	if (keeper->procs.report.status != 0)
		standby_discard_launch(&keeper->parent);
	coverage_collect();
	meter_end(&keeper->meter, &keeper->parent, &keeper->procs);
	if (broker_is_stuck(keeper->parent.broker_state) ||
	    private_tmp_end(&keeper->tmp, &keeper->parent) == -1 ||
	    mounts_are_used_up(&keeper->mounts))
		keeper->procs.report.retiring = true;
	broker_end_task(keeper->parent.broker_state, &keeper->procs.report);
	mailbox->last.report = keeper->procs.report;
	mailbox->last.report.retiring |= keeper->has_last_task;
	mailbox->last.report.send_error = mailbox->send_error;
	mailbox->last.report.left_threads = mailbox->left_threads != 0;
	if (size == 0 && (trace->signal != 0 || trace->frame_count > 0 || has_finding)) {
		mailbox->last.report.has_finding = has_finding;
		mailbox->last.report.has_trace = true;
		size = sizeof(mailbox->last) - sizeof(mailbox->last.report);
	}
	if (keeper->procs.is_command ||
	    !value_file_report(&keeper->parent, &mailbox->last.report, size))
		report_send(keeper->parent.fds[KEEPER_CONTROL], &mailbox->last.report, size);
	fd_close_all(keeper->standard, 3);
	/* Whole pages, or one confined task could leave a message there for the next. */
	memset(mailbox, 0, roundup(sizeof(*mailbox), (size_t)getpagesize()));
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
	if (report->type == REPORT_DONE && keeper->has_last_task)
		quit(keeper);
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
	/* After a hang-up, an order that is still waiting is not carried out. */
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
	if (keeper->parent.image->settings.prepare != NULL && keeper->error == 0)
		keeper->procs.mailbox = keeper->parent.mailbox;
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
	struct keeper keeper;

	keeper_set_up(&keeper, start);
	/* Workers inherit this, so a task's pthread_exit stops short of the caller's handlers. */
	pthread_cleanup_push(exit_instead, NULL);
	serve(&keeper);
	pthread_cleanup_pop(0);
}
