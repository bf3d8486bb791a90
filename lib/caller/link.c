/*
 * Runs in the caller, and owns the descriptors that lead to a scope.  The channel's end only
 * says that nothing more will come.  The run's processes are gone when the lifeline hangs up, and
 * no task may be written off before that.
 */
#include "caller/link.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/cancel.h"
#include "base/cgroup.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/process.h"
#include "caller/child.h"
#include "caller/spawner.h"
#include "proto/hello.h"
#include "scope/detach.h"
#include "scope/loop.h"

/* With room for a part of a frame besides, the inbox never has to grow. */
enum { INBOX_SIZE = 3 * INBOX_READ_SIZE };
enum { DEATH_PATIENCE_MS = 100, NUDGE_MS = 100 };

struct origin {
	struct run_setup setup;
	struct task_list *list;
};

static void
become_scope(int channel, int caller, const void *context)
{
	const struct origin *origin = context;
	struct image image = { 0 };

	task_list_withhold(origin->list);
	if (detach_process(&image, "weft-scope") == -1)
		hello_fail(channel);
	scope_main(&image, &origin->setup, channel, caller);
}

static int
complete_setup(struct run_setup *setup, const weft_run *run)
{
	const char *missing, *tmp = secure_getenv("TMPDIR");

	if (run->settings.has_private_tmp)
		setup->tmp_base = tmp != NULL && *tmp != '\0' ? tmp : "/tmp";
	if (run->signal != NULL)
		setup->signal_fd = run->signal->fd;
	if (run->cgroup != NULL && (setup->cgroup = cgroup_open(run->cgroup, &missing)) == -1)
		return -1;
	return run->is_confined ?
	    (setup->ruleset = policy_prepare(&run->sandbox, &setup->settings, &setup->grants)) :
	    0;
}

static int
fork_scope(const weft_run *run, const struct settings *settings, struct passed_fds *hello)
{
	struct origin origin = { { *settings, run->kept, -1, -1, -1, { 0 }, NULL }, run->list };
	int channel = complete_setup(&origin.setup, run);

	if (channel != -1 && run->spawner != NULL)
		channel = spawner_fork_scope(run->spawner, &origin.setup, hello);
	else if (channel != -1)
		channel = child_fork(SOCK_STREAM, become_scope, &origin, hello, HELLO_COUNT);
	fd_close(&origin.setup.ruleset);
	fd_close(&origin.setup.cgroup);
	grants_free(&origin.setup.grants);
	return channel;
}

static int
map_shared_state(struct link *link, int fd)
{
	void *page = mmap(NULL, sizeof(*link->shared), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);

	if (page == MAP_FAILED)
		return -1;
	link->shared = page;
	return madvise(page, sizeof(*link->shared), MADV_DONTFORK);
}

static int
open_boxes(struct link *link, int channel, int attachments, bool takes_questions)
{
	link->inbox.is_nofork = true;
	link->questions = -1;
	if (outbox_init(&link->outbox, channel, attachments, link->pidfd) == -1 ||
	    buffer_reserve(&link->inbox, INBOX_SIZE) == NULL)
		return -1;
	return takes_questions ? (link->questions = fd_lift(epoll_create1(EPOLL_CLOEXEC))) : 0;
}

static int
connect_scope(struct link *link, const weft_run *run, const struct settings *settings)
{
	struct passed_fds hello;
	int channel = fork_scope(run, settings, &hello), result;

	if (channel == -1)
		return -1;
	link->pidfd = hello.fds[HELLO_PIDFD];
	link->lifeline = hello.fds[HELLO_LIFELINE];
	link->spare = hello.fds[HELLO_SHARED];
	result = open_boxes(link, channel, hello.fds[HELLO_ATTACHMENTS], settings->takes_questions);
	if (map_shared_state(link, link->spare) == 0 && result != -1)
		return 0;
	link_close(link);
	return -1;
}

