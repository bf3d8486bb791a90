/*
 * A broker serves one slot, so a task that floods or stalls it delays only itself.  It has the
 * task's user and no capabilities, but neither filter nor ruleset.  It is the keeper's parent,
 * because many systems let a process read only the memory of its descendants.
 *
 * No worker is a copy of it, so it may hold a task's bytes.  It must never be needed to end a task:
 * the keeper does that with no call that is held up, and kills a broker that is stuck.
 */
#include "broker/broker.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/error.h"
#include "base/process.h"
#include "broker/answer.h"
#include "sandbox/contain.h"
#include "sandbox/replaced.h"

/* Since Linux 6.6: the task and the broker take turns on one CPU, which is faster. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, uint64_t)
#define SYNC_WAKE_UP 1UL

enum { ON_LISTENER, ON_MESSAGES, ON_SIGNALS, ON_COUNT };

struct broker {
	const struct keeper_start *start;
	pid_t keeper;
	struct pollfd events[ON_COUNT];
	int kill_switch[2]; /* the keeper writes to this pipe to send us SIGKILL */
	uint64_t task;
	struct call_context context;
};

static void
turn_to_task(struct broker *broker, uint64_t task)
{
	if (task == broker->task)
		return;
	broker->task = task;
	rights_forget_task(&broker->context.rights);
	buffer_free(&broker->context.refusals.told);
}

