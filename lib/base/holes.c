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
	if ((layout->maps = procfs_open_maps()) == NULL)
		return -1;
	if (count_pages(&layout->pages) == 0)
		return 0;
	layout_close(layout);
	return -1;
}

void
layout_close(struct layout *layout)
{
	procfs_close_maps(layout->maps);
}

/* msync tells whether the range is mapped.  Trying mmap first would upset a sanitizer. */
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
	struct mapping next;
	int result;

	while ((result = procfs_next_mapping(layout->maps, &next)) == 1) {
		/* On some machines the list ends with a page of the kernel's. */
		if ((uint64_t)(uintptr_t)next.start >> 63 != 0)
			return 0;
		if (plug_if_missing(next.start, (size_t)(next.end - next.start), &pages) == -1)
			return -1;
		/* The count proves that all holes are found, unless threads can add mappings. */
		if (pages == layout->pages && threads_were_none())
			return 0;
	}
	return result;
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
