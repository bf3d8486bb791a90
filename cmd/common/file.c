#include "common/file.h"

#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/fd.h"

enum { READ_BYTES = 64 << 10 };

int
read_at(int fd, void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t more = pread(fd, (char *)data + done, size - done, (off_t)(offset + done));

		if (more == 0)
			errno = EIO;
		if (more <= 0)
			return -1;
		done += (size_t)more;
	}
	return 0;
}

int
read_whole(int fd, struct text *text)
{
	ssize_t size;

	while (
	    (size = pread(fd, text_reserve(text, READ_BYTES), READ_BYTES, (off_t)text->size)) > 0)
		text_resize(text, text->size + (size_t)size);
	text_resize(text, text->size);
	return (int)size;
}

int
write_at(int fd, const void *data, size_t size, uint64_t offset)
{
	for (size_t done = 0; done < size;) {
		ssize_t more =
		    pwrite(fd, (const char *)data + done, size - done, (off_t)(offset + done));

		if (more == -1)
			return -1;
		done += (size_t)more;
	}
	return 0;
}

bool
is_same_inode(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool
is_same_file(int fd, int other)
{
	struct stat a, b;

	return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && is_same_inode(&a, &b);
}

bool
is_pipe(int fd)
{
	struct stat status;

	return fstat(fd, &status) == 0 && (S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode));
}

/* Only root may give a file away, but anyone may keep its group. */
int
copy_access(int from, int to)
{
	struct stat status;

	if (fstat(from, &status) == -1)
		return -1;
	if (fchown(to, geteuid() == 0 ? status.st_uid : (uid_t)-1, status.st_gid) == -1 &&
	    errno != EPERM && errno != EINVAL)
		return -1;
	return fchmod(to, status.st_mode & ACCESSPERMS) == -1 && errno != EPERM ? -1 : 0;
}

char *
name_of_file(int fd)
{
	struct stat status;
	char link[FD_LINK_SIZE];

	if (fstat(fd, &status) == -1 || !S_ISREG(status.st_mode))
		return NULL;
	return realpath(fd_link(link, fd), NULL);
}

off_t
next_write_offset(int fd)
{
	struct stat status = { 0 };

	if ((fcntl(fd, F_GETFL) & O_APPEND) == 0)
		return lseek(fd, 0, SEEK_CUR);
	fstat(fd, &status);
	return status.st_size;
}

int
close_keeping_errno(int fd, int result)
{
	int error = errno;

	if (close(fd) == -1 && result != -1)
		return -1;
	errno = error;
	return result;
}

int
open_directory(int at, const char *name)
{
	return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

void
flush_stdout(void)
{
	if (fflush(stdout) == EOF || ferror(stdout))
		err(EXIT_TROUBLE, "standard output");
}
