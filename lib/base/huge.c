/*
 * A fork copies one page-table entry for each page, be that 4 KiB or 2 MiB.  A child that writes to
 * a huge page still copies only the small page that it touches.
 *
 * MADV_COLLAPSE (Linux 6.1) fills in the pages that are missing from a block, and copies those that
 * another process shares.  Both take new memory, so it gets only blocks in which such pages would
 * add at most a tenth to the process's own.
 *
 * Only pagemap tells which pages are shared, and a process that is not dumpable, as after a change
 * of user, may not read its own.  It has to assume that every shared page will be copied, and may
 * fill in only as many as then leave it within that tenth.
 */
#include "base/huge.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/fd.h"
#include "base/procfs.h"

#ifndef MADV_COLLAPSE
#define MADV_COLLAPSE 25
#endif

/* From an entry of /proc/self/pagemap. */
#define PAGE_IS_UNSHARED (UINT64_C(1) << 56)
#define PAGE_IS_PRESENT (UINT64_C(1) << 63)

/* A mapping this many times as large as all memory in use, like a sanitizer's, is not searched. */
enum { SPARSEST = 256 };

struct search {
	int socket, pagemap;
	size_t page_size, block_size, pages_in_block;
	uint64_t largest_mapping, most_in_use;
	uint64_t *entries; /* room for those of one block */
};

static uint64_t
bytes_in_use(void)
{
	return procfs_read_value(AT_FDCWD, "/proc/self/status", "RssAnon:") * 1024;
}

/* At least half of a shared page is counted as another process's. */
static uint64_t
most_bytes_shared(uint64_t in_use)
{
	uint64_t share = procfs_read_value(AT_FDCWD, "/proc/self/smaps_rollup", "Pss_Anon:") * 1024;

	return in_use > share ? 2 * (in_use - share) : 0;
}

static size_t
count_own_pages(const struct search *search, char *block)
{
	const uint64_t wanted = PAGE_IS_PRESENT | PAGE_IS_UNSHARED;
	unsigned char *is_resident = (unsigned char *)search->entries;
	size_t count = 0;

	if (search->pagemap == -1) {
		if (mincore(block, search->block_size, is_resident) == 0)
			for (size_t i = 0; i < search->pages_in_block; i++)
				count += is_resident[i] & 1;
	} else if (fd_read_at(search->pagemap, search->entries,
	               search->pages_in_block * sizeof(wanted),
	               (uint64_t)((uintptr_t)block / search->page_size) * sizeof(wanted)) == 0) {
		for (size_t i = 0; i < search->pages_in_block; i++)
			count += (search->entries[i] & wanted) == wanted;
	}
	return count;
}

/* EAGAIN comes from a page that is busy for the moment. */
static int
collapse(void *block, size_t size)
{
	if (madvise(block, size, MADV_COLLAPSE) == 0)
		return 0;
	return errno == EAGAIN ? madvise(block, size, MADV_COLLAPSE) : -1;
}

/* Returns whether to go on.  Once memory has run out, each try would make the kernel hunt for it.
 */
static bool
collapse_if_dense(const struct search *search, char *block)
{
	size_t own = count_own_pages(search, block);

	if (search->pages_in_block - own > own / 10)
		return true;
	if (bytes_in_use() > search->most_in_use ||
	    poll(&(struct pollfd){ .fd = search->socket }, 1, 0) == 1)
		return false;
	return collapse(block, search->block_size) == 0 || (errno != ENOMEM && errno != EBUSY);
}

static bool
collapse_mapping(const struct search *search, const struct mapping *mapping)
{
	size_t size = search->block_size, length = (size_t)(mapping->end - mapping->start);

	if (mapping->inode != 0 || mapping->mode[0] != 'r' || length > search->largest_mapping)
		return true;
	for (size_t at = -(uintptr_t)mapping->start % size; at + size <= length; at += size)
		if (!collapse_if_dense(search, mapping->start + at))
			return false;
	return true;
}

static void
collapse_all(const struct search *search)
{
	FILE *maps = procfs_open_maps();
	struct mapping mapping;

	while (procfs_next_mapping(maps, &mapping) == 1 && collapse_mapping(search, &mapping))
		continue;
	procfs_close_maps(maps);
}

void
huge_collapse(int socket)
{
	struct search search = {
		.socket = socket,
		.page_size = (size_t)getpagesize(),
		.block_size = (size_t)procfs_read_value(
		    AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", ""),
	};
	uint64_t in_use = bytes_in_use();

	if (search.block_size == 0 || in_use < search.block_size)
		return;
	search.pages_in_block = search.block_size / search.page_size;
	search.largest_mapping = in_use * SPARSEST;
	search.most_in_use = in_use + in_use / 10;
	if ((search.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) == -1)
		search.most_in_use -= MIN(in_use, most_bytes_shared(in_use) + search.block_size);
	if ((search.entries = calloc(search.pages_in_block, sizeof(*search.entries))) != NULL)
		collapse_all(&search);
	free(search.entries);
	fd_close(&search.pagemap);
}
