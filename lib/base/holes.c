#include "base/holes.h"

#include <sys/mman.h>
#include <unistd.h>

#include "base/error.h"
#include "base/procfs.h"
#include "base/threads.h"

/* /proc/self has no memory once the main thread has ended. */
static int
count_pages(uint64_t *pages)
{
	return procfs_number("/proc/thread-self/statm", STATM_SIZE, pages);
}

int
layout_open(struct layout *layout)
{
	threads_note();
	if ((layout->maps = fopen("/proc/thread-self/maps", "re")) == NULL)
		return errno == ENOENT ? fail(ENOSYS) : -1;
	if (count_pages(&layout->pages) == 0)
		return 0;
	layout_close(layout);
	return -1;
}

void
layout_close(struct layout *layout)
{
	int error = errno;

	fclose(layout->maps);
	errno = error;
}

/* msync only asks.  A sanitizer would take offence at an mmap over its own memory. */
static int
plug_if_missing(void *start, size_t size, uint64_t *pages)
{
	const int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_FIXED_NOREPLACE;

	if (msync(start, size, MS_ASYNC) == 0)
		return 0;
	/* With EEXIST, another thread has extended it since the fork. */
	if (mmap(start, size, PROT_NONE, flags, -1, 0) == MAP_FAILED)
		return errno == EEXIST ? 0 : -1;
	*pages += size / (size_t)getpagesize();
	return 0;
}

static int
plug_listed(const struct layout *layout, uint64_t pages)
{
	char *start, *end;

	while (fscanf(layout->maps, "%p-%p%*[^\n]", (void **)&start, (void **)&end) == 2) {
		/* The list ends with a page of the kernel's, on some machines. */
		if ((uint64_t)(uintptr_t)start >> 63 != 0)
			return 0;
		if (plug_if_missing(start, (size_t)(end - start), &pages) == -1)
			return -1;
		/* Other threads would be adding to the list, and so to the count. */
		if (pages == layout->pages && threads_were_none())
			return 0;
	}
	return feof(layout->maps) && !ferror(layout->maps) ? 0 : fail(EIO);
}

int
layout_plug_holes(const struct layout *layout)
{
	static char buffer[BUFSIZ]; /* one from malloc could land in a hole */
	uint64_t pages;

	if (count_pages(&pages) == -1)
		return -1;
	if (pages == layout->pages)
		return 0;
	setvbuf(layout->maps, buffer, _IOFBF, sizeof(buffer));
	return plug_listed(layout, pages);
}
