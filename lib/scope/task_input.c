#include "scope/task_input.h"

#include <errno.h>
#include <sys/epoll.h>
#include <sys/uio.h>
#include <unistd.h>

#include "scope/pipes.h"
#include "scope/slot.h"

enum { JOBS_PER_WRITE = 128 };

/* A command's keeper is sent no input. */
static size_t
size_to_send(const struct job *job)
{
	return job->fn != NULL ? job->size : job->input_offset;
}

static ssize_t
write_jobs(const struct slot *slot)
{
	struct iovec parts[JOBS_PER_WRITE];
	size_t offset = slot->unsent_offset;
	int count = 0;

	for (struct entry *entry = slot->unsent; entry != NULL && count < JOBS_PER_WRITE;
	     entry = TAILQ_NEXT(entry, slot_link), offset = 0)
		parts[count++] = (struct iovec){ (char *)entry->job + offset,
			size_to_send(entry->job) - offset };
	return writev(slot->ports[PORT_JOBS].fd, parts, count);
}

static void
mark_sent(struct slot *slot, size_t size)
{
	slot->unsent_offset += size;
	while (slot->unsent != NULL && slot->unsent_offset >= size_to_send(slot->unsent->job)) {
		slot->unsent_offset -= size_to_send(slot->unsent->job);
		slot->unsent = TAILQ_NEXT(slot->unsent, slot_link);
	}
}

/* After a write that did not finish.  EPIPE is no fault: the reader's end speaks for itself. */
static void
wait_or_give_up(struct scope *scope, struct port *port)
{
	int error = errno;

	if (error == EAGAIN || error == EINTR) {
		if (port_watch(scope->epoll, port, EPOLLOUT) == 0)
			return;
		error = errno;
	}
	if (error != EPIPE)
		slot_fault(scope, port->slot, WEFT_CAUSE_SYSTEM, error);
	port_close(scope->epoll, port);
}

void
feed_jobs(struct scope *scope, struct slot *slot)
{
	struct port *port = &slot->ports[PORT_JOBS];

	while (port->fd != -1 && slot->unsent != NULL) {
		ssize_t size;

		watchdog_arm(slot);
		size = write_jobs(slot);
		watchdog_disarm(slot);
		if (size == -1) {
			wait_or_give_up(scope, port);
			return;
		}
		mark_sent(slot, (size_t)size);
	}
	port_watch(scope->epoll, port, 0);
}

void
feed_stdin(struct scope *scope, struct slot *slot)
{
	struct port *port = &slot->ports[PORT_STDIN];
	size_t *sent = &slot->turn.input_sent;

	if (port->fd == -1)
		return;

	weft_bytes input = job_input(running_in(slot)->job);
	ssize_t size = write(port->fd, (const char *)input.data + *sent, input.size - *sent);

	if (size != -1 && (*sent += (size_t)size) == input.size) {
		port_close(scope->epoll, port);
		return;
	}
	if (size != -1)
		errno = EAGAIN;
	wait_or_give_up(scope, port);
}

/* stdin stays open until the task is gone, or it would take half its input for the whole. */
void
feed_close(struct scope *scope, struct slot *slot)
{
	port_close(scope->epoll, &slot->ports[PORT_JOBS]);
	port_watch(scope->epoll, &slot->ports[PORT_STDIN], 0);
}

void
feed_on_jobs(struct scope *scope, struct port *port)
{
	feed_jobs(scope, port->slot);
}

void
feed_on_stdin(struct scope *scope, struct port *port)
{
	watchdog_arm(port->slot);
	feed_stdin(scope, port->slot);
	watchdog_disarm(port->slot);
}
