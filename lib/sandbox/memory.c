#include "sandbox/memory.h"

#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/procfs.h"

static int
unshare_mapping(void *start, size_t size, bool is_writable)
{
	/* It is of a file that was opened for reading, such as libc's character set tables. */
	if (!is_writable && mprotect(start, size, PROT_READ | PROT_WRITE) == -1 && errno == EACCES)
		return 0;
	/* The addresses stay taken, so that a stale pointer faults. */
	if (mmap(start, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED, -1, 0) ==
	    MAP_FAILED)
		return -1;
	return 0;
}

static int
unshare_listed(FILE *maps, const void *const spared[2])
{
	char *start, *end, mode[sizeof("rwxs")];

	while (fscanf(maps, "%p-%p %4s%*[^\n]", (void **)&start, (void **)&end, mode) == 3)
		if (mode[3] == 's' && start != spared[0] && start != spared[1] &&
		    unshare_mapping(start, (size_t)(end - start), mode[1] == 'w') == -1)
			return -1;
	return feof(maps) && !ferror(maps) ? 0 : fail(EIO);
}

int
memory_unshare(const void *const spared[2])
{
	FILE *maps = fopen("/proc/self/maps", "re");
	int error;

	if (maps == NULL)
		return -1;
	error = unshare_listed(maps, spared) == 0 ? 0 : errno;
	fclose(maps);
	return error == 0 ? 0 : fail(error);
}

/* The kernel does the writing, because a string from putenv may be a constant. */
static int
wipe_strings(char **strings)
{
	int zeros = open("/dev/zero", O_RDONLY | O_CLOEXEC), result = 0;

	if (zeros == -1)
		return -1;
	for (; strings != NULL && *strings != NULL && result == 0; strings++)
		if (read(zeros, *strings, strlen(*strings)) == -1 && errno != EFAULT)
			result = -1;
	fd_close(&zeros);
	return result;
}

int
memory_wipe_environment(void)
{
	uint64_t start, end;

	if (procfs_number("/proc/self/stat", STAT_ENVIRONMENT_START, &start) == -1 ||
	    procfs_number("/proc/self/stat", STAT_ENVIRONMENT_END, &end) == -1 ||
	    wipe_strings(environ) == -1)
		return -1;
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel gives it as a number */
	explicit_bzero((void *)(uintptr_t)start, (size_t)(end - start));
	return 0;
}
