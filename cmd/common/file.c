#include "common/file.h"

#include <errno.h>
#include <unistd.h>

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
