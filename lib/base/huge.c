/*
 * A fork copies one page-table entry for each page, be that 4 KiB or 2 MiB.  A child that writes to
 * a huge page still copies only the small page that it touches.
 *
 * MADV_COLLAPSE (Linux 6.1) fills in the pages that are missing from a block, and copies those that
 * another process shares.  Both take new memory, so it gets only blocks in which such pages would
 * add at most a tenth to the process's own.
 */
#include "base/huge.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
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
	int pagemap;
	size_t page_size, block_size, pages_in_block;
	uint64_t largest_mapping;
	uint64_t *entries; /* room for those of one block */
};

static bool
is_dense(const struct search *search, uintptr_t block)
{
	const uint64_t wanted = PAGE_IS_PRESENT | PAGE_IS_UNSHARED;
	size_t own = 0;

	if (fd_read_at(search->pagemap, search->entries, search->pages_in_block * sizeof(wanted),
	        (uint64_t)(block / search->page_size) * sizeof(wanted)) == -1)
		return false;
	for (size_t i = 0; i < search->pages_in_block; i++)
		own += (search->entries[i] & wanted) == wanted;
	return search->pages_in_block - own <= own / 10;
}

/* EAGAIN comes from a page that is busy for the moment. */
static int
collapse(void *block, size_t size)
{
	if (madvise(block, size, MADV_COLLAPSE) == 0)
		return 0;
	return errno == EAGAIN ? madvise(block, size, MADV_COLLAPSE) : -1;
}

/* Returns false when memory has run out, since each further try would make the kernel hunt for it.
 */
static bool
collapse_mapping(const struct search *search, const struct mapping *mapping)
{
	size_t size = search->block_size, length = (size_t)(mapping->end - mapping->start);

	if (mapping->inode != 0 || mapping->mode[0] != 'r' || length > search->largest_mapping)
		return true;
	for (size_t at = -(uintptr_t)mapping->start % size; at + size <= length; at += size)
		if (is_dense(search, (uintptr_t)mapping->start + at) &&
		    collapse(mapping->start + at, size) == -1 &&
		    (errno == ENOMEM || errno == EBUSY))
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
huge_collapse(void)
{
	struct search search = {
		.page_size = (size_t)getpagesize(),
		.block_size = (size_t)procfs_read_value(
		    AT_FDCWD, "/sys/kernel/mm/transparent_hugepage/hpage_pmd_size", ""),
	};
	uint64_t in_use = procfs_read_value(AT_FDCWD, "/proc/self/status", "RssAnon:") * 1024;

	if (search.block_size == 0 || in_use < search.block_size ||
	    (search.pagemap = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)) == -1)
		return;
	search.pages_in_block = search.block_size / search.page_size;
	search.largest_mapping = in_use * SPARSEST;
	if ((search.entries = calloc(search.pages_in_block, sizeof(*search.entries))) != NULL)
		collapse_all(&search);
	free(search.entries);
	fd_close(&search.pagemap);
}
