#include "scope/control.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "scope/pool.h"
#include "scope/task_input.h"

enum { ORDER_PATIENCE_MS = 5000 };

struct packet {
	struct order order;
	struct passed_fds passed;
};

static bool
names_descriptor(const struct job *job, int as)
{
	for (size_t i = 0; i < job->descriptor_count; i++)
		if (job_descriptors(job)[i].as == as)
			return true;
	return false;
}

weft_route
order_route(const struct scope *scope, const struct job *job, int fd)
{
	weft_route route = settings_of(scope)->routes[fd - STDOUT_FILENO];

	if (names_descriptor(job, fd))
		return WEFT_ROUTE_INHERIT;
	if (route != WEFT_ROUTE_DEFAULT)
		return route;
	return job->fn != NULL ? WEFT_ROUTE_INHERIT : WEFT_ROUTE_CAPTURE;
}

static int
enclose(struct packet *packet, int fd, int as)
{
	if (fd == -1)
		return -1;
	packet->order.as[packet->order.count++] = as;
	passed_fds_add(&packet->passed, fd);
	return 0;
}

static int
enclose_writer(struct scope *scope, struct packet *packet, struct port *reader, int as)
{
	if (enclose(packet, port_open_reader(reader), as) == -1)
		return -1;
	return port_watch(scope->epoll, reader, EPOLLIN);
}

static int
enclose_pipes(struct scope *scope, struct slot *slot, struct packet *packet)
{
	const struct job *job = running_in(slot)->job;
	struct port *ports = slot->ports;

	if (ports[PORT_JOBS].fd == -1 &&
	    enclose(packet, port_open_writer(&ports[PORT_JOBS]), AS_JOBS) == -1)
		return -1;
	if (job->fn != NULL && ports[PORT_RECORDS].fd == -1 &&
	    enclose_writer(scope, packet, &ports[PORT_RECORDS], AS_RECORDS) == -1)
		return -1;
	if (job->fn == NULL && job->input_size > 0 && !names_descriptor(job, STDIN_FILENO) &&
	    enclose(packet, port_open_writer(&ports[PORT_STDIN]), STDIN_FILENO) == -1)
		return -1;
	for (int fd = STDOUT_FILENO; fd <= STDERR_FILENO; fd++) {
		weft_route route = order_route(scope, job, fd);

		if ((route == WEFT_ROUTE_CAPTURE || route == WEFT_ROUTE_LIVE) &&
		    enclose_writer(scope, packet, &ports[PORT_STDIN + fd], fd) == -1)
			return -1;
	}
	return 0;
}

static int
transmit(const struct slot *slot, const struct order *order, const struct passed_fds *passed)
{
	size_t size = offsetof(struct order, as) + order->count * sizeof(*order->as);

	if (message_send(slot->ports[PORT_CONTROL].fd, order, size, passed, MSG_DONTWAIT) == -1)
		return -1;
	return 0;
}

static int
send_start(struct scope *scope, struct slot *slot, struct packet *packet)
{
	const struct entry *entry = running_in(slot);
	const struct job *job = entry->job;
	size_t pipes = packet->passed.count;
	int result;

	if (job->fn == NULL)
		packet->order.type = ORDER_COMMAND;
	else
		packet->order.type = slot->is_shared ? ORDER_FUNCTIONS : ORDER_FUNCTION;
	/* The scope keeps the task's own descriptors for another try, until the fork has worked. */
	packet->order.own_count = job->descriptor_count;
	for (size_t i = 0; i < job->descriptor_count; i++)
		enclose(packet, entry->fds[i], job_descriptors(job)[i].as);
	/* The job goes first, so that the worker does not have to sleep for it. */
	feed_jobs(scope, slot);
	feed_stdin(scope, slot);
	result = transmit(slot, &packet->order, &packet->passed);
	packet->passed.count = pipes;
	return result;
}

int
order_start(struct scope *scope, struct slot *slot)
{
	struct packet packet = { 0 };

	slot->parser = (struct record_parser){ 0 };
	slot->has_worker =
	    enclose_pipes(scope, slot, &packet) == 0 && send_start(scope, slot, &packet) == 0;
	passed_fds_close(&packet.passed);
	return slot->has_worker ? 0 : -1;
}

/* Only a flurry of pauses can fill the socket, and only if the keeper is not running. */
static bool
wait_for_room(const struct slot *slot)
{
	struct pollfd control = { .fd = slot->ports[PORT_CONTROL].fd, .events = POLLOUT };

	kill(slot->keeper, SIGCONT);
	return poll(&control, 1, ORDER_PATIENCE_MS) == 1;
}

void
order_signal(struct scope *scope, struct slot *slot, enum order_type type)
{
	const struct order order = { .type = type };

	if (slot->ports[PORT_CONTROL].fd == -1 || transmit(slot, &order, NULL) == 0)
		return;
	if (errno == EPIPE || errno == ECONNRESET) /* its last reports are still to be read */
		return;
	if (errno != EAGAIN || !wait_for_room(slot) || transmit(slot, &order, NULL) == -1)
		keepers_retire(scope, slot);
}
