#include "base/fd.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/error.h"
#include "base/kernel.h"

/* Where fd is, or belongs.  Lists are mostly built in rising order, so look from the end. */
static size_t
position(const struct fd_list *list, int fd)
{
	size_t at = list->count;

	while (at > 0 && list->fds[at - 1] >= fd)
		at--;
	return at;
}

bool
fd_list_has(const struct fd_list *list, int fd)
{
	size_t at = position(list, fd);

	return at < list->count && list->fds[at] == fd;
}

int
fd_list_add(struct fd_list *list, int fd)
{
	if (fd_list_has(list, fd))
		return 0;

	size_t at = position(list, fd);
	int *fds = reallocarray(list->fds, list->count + 1, sizeof(*fds));

	if (fds == NULL)
		return -1;
	memmove(fds + at + 1, fds + at, (list->count - at) * sizeof(*fds));
	fds[at] = fd;
	list->fds = fds;
	list->count++;
	return 0;
}

int
fd_list_open(struct fd_list *list)
{
	DIR *directory = opendir("/proc/self/fd");
	const struct dirent *entry;
	int error;

	if (directory == NULL)
		return -1;
	while (errno = 0, (entry = readdir(directory)) != NULL) {
		int fd = (int)strtol(entry->d_name, NULL, 10);

		if (entry->d_name[0] != '.' && fd != dirfd(directory) &&
		    fd_list_add(list, fd) == -1)
			break;
	}
	error = errno;
	closedir(directory);
	return error == 0 ? 0 : fail(error);
}

void
fd_list_free(struct fd_list *list)
{
	free(list->fds);
	*list = (struct fd_list){ 0 };
}

void
fd_close(int *fd)
{
	int error = errno;

	if (*fd != -1)
		close(*fd);
	*fd = -1;
	errno = error;
}

void
fd_close_all(int *fds, size_t count)
{
	for (size_t i = 0; i < count; i++)
		fd_close(&fds[i]);
}

int
fd_read_at(int fd, void *room, size_t size, uint64_t offset)
{
	for (ssize_t done; size > 0;
	     room = (char *)room + done, size -= (size_t)done, offset += (size_t)done)
		if ((done = TEMP_FAILURE_RETRY(pread(fd, room, size, (off_t)offset))) <= 0)
			return done == 0 ? fail(EIO) : -1;
	return 0;
}

int
fd_write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (ssize_t done; size > 0;
	     data = (const char *)data + done, size -= (size_t)done, offset += (size_t)done)
		if ((done = TEMP_FAILURE_RETRY(pwrite(fd, data, size, (off_t)offset))) == -1)
			return -1;
	return 0;
}

void
parts_consume(struct iovec **parts, size_t *count, size_t size)
{
	for (; *count > 0 && size >= (*parts)->iov_len; ++*parts, --*count) {
		size -= (*parts)->iov_len;
		(*parts)->iov_len = 0;
	}
	if (*count > 0)
		**parts =
		    (struct iovec){ (char *)(*parts)->iov_base + size, (*parts)->iov_len - size };
}

int
fd_write_all(int fd, struct iovec *parts, size_t count)
{
	while (count > 0) {
		ssize_t sent = TEMP_FAILURE_RETRY(writev(fd, parts, (int)count));

		if (sent != -1)
			parts_consume(&parts, &count, (size_t)sent);
		else if (errno == EAGAIN)
			poll(&(struct pollfd){ .fd = fd, .events = POLLOUT }, 1, -1);
		else
			return -1;
	}
	return 0;
}

ssize_t
fd_read_text(int directory, const char *path, char *text, size_t size)
{
	int fd = openat(directory, path, O_RDONLY | O_OWN | O_NONBLOCK);
	ssize_t length = fd != -1 ? read(fd, text, size - 1) : -1;

	fd_close(&fd);
	text[length != -1 ? length : 0] = '\0';
	return length;
}

int
fd_write_text(int directory, const char *path, const char *text)
{
	int fd = openat(directory, path, O_WRONLY | O_OWN);
	ssize_t size = fd != -1 ? write(fd, text, strlen(text)) : -1;

	fd_close(&fd);
	return size == -1 ? -1 : 0;
}

char *
fd_link(char link[FD_LINK_SIZE], int fd)
{
	snprintf(link, FD_LINK_SIZE, "/proc/self/fd/%d", fd);
	return link;
}

static int
close_gaps(const struct fd_list *keep)
{
	unsigned next = 0;

	for (size_t i = 0; i < keep->count; i++) {
		unsigned fd = (unsigned)keep->fds[i];

		if (fd > next && syscall(SYS_close_range, next, fd - 1, 0) == -1)
			return -1;
		next = fd + 1;
	}
	return (int)syscall(SYS_close_range, next, ~0U, 0);
}

int
fd_close_except(const struct fd_list *keep)
{
	struct fd_list open = { 0 };
	int result;

	if (close_gaps(keep) == 0)
		return 0;
	/* Some containers refuse close_range. */
	result = fd_list_open(&open);
	for (size_t i = 0, kept = 0; i < open.count; i++) {
		while (kept < keep->count && keep->fds[kept] < open.fds[i])
			kept++;
		if (kept == keep->count || keep->fds[kept] != open.fds[i])
			fd_close(&open.fds[i]);
	}
	fd_list_free(&open);
	return result;
}

bool
fd_raise_limit(struct rlimit *old)
{
	return getrlimit(RLIMIT_NOFILE, old) == 0 && old->rlim_cur < old->rlim_max &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ old->rlim_max, old->rlim_max }) == 0;
}

int
fd_copy(int fd)
{
	return fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
}

int
fd_lift(int fd)
{
	if (fd == -1 || fd > STDERR_FILENO)
		return fd;

	int copy = fd_copy(fd);

	fd_close(&fd);
	return copy;
}

int
fd_socket_pair(int type, int ends[2])
{
	if (socketpair(AF_UNIX, type | SOCK_CLOEXEC, 0, ends) == -1)
		return -1;
	ends[0] = fd_lift(ends[0]);
	ends[1] = fd_lift(ends[1]);
	if (ends[0] != -1 && ends[1] != -1)
		return 0;
	fd_close_all(ends, 2);
	return -1;
}

static int
step_aside(int *fd, int number)
{
	if (*fd != number)
		return 0;

	int copy = fd_copy(*fd);

	if (copy == -1)
		return -1;
	*fd = copy;
	return 0;
}

static int
move_to(int fd, int number)
{
	if (fd == number)
		return fcntl(fd, F_SETFD, 0);
	if (dup2(fd, number) == -1)
		return -1;
	close(fd);
	return 0;
}

int
fd_place(weft_descriptor *moves, size_t count, int *spared, size_t spared_count)
{
	for (size_t i = 0; i < count; i++) {
		for (size_t later = i + 1; later < count; later++)
			if (step_aside(&moves[later].fd, moves[i].as) == -1)
				return -1;
		for (size_t j = 0; j < spared_count; j++)
			if (step_aside(&spared[j], moves[i].as) == -1)
				return -1;
		if (move_to(moves[i].fd, moves[i].as) == -1)
			return -1;
	}
	return 0;
}
