/*
 * Runs in the scope, which must not wait for a keeper: a task can stop it.  So nothing here blocks.
 * Orders other than a start that find the socket full are kept as bits.
 */
#include "scope/control.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/wipe.h"
#include "broker/broker.h"
#include "sandbox/contain.h"

/* A broker stays outside the namespaces, and makes them for its keeper. */
static pid_t
fork_slot(const struct settings *settings, int *error)
{
	return settings->is_contained && !settings->sandbox.is_on ? contain_fork(false, error) :
	                                                            fork();
}

/* The slot is not inherited, so the child must find all that it needs on the stack. */
static int
fork_keeper(struct control *control, struct scope *scope, int watchdog, struct packed *packed)
{
	struct keeper_start start = {
		.image = scope->image,
		.lifeline = scope->lifeline,
		.watchdog = watchdog,
		.broker = -1,
		.broker_switch = -1,
		.outside = -1,
		.packed = packed,
	};
	int ends[2];
	pid_t keeper = -1;

	if (scope->image->cgroup != -1)
		snprintf(start.cgroup, sizeof(start.cgroup), "weft-%d-%jx", getpid(),
		    (uintmax_t)clock_now());
	memcpy(control->cgroup, start.cgroup, sizeof(start.cgroup));
	if (scope->settings->has_private_tmp && private_tmp_name(start.tmp) == -1)
		return -1;
	memcpy(control->tmp, start.tmp, sizeof(start.tmp));
	if ((scope->settings->reuse > 1 &&
	        (control->gate = start.gate = shared_map(sizeof(gate))) == NULL) ||
	    fd_socket_pair(SOCK_SEQPACKET, ends) == -1)
		return -1;
	control->socket.fd = ends[0];
	start.control = ends[1];
	if (watch_for(&control->socket, EPOLLIN) == 0 &&
	    (keeper = fork_slot(scope->settings, &start.error)) == 0) {
		close(ends[0]);
		close(scope->epoll); /* it may need a free number to find the rest */
		if (scope->settings->sandbox.is_on)
			broker_main(&start);
		keeper_main(&start);
	}
	fd_close(&ends[1]);
	if ((control->keeper = keeper) == -1)
		return -1;
	if (start.gate != NULL)
		madvise(start.gate, sizeof(gate), MADV_DONTFORK);
	placement_advance(&scope->image->placement);
	return 0;
}

/* Nor is the spec.  Its copy is wiped, so that no later keeper has it. */
int
control_fork(
    struct control *control, struct scope *scope, int watchdog, const struct packed *special)
{
	struct packed *copy;
	int result;

	if (special == NULL)
		return fork_keeper(control, scope, watchdog, NULL);
	if ((copy = malloc(special->input_offset)) == NULL)
		return -1;
	result =
	    fork_keeper(control, scope, watchdog, memcpy(copy, special, special->input_offset));
	explicit_bzero(copy, special->input_offset);
	free(copy);
	wipe_stack_and_registers();
	return result;
}

/* Closing is not enough: a keeper that was forked a moment ago may still hold a copy. */
void
control_hang_up(struct control *control)
{
	shutdown(control->socket.fd, SHUT_RDWR);
	watch_close(&control->socket);
}

void
control_free(struct control *control, const struct scope *scope)
{
	watch_close(&control->socket);
	cgroup_remove(scope->image->cgroup, control->cgroup);
	private_tmp_remove(scope->image, control->tmp);
	if (control->gate != NULL)
		munmap(control->gate, sizeof(gate));
}

static int
transmit(const struct control *control, const struct order *order, const struct passed_fds *passed)
{
	size_t size = offsetof(struct order, as) + order->count * sizeof(*order->as);

	return message_send(control->socket.fd, order, size, passed, MSG_DONTWAIT) == -1 ? -1 : 0;
}

/* The scope keeps the task's own descriptors for another try, until the fork has worked. */
int
control_start(struct control *control, struct order *order, struct passed_fds passed,
    const struct entry *entry)
{
	control->unsent = 0; /* those were for the last task */
	control->input_file_size = order->input_file_size;
	order->own_count = entry->packed->descriptor_count;
	for (size_t i = 0; i < order->own_count; i++) {
		order->as[order->count++] = packed_descriptors(entry->packed)[i].as;
		passed_fds_add(&passed, entry->fds[i]);
	}
	return transmit(control, order, &passed);
}

/* Only a flurry of pauses can fill the socket, and only if the keeper is not running. */
int
control_flush(struct control *control)
{
	for (enum order_type type = ORDER_PAUSE; type <= ORDER_KILL; type++) {
		/* With EPIPE, its last reports are still to be read. */
		if ((control->unsent >> type & 1) != 0 &&
		    transmit(control,
		        &(struct order){
		            .type = type, .input_file_size = control->input_file_size },
		        NULL) == -1 &&
		    errno != EPIPE && errno != ECONNRESET) {
			if (errno != EAGAIN)
				return -1;
			kill(control->keeper, SIGCONT);
			return watch_for(&control->socket, EPOLLIN | EPOLLOUT);
		}
		control->unsent &= ~(1U << type);
	}
	return watch_for(&control->socket, EPOLLIN);
}

int
control_order(struct control *control, enum order_type type)
{
	if (type == ORDER_PAUSE || type == ORDER_RESUME) /* only the last of these matters */
		control->unsent &= ~(1U << ORDER_PAUSE | 1U << ORDER_RESUME);
	control->unsent |= 1U << type;
	return control_flush(control);
}

ssize_t
control_receive(struct control *control, struct long_report *report, struct passed_fds *passed)
{
	ssize_t size;

	/* A keeper that exits with an order unread causes ECONNRESET, ahead of its last reports. */
	do
		size = message_receive(control->socket.fd, report,
		    sizeof(struct report) + REPORT_TAIL_MAX, passed, MSG_DONTWAIT);
	while (size == -1 && errno == ECONNRESET);
	if (size == -1)
		return -1;
	return (size_t)size >= sizeof(report->report) ? size - (ssize_t)sizeof(report->report) :
	                                                fail(EPIPE);
}
