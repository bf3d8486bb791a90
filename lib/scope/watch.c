#include "scope/watch.h"

#include <sys/epoll.h>

#include "base/fd.h"

void
watch_init(struct watch *watch, int epoll, enum watch_role role, void *owner)
{
	*watch = (struct watch){ .fd = -1, .epoll = epoll, .role = role, .owner = owner };
}

int
watch_for(struct watch *watch, uint32_t events)
{
	struct epoll_event event = { .events = events, .data.ptr = watch };
	int change = events == 0 ? EPOLL_CTL_DEL :
	    watch->events == 0   ? EPOLL_CTL_ADD :
	                           EPOLL_CTL_MOD;

	if (events != watch->events && epoll_ctl(watch->epoll, change, watch->fd, &event) == -1)
		return -1;
	watch->events = events;
	return 0;
}

/* Closing is not enough to leave the set, while a new keeper still holds a copy. */
void
watch_close(struct watch *watch)
{
	watch_for(watch, 0);
	watch->events = 0;
	fd_close(&watch->fd);
}
