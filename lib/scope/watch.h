/* A descriptor in the scope's epoll set.  The loop dispatches on its role. */
#ifndef SCOPE_WATCH_H
#define SCOPE_WATCH_H

#include <stdint.h>

enum watch_role {
	WATCH_REQUESTS,
	WATCH_REPLIES,
	WATCH_LIFELINE,
	WATCH_CALLER,
	WATCH_SIGNALS,
	WATCH_CANCEL,
	WATCH_CONTROL, /* from here on, the owner is a slot */
	WATCH_SPECS,
	WATCH_STDIN,
	WATCH_RECORDS, /* and from here on, it brings a task's output */
	WATCH_STDOUT,
	WATCH_STDERR,
};

struct watch {
	int fd, epoll; /* fd is -1 when closed; an event that was already fetched is then ignored */
	uint32_t events; /* being watched for */
	enum watch_role role;
	void *owner;
};

void watch_init(struct watch *watch, int epoll, enum watch_role role, void *owner);
/* No events takes it out of the set. */
int watch_for(struct watch *watch, uint32_t events);
void watch_close(struct watch *watch);

#endif