static int
take_message(struct broker *broker, const struct broker_message *message, int fd)
{
	struct call_context *context = &broker->context;

	if (message->type == TELL_GRANT) {
		turn_to_task(broker, message->task);
		return grants_add(&context->rights.own, &message->grant);
	}
	if (message->type == TELL_MOUNT)
		return grants_add(context->rights.run, &message->grant);
	if (fd == -1)
		return -1;
	if (message->type == TELL_ROOT) {
		context->root = fd;
		return 0;
	}
	if (message->type == TELL_TMP) {
		context->tmp = fd;
		return grants_add(context->rights.run, &message->grant);
	}
	broker->events[ON_LISTENER].fd = context->listener = fd;
	ioctl(fd, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
	return 0;
}

static int
take_messages(struct broker *broker)
{
	int *socket = &broker->events[ON_MESSAGES].fd;
	struct broker_message message;
	struct passed_fds passed;
	ssize_t size;

	while (
	    (size = message_receive(*socket, &message, sizeof(message), &passed, MSG_DONTWAIT)) > 0)
		if (take_message(broker, &message, passed.count > 0 ? passed.fds[0] : -1) == -1)
			return -1;
	if (size == 0)
		fd_close(socket);
	return size == 0 || errno == EAGAIN ? 0 : -1;
}

/* A worker sends its grants before its task runs, so they are there by the task's first call. */
static struct seccomp_notif_resp
serve_task(struct broker *broker, struct call *call)
{
	struct broker_state *shared = broker->context.shared;
	struct seccomp_notif_resp answer;

	atomic_store(&shared->is_busy, true);
	if (broker->task != atomic_load(&shared->task)) {
		take_messages(broker);
		turn_to_task(broker, atomic_load(&shared->task));
	}
	answer = answer_task(call);
	atomic_store(&shared->is_busy, false);
	return answer;
}

/* ENOENT means that the thread was interrupted or killed, and EINPROGRESS that it was answered. */
static int
serve_call(struct broker *broker)
{
	struct seccomp_notif_resp answer = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	struct call call = { .context = &broker->context };

	if (ioctl(broker->context.listener, SECCOMP_IOCTL_NOTIF_RECV, &call.notice) == 0) {
		if ((pid_t)call.notice.pid != broker->keeper)
			answer = serve_task(broker, &call);
		if (call_answer(&call, answer) == 0)
			return 0;
	}
	return errno == ENOENT || errno == EINTR || errno == EINPROGRESS ? 0 : -1;
}

/* Anything but 0 tells the scope that it has inherited processes. */
static _Noreturn void
finish(const struct broker *broker, int status)
{
	private_tmp_remove(broker->start->image, broker->start->tmp);
	_exit(status == 0 ? 0 : 1);
}

static void
handle_signals(const struct broker *broker)
{
	int status;

	if (process_told_to_end(broker->events[ON_SIGNALS].fd))
		kill(broker->keeper, SIGTERM);
	if (waitpid(broker->keeper, &status, WNOHANG | WUNTRACED) <= 0)
		return;
	if (!WIFSTOPPED(status))
		finish(broker, status);
	kill(broker->keeper, SIGCONT);
}

static int
serve_once(struct broker *broker)
{
	struct pollfd *events = broker->events;

	if (poll(events, ON_COUNT, -1) == -1)
		return errno == EINTR ? 0 : -1;
	if (events[ON_SIGNALS].revents != 0)
		handle_signals(broker);
	if (events[ON_MESSAGES].revents != 0 && take_messages(broker) == -1)
		return -1;
	if (events[ON_LISTENER].revents & POLLHUP)
		fd_close(&events[ON_LISTENER].fd);
	return events[ON_LISTENER].revents & POLLIN ? serve_call(broker) : 0;
}

/* Closing the listener makes every held call fail, so that the keeper cannot wait for us. */
static _Noreturn void
give_up(struct broker *broker)
{
	int status = 1;

	kill(broker->keeper, SIGTERM);
	fd_close(&broker->events[ON_LISTENER].fd);
	fd_close(&broker->events[ON_MESSAGES].fd);
	TEMP_FAILURE_RETRY(waitpid(broker->keeper, &status, 0));
	finish(broker, status);
}

/* Closes the scope's descriptors to make room, but not those that the keeper will need. */
static int
drop_scope_descriptors(const struct keeper_start *start)
{
	struct image *image = start->image;
	const int own[] = { start->control, start->lifeline, image->ruleset, image->cgroup };
	struct fd_list keep = { 0 };
	int result = 0;

	for (size_t i = 0; i < image->inherited.count; i++)
		result |= fd_list_add(&keep, image->inherited.fds[i]);
	for (size_t i = 0; i < sizeof(own) / sizeof(*own); i++)
		result |= own[i] != -1 ? fd_list_add(&keep, own[i]) : 0;
	if (result == 0)
		result = fd_close_except(&keep);
	fd_list_free(&keep);
	return result;
}

static int
set_up(struct broker *broker, struct keeper_start *start)
{
	int *kill_switch = broker->kill_switch, ends[2];

	if (prctl(PR_SET_PDEATHSIG, SIGCONT) == -1 || setpgid(0, 0) == -1 ||
	    drop_scope_descriptors(start) == -1 || fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
		return -1;
	broker->events[ON_MESSAGES].fd = ends[0];
	start->broker = ends[1];
	if (pipe2(kill_switch, O_CLOEXEC) == -1 ||
	    fcntl(kill_switch[0], F_SETOWN, getpid()) == -1 ||
	    process_signal_on_io(kill_switch[0], SIGKILL) == -1 ||
	    (broker->events[ON_SIGNALS].fd = process_signal_fd()) == -1 ||
	    (start->broker_state = broker->context.shared =
	            shared_map(sizeof(struct broker_state))) == NULL)
		return -1;
	fcntl(kill_switch[0], F_SETPIPE_SZ, 1); /* a pipe's size counts against the user */
	start->broker_switch = kill_switch[1];
	start->fingerprint = replaced_fingerprint(&start->image->grants, -1);
	start->image->is_ruleset_stale =
	    !start->image->has_had_write_only_grant && replaced_follow(&start->image->grants);
	return 0;
}

/* Root needs its capabilities for the namespaces, and otherwise the sooner they go the better. */
static pid_t
fork_as_asked(struct keeper_start *start)
{
	if (start->image->settings.is_contained)
		return (start->outside = open("/", O_PATH | O_CLOEXEC)) != -1 ?
		    contain_fork(true, &start->error) :
		    -1;
	return confine_drop_capabilities() == -1 ? -1 : fork();
}

/* After a failure this process becomes the keeper, which refuses the first task with the reason. */
static void
fork_keeper(struct broker *broker, struct keeper_start *start)
{
	prctl(PR_SET_NAME, "weft-broker");
	if (set_up(broker, start) == -1 || (broker->keeper = fork_as_asked(start)) == -1) {
		start->error = errno;
		/* Disarm the switch, or the keeper would set it off by closing one end. */
		fcntl(broker->kill_switch[0], F_SETFL, 0);
		keeper_main(start);
	}
	if (broker->keeper == 0)
		keeper_main(start);
}

void
broker_main(struct keeper_start *start)
{
	struct image *image = start->image;
	struct broker broker = {
		.start = start,
		.events = { { -1, POLLIN, 0 }, { -1, POLLIN, 0 }, { -1, POLLIN, 0 } },
		.kill_switch = { -1, -1 },
		.context = {
			.allow_list = &image->confine.filter,
			.root = -1,
			.tmp = -1,
			.terminal = image->settings.terminal,
			.pidfd = -1,
			.rights.run = &image->grants,
			.refusals.control = image->settings.sandbox.explains ? start->control : -1,
		},
	};

	fork_keeper(&broker, start);
	fd_close(&start->broker);
	fd_close(&start->outside);
	if (image->may_shorten_slice)
		process_shorten_slice();
	/* An outer seccomp filter, such as a service manager's, may kill for pidfd_getfd. */
	broker.context.may_use_pidfd = prctl(PR_GET_SECCOMP) == 0;
	broker.context.rights.own_fds = open("/proc/self/fd", O_PATH | O_CLOEXEC);
	if (!image->settings.is_contained || confine_drop_capabilities() == 0)
		while (serve_once(&broker) == 0)
			continue;
	give_up(&broker);
}
