#include "scope/notify.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/error.h"
#include "scope/pool.h"

/* Since Linux 6.6: the two sides take turns on one CPU. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, uint64_t)
#define SYNC_WAKE_UP 1UL

/* Without a listener the keeper's fork fails, so its task never starts. */
void
referee_begin(struct scope *scope, struct slot *slot, const struct passed_fds *passed)
{
	struct port *port = &slot->ports[PORT_REFEREE];

	port->fd = passed->count == 1 ? passed->fds[0] : fail(EMFILE);
	if (port->fd != -1 && port_watch(scope->epoll, port, EPOLLIN) == 0) {
		ioctl(port->fd, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
		return;
	}
	slot->turn.evidence.setup_error = errno;
	port_close(scope->epoll, port);
}

/* ENOENT means that the process was interrupted or killed meanwhile. */
void
referee_on_call(struct scope *scope, struct port *port)
{
	struct seccomp_notif call = { 0 };

	if (ioctl(port->fd, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
		struct seccomp_notif_resp ruling = { .id = call.id };

		if ((pid_t)call.pid == port->slot->keeper)
			ruling.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		else
			ruling.error = -EPERM;
		if (ioctl(port->fd, SECCOMP_IOCTL_NOTIF_SEND, &ruling) == 0)
			return;
	}
	if (errno != ENOENT && errno != EINTR)
		keepers_retire(scope, port->slot);
}
