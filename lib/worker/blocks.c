/*
 * A worker inherits the caller's heap, with any leaks in it, and the fork has cut off still more
 * blocks from what pointed to them.  No task is to blame for those.  The sanitizer can be told to
 * ignore a block, but has no way to list them, so every address that could start one is tried.
 *
 * The tasks' own blocks are kept in a hash table.  Any thread may change it, and may fork at any
 * time, so it has no lock.  It is not on the heap, where the sanitizer would follow its pointers.
 */
#include "worker/blocks.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/procfs.h"
#include "worker/sanitizer_api.h"

enum { PLACE_BITS = 17, WINDOW = 32, ENTRY_COUNT = (1 << PLACE_BITS) + WINDOW };
enum { BLOCK_ALIGNMENT = 2 * sizeof(void *), MOST_BESIDE_HEAP = 1 << 30 };

struct block {
	_Atomic uintptr_t start; /* 0 in a free entry */
	size_t size;
};

/* A block lies somewhere in the WINDOW entries from its place. */
static struct block *table;
static _Atomic uint64_t sum_of_hashes;
static uint64_t last_sum;
static atomic_bool has_overflowed;

static uint64_t
hash(const void *start)
{
	return (uintptr_t)start * UINT64_C(0x9e3779b97f4a7c15);
}

/* Returns the entry, or NULL if none that could hold the block has the old value. */
static struct block *
replace(const void *start, uintptr_t old, uintptr_t new)
{
	struct block *entry = &table[hash(start) >> (64 - PLACE_BITS)];

	for (const struct block *end = entry + WINDOW; entry < end; entry++)
		if (entry->start == old &&
		    atomic_compare_exchange_strong(&entry->start, &(uintptr_t){ old }, new))
			return entry;
	return NULL;
}

static void
on_malloc(const void *start, size_t size)
{
	struct block *entry;

	if (table == NULL || start == NULL)
		return;
	if ((entry = replace(start, 0, (uintptr_t)start)) == NULL) {
		has_overflowed = true;
		return;
	}
	entry->size = size;
	sum_of_hashes += hash(start);
}

static void
on_free(const void *start)
{
	if (table != NULL && start != NULL && replace(start, (uintptr_t)start, 0) != NULL)
		sum_of_hashes -= hash(start);
}

int
blocks_begin(void)
{
	static bool has_hooks;
	void *memory;

	if (!has_hooks && !(has_hooks = heap_add_hooks(on_malloc, on_free) != 0))
		return -1;
	memory = mmap(NULL, ENTRY_COUNT * sizeof(*table), PROT_READ | PROT_WRITE,
	    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	if (memory == MAP_FAILED)
		return -1;
	sum_of_hashes = last_sum = 0;
	has_overflowed = false;
	table = memory;
	return 0;
}

void
blocks_end(void)
{
	if (table != NULL)
		munmap(table, ENTRY_COUNT * sizeof(*table));
	table = NULL;
}

bool
blocks_have_changed(void)
{
	uint64_t before = last_sum;

	last_sum = sum_of_hashes;
	return has_overflowed || (last_sum != 0 && last_sum != before);
}

/* ---- Excusing the others ---- */

/* The tasks' own blocks that lie ahead of the address that is being tried, in order. */
struct ahead {
	const struct block *next, *end;
};

static void
excuse(const char *address, struct ahead *own)
{
	uintptr_t number = (uintptr_t)address;

	while (own->next < own->end && own->next->start + MAX(own->next->size, 1) <= number)
		own->next++;
	if (own->next < own->end && own->next->start <= number)
		return;
	/* That is quicker, but only AddressSanitizer can be asked it of any address. */
	if (asan_has_report == NULL || heap_has_block_at(address))
		lsan_ignore(address);
}

/* A page that was never used has no block's header in it, but may be the first of a large block. */
static void
excuse_mapping(const struct mapping *mapping, struct ahead *own)
{
	size_t page_size = (size_t)getpagesize();
	unsigned char is_used[1024];

	for (char *page = mapping->start; page < mapping->end;) {
		size_t count = MIN((size_t)(mapping->end - page) / page_size, sizeof(is_used));

		if (mincore(page, count * page_size, is_used) == -1)
			return;
		for (size_t i = 0; i < count; i++, page += page_size)
			for (size_t at = 0; at < (is_used[i] & 1 ? page_size : 1);
			     at += BLOCK_ALIGNMENT)
				excuse(page + at, own);
	}
}

/* The sanitizer's shadow memory is too vast to try. */
static bool
may_be_heap(const struct mapping *mapping)
{
	return mapping->inode == 0 && mapping->mode[1] == 'w' &&
	    (size_t)(mapping->end - mapping->start) <= heap_size() + MOST_BESIDE_HEAP;
}

static int
compare_blocks(const void *first, const void *second)
{
	const struct block *a = first, *b = second;

	return (a->start > b->start) - (a->start < b->start);
}

static int
excuse_all_but(struct ahead own)
{
	FILE *maps = procfs_open_maps();
	struct mapping mapping;
	int result;

	while ((result = procfs_next_mapping(maps, &mapping)) == 1)
		if (may_be_heap(&mapping))
			excuse_mapping(&mapping, &own);
	procfs_close_maps(maps);
	return result;
}

/* If some of the tasks' blocks are not known, none is excused, lest a leak be missed. */
int
blocks_excuse_others(void)
{
	struct block *own;
	size_t count = 0;
	int result;

	if (has_overflowed)
		return 0;
	if ((own = calloc(ENTRY_COUNT, sizeof(*own))) == NULL)
		return -1;
	for (size_t i = 0; i < ENTRY_COUNT; i++)
		if (table[i].start != 0)
			own[count++] = table[i];
	qsort(own, count, sizeof(*own), compare_blocks);
	result = excuse_all_but((struct ahead){ own, own + count });
	free(own);
	return result;
}
