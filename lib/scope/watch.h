/* A descriptor in the scope's epoll set. */
#ifndef SCOPE_WATCH_H
#define SCOPE_WATCH_H

#include <stdint.h>

struct scope;
struct slot;

struct port {
	int fd;          /* -1 when closed; an event that was already fetched is then ignored */
	uint32_t events; /* being watched for */
	void (*on_ready)(struct scope *scope, struct port *port);
	struct slot *slot;
};

/* No events takes it out of the set. */
int port_watch(int epoll, struct port *port, uint32_t events);
void port_close(int epoll, struct port *port);

/* Makes a pipe with the port as the end that never blocks.  Returns the other end, or -1. */
int port_open_reader(struct port *port);
int port_open_writer(struct port *port);

#endif