/* A process that is dying closes its descriptors one by one. */
static bool
is_scope_gone(const struct link *link, int patience_ms)
{
	return TEMP_FAILURE_RETRY(poll(
	           &(struct pollfd){ .fd = link->pidfd, .events = POLLIN }, 1, patience_ms)) == 1;
}

/* The scope hangs up on a line for which it has no descriptors. */
int
link_await_ready(const struct link *line)
{
	int channel = line->outbox.requests.first;
	struct frame frame;
	ssize_t size;

	if (child_await_message(channel, line->pidfd) == -1)
		return -1;
	size = TEMP_FAILURE_RETRY(recv(channel, &frame, sizeof(frame), MSG_WAITALL));
	if (size == sizeof(frame))
		return frame.type == FRAME_READY ? 0 : fail(ENOMEM);
	if (size == -1 && errno != ECONNRESET)
		return -1;
	return fail(is_scope_gone(line, DEATH_PATIENCE_MS) ? EPIPE : EMFILE);
}

int
link_open_line(struct link *line, const struct link *link)
{
	int channel[2], attachments[2] = { -1, -1 }, result;
	struct passed_fds passed = { .count = 2 };

	*line = (struct link){ .is_line = true,
		.lifeline = link->lifeline,
		.pidfd = link->pidfd,
		.shared = link->shared,
		.spare = -1 };
	if (fd_socket_pair(SOCK_STREAM, channel) == -1)
		return -1;
	result = fd_socket_pair(SOCK_STREAM, attachments);
	passed.fds[0] = channel[1];
	passed.fds[1] = attachments[1];
	if (open_boxes(line, channel[0], attachments[0], link->questions != -1) == -1 ||
	    result == -1 || (line->spare = fd_copy(line->pidfd)) == -1 ||
	    message_send(line->lifeline, "", 1, &passed, 0) == -1)
		result = fail(errno == ETOOMANYREFS ? EMFILE : errno == ECONNRESET ? EPIPE : errno);
	passed_fds_close(&passed);
	if (result == 0 && link_await_ready(line) == 0)
		return 0;
	link_close(line);
	return -1;
}

/* A thread that is cancelled in here, or in link_close, would leave the scope to nobody. */
int
link_open(struct link *link, const weft_run *run, const struct settings *settings)
{
	int cancellable, result;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	result = connect_scope(link, run, settings);
	pthread_setcancelstate(cancellable, NULL);
	return result;
}

void
link_disown(struct link *link)
{
	chain_close(&link->outbox.requests);
	chain_close(&link->outbox.attachments);
	fd_close(&link->spare);
	fd_close(&link->questions);
	if (link->is_line)
		return;
	fd_close(&link->lifeline);
	fd_close(&link->pidfd);
}

static void
end_scope(struct link *link)
{
	if (link->shared != NULL) {
		atomic_store(&link->shared->closing, true);
		link_stop(link, WEFT_CAUSE_CANCELLED);
		munmap(link->shared, sizeof(*link->shared));
	}
	link_break(link);
	child_outwait(link->lifeline, link->pidfd);
	child_reap(link->pidfd);
}

/* The scope abandons the line's tasks, and hangs up in turn when they are gone. */
static void
end_line(struct link *line)
{
	struct pollfd channel = { .fd = line->outbox.requests.first, .events = POLLIN };
	char waste[4096];
	ssize_t size;

	outbox_hang_up(&line->outbox);
	while ((size = recv(channel.fd, waste, sizeof(waste), MSG_DONTWAIT)) > 0 ||
	    (size == -1 && (errno == EAGAIN || errno == EINTR)))
		if (size == -1 && poll(&channel, 1, NUDGE_MS) == 0)
			process_signal(line->pidfd, SIGCONT);
	if (is_scope_gone(line, 0))
		child_outwait(line->lifeline, line->pidfd);
}

