#include "common/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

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
is_same_file(int fd, int other)
{
	struct stat a, b;

	return fstat(fd, &a) == 0 && fstat(other, &b) == 0 && a.st_dev == b.st_dev &&
	    a.st_ino == b.st_ino;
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
	char link[32];

	if (fstat(fd, &status) == -1 || !S_ISREG(status.st_mode))
		return NULL;
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	return realpath(link, NULL);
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

size_t
allow_descriptors(void)
{
	struct rlimit limit = { 0 };

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < limit.rlim_max &&
	    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ limit.rlim_max, limit.rlim_max }) == 0)
		return (size_t)limit.rlim_max;
	return (size_t)limit.rlim_cur;
}

int
open_directory(int at, const char *name)
{
	return openat(at, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
}

DIR *
list_directory(int at, const char *name)
{
	int fd = open_directory(at, name);
	DIR *entries = fd != -1 ? fdopendir(fd) : NULL;

	if (fd != -1 && entries == NULL)
		close(fd);
	return entries;
}

bool
is_dot(const char *name)
{
	return strcmp(name, ".") == 0 || strcmp(name, "..") == 0;
}

bool
is_empty_directory(int fd)
{
	DIR *entries = list_directory(fd, ".");
	const struct dirent *entry;

	if (entries == NULL)
		return false;
	while ((entry = readdir(entries)) != NULL && is_dot(entry->d_name))
		continue;
	closedir(entries);
	return entry == NULL;
}
