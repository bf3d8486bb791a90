#include "base/sealed.h"

#include <fcntl.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { ALL_SEALS = F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_WRITE };
enum { MANY_MAPPINGS = 4096 };

static atomic_size_t mapping_count, mapped_bytes;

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

static size_t
in_pages(size_t size)
{
	return roundup(size, (size_t)getpagesize());
}

void *
sealed_map(int fd, size_t size)
{
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE, fd, 0);

	if (memory == MAP_FAILED)
		return NULL;
	atomic_fetch_add(&mapping_count, 1);
	atomic_fetch_add(&mapped_bytes, in_pages(size));
	return memory;
}

bool
sealed_has_many_mappings(void)
{
	return atomic_load(&mapping_count) >= MANY_MAPPINGS;
}

void
sealed_unmap(const void *memory, size_t size)
{
	munmap((void *)memory, size);
	atomic_fetch_sub(&mapping_count, 1);
	atomic_fetch_sub(&mapped_bytes, in_pages(size));
}

size_t
sealed_mapped_bytes(void)
{
	return atomic_load(&mapped_bytes);
}
