#include "scope/watch.h"

#include <fcntl.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "base/fd.h"

int
port_watch(int epoll, struct port *port, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = port };
	int change = events == 0 ? EPOLL_CTL_DEL :
	    port->events == 0    ? EPOLL_CTL_ADD :
	                           EPOLL_CTL_MOD;

	if (events != port->events && epoll_ctl(epoll, change, port->fd, &event) == -1)
		return -1;
	port->events = events;
	return 0;
}

/* Closing is not enough to leave the set, while a new keeper still holds a copy. */
void
port_close(int epoll, struct port *port)
{
	port_watch(epoll, port, 0);
	port->events = 0;
	fd_close(&port->fd);
}

static int
open_pipe(struct port *port, int own_end)
{
	int ends[2];

	if (pipe2(ends, O_CLOEXEC) == -1)
		return -1;
	if (fcntl(ends[own_end], F_SETFL, O_NONBLOCK) == -1) {
		fd_close_all(ends, 2);
		return -1;
	}
	port->fd = ends[own_end];
	return ends[1 - own_end];
}

int
port_open_reader(struct port *port)
{
	return open_pipe(port, 0);
}

int
port_open_writer(struct port *port)
{
	return open_pipe(port, 1);
}
