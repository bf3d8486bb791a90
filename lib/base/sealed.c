#include "base/sealed.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { ALL_SEALS = F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_WRITE };

uint64_t
sealed_most_bytes(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 ? limit.rlim_cur : 0;
}

int
sealed_create(const char *name, uint64_t size)
{
	int fd;

	if (size > sealed_most_bytes())
		return fail(EFBIG);
	fd = fd_lift(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (fd != -1 &&
	    (ftruncate(fd, (off_t)size) == -1 || fcntl(fd, F_ADD_SEALS, F_SEAL_GROW) == -1))
		fd_close(&fd);
	return fd;
}

int
sealed_finish(int fd)
{
	return fcntl(fd, F_ADD_SEALS, ALL_SEALS);
}

int64_t
sealed_size(int fd)
{
	int seals = fcntl(fd, F_GET_SEALS);
	struct stat status;

	if (seals == -1)
		return -1;
	if ((seals & ALL_SEALS) != ALL_SEALS)
		return fail(EPROTO);
	return fstat(fd, &status) == 0 ? status.st_size : -1;
}
