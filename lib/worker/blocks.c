/*
 * The sanitizer can be told to ignore the block at an address, but has no way to list its blocks.
 * So enough addresses are tried that each block is hit.
 */
#include "worker/blocks.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/procfs.h"
#include "worker/sanitizer_api.h"

enum { BLOCK_ALIGNMENT = 2 * sizeof(void *), MOST_BESIDE_HEAP = 1 << 30 };

/* Its allocator keeps all small blocks in one range of at most this size, and maps the others. */
#define SMALL_BLOCK_RANGE (UINT64_C(4) << 40)

/* Returns how far on the next block could begin.  Only AddressSanitizer may be asked about any. */
static size_t
excuse(const char *address)
{
	bool is_asan = asan_start != NULL;

	if (is_asan && !heap_has_block_at(address))
		return BLOCK_ALIGNMENT;
	lsan_ignore(address);
	return is_asan ? roundup(MAX(heap_block_size(address), 1), (size_t)BLOCK_ALIGNMENT) :
	                 BLOCK_ALIGNMENT;
}

/* A page that was never used has no header of a block in it. */
static bool
may_have_small_blocks(char *page, uintptr_t small_block)
{
	uint64_t distance = MAX((uintptr_t)page, small_block) - MIN((uintptr_t)page, small_block);
	unsigned char is_used = 1;

	return distance < SMALL_BLOCK_RANGE && (mincore(page, 1, &is_used) == -1 || (is_used & 1));
}

/* A try outside the range of small blocks is slow: it goes through the list of all large ones. */
static void
excuse_mapping(const struct mapping *mapping, uintptr_t small_block)
{
	size_t page_size = (size_t)getpagesize();
	const char *next = mapping->start;

	for (char *page = mapping->start; page < mapping->end; page += page_size) {
		lsan_ignore(page);
		if (may_have_small_blocks(page, small_block))
			for (next = MAX(next, page); next < page + page_size;)
				next += excuse(next);
	}
}

/* The sanitizer's shadow memory is too vast to try. */
static bool
may_be_heap(const struct mapping *mapping)
{
	return mapping->inode == 0 && mapping->mode[1] == 'w' &&
	    (size_t)(mapping->end - mapping->start) <= heap_size() + MOST_BESIDE_HEAP;
}

int
blocks_excuse_all(void)
{
	void *small_block = malloc(1);
	struct mapping mapping;
	FILE *maps;
	int result;

	if (small_block == NULL)
		return -1;
	maps = procfs_open_maps();
	while ((result = procfs_next_mapping(maps, &mapping)) == 1)
		if (may_be_heap(&mapping))
			excuse_mapping(&mapping, (uintptr_t)small_block);
	procfs_close_maps(maps);
	free(small_block);
	return result;
}
