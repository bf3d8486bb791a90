#include "scope/notify.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>

#include "base/error.h"

/* Since Linux 6.6: the two sides take turns on one CPU. */
#define SET_LISTENER_FLAGS SECCOMP_IOW(4, uint64_t)
#define SYNC_WAKE_UP 1UL

int
notify_begin(struct watch *listener, const struct passed_fds *passed)
{
	listener->fd = passed->count == 1 ? passed->fds[0] : fail(EMFILE);
	if (listener->fd == -1 || watch_for(listener, EPOLLIN) == -1) {
		watch_close(listener);
		return -1;
	}
	ioctl(listener->fd, SET_LISTENER_FLAGS, SYNC_WAKE_UP);
	return 0;
}

/* ENOENT means that the process was interrupted or killed meanwhile. */
int
notify_answer(const struct watch *listener, pid_t keeper)
{
	struct seccomp_notif call = { 0 };

	if (ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_RECV, &call) == 0) {
		struct seccomp_notif_resp answer = { .id = call.id };

		if ((pid_t)call.pid == keeper)
			answer.flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE;
		else
			answer.error = -EPERM;
		if (ioctl(listener->fd, SECCOMP_IOCTL_NOTIF_SEND, &answer) == 0)
			return 0;
	}
	return errno == ENOENT || errno == EINTR ? 0 : -1;
}