void
link_close(struct link *link)
{
	int error = errno, cancellable;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellable);
	(link->is_line ? end_line : end_scope)(link);
	link_disown(link);
	buffer_free(&link->outbox.unsent);
	buffer_free(&link->inbox);
	pthread_setcancelstate(cancellable, NULL);
	errno = error;
}

void
link_ring(const struct link *link)
{
	int error = errno;

	/* If there is no room, it has been rung already.  A signal makes it look, too. */
	if (message_send(link->lifeline, "", 1, NULL, MSG_DONTWAIT) == -1 && errno != EAGAIN)
		process_signal(link->pidfd, SIGCONT);
	errno = error;
}

void
link_abandon_host(const struct link *link, size_t host)
{
	int error = errno;

	/* If the kernel has no memory for it, the only other way is to end the scope. */
	if (message_send(link->lifeline, &host, sizeof(host), NULL, 0) == -1)
		shutdown(link->lifeline, SHUT_WR);
	errno = error;
}

void
link_stop(const struct link *link, weft_cause cause)
{
	int none = 0;

	atomic_compare_exchange_strong(&link->shared->stop, &none, (int)cause);
	link_ring(link);
}

/* Only the end of the whole scope shows that the tasks of a broken line are gone. */
void
link_break(struct link *link)
{
	if (link->is_line)
		shutdown(link->lifeline, SHUT_WR);
	outbox_hang_up(&link->outbox);
	shutdown(link->outbox.requests.first, SHUT_RDWR);
	link->is_silent = true;
}

void
link_events(const struct link *link, struct pollfd *events)
{
	events[LINK_CHANNEL] =
	    (struct pollfd){ .fd = link->is_silent ? -1 : link->outbox.requests.first,
		    .events = POLLIN };
	events[LINK_LIFELINE] = (struct pollfd){ .fd = link->lifeline, .events = POLLIN };
	events[LINK_QUESTIONS] = (struct pollfd){ .fd = link->questions, .events = POLLIN };
}

/* Returns whether there may be more to read. */
static bool
read_channel(struct link *link)
{
	int result = inbox_read(&link->inbox, link->outbox.requests.first);

	if (result == -1)
		link_break(link);
	return result == 1;
}

bool
link_receive(struct link *link, int64_t until)
{
	struct pollfd events[LINK_POLL_COUNT];
	int ready;

	link_events(link, events);
	if ((ready = poll(events, LINK_POLL_COUNT, clock_timeout(until))) == 0)
		return false;
	if (ready == -1 && errno == EINTR)
		return true;
	if (ready == -1) {
		link_break(link);
		child_outwait(link->lifeline, link->pidfd);
		link->is_lost = true;
		return true;
	}

	bool is_gone = events[LINK_LIFELINE].revents != 0;
	bool has_more = !link->is_silent && (is_gone || events[LINK_CHANNEL].revents != 0) &&
	    read_channel(link);

	link->has_question = events[LINK_QUESTIONS].revents != 0;
	if (is_gone && !has_more)
		link->is_lost = link->is_silent = true;
	return true;
}

/* A caller that has used up its descriptors must still get its values. */
int
link_take_file(struct link *link)
{
	struct passed_fds passed;
	ssize_t size;
	int error;

	fd_close(&link->spare);
	size =
	    message_receive(link->outbox.attachments.first, &(char){ 0 }, 1, &passed, MSG_DONTWAIT);
	if (!link->is_line)
		atomic_fetch_add(&link->shared->values_taken, 1);
	if (size == 1)
		return passed.count == 1 ? passed.fds[0] : fail(EMFILE);
	error = size == 0 || errno == EAGAIN ? EPIPE : errno;
	/* Each later file would be taken for that of the task after its own. */
	shutdown(link->outbox.attachments.first, SHUT_RD);
	while (recv(link->outbox.attachments.first, &(char){ 0 }, 1, MSG_DONTWAIT) > 0)
		continue;
	return fail(error);
}

void
link_release_file(struct link *link, int file)
{
	fd_close(&file);
	link->spare = fd_copy(link->pidfd);
}
