/*
 * A library is known by its address and its build ID.  One that has no build ID is known by its
 * file instead: the inode, which cannot be reused while the scope maps it, and the time of its last
 * change, which tells if it was overwritten in place.  That is slower, as it reads all mappings.
 */
#include "proto/code_map.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/message.h"
#include "base/module.h"

#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#endif

struct code {
	uintptr_t start, end, base;
	uint64_t inode;  /* 0 for the program, which cannot change, and for code that has no file */
	int64_t changed; /* 0 if it is not known */
	char build_id[BUILD_ID_SIZE];
};

/* Packets hold whole entries, and one of a single byte marks the end. */
enum { PACKET_ENTRIES = 32 };

static bool
contains(uintptr_t start, uintptr_t end, uintptr_t address)
{
	return address >= start && address < end;
}

static void
identify(struct code *code, const struct code_range *range)
{
	struct module module;
	struct stat file;

	memset(code, 0, sizeof(*code));
	code->start = range->start;
	code->end = range->end;
	code->base = range->base;
	if (range->mapping.inode == 0 || contains(range->start, range->end, getauxval(AT_ENTRY)))
		return;
	code->inode = range->mapping.inode;
	if (module_at(&module, range->base, range->path) && module.build_id[0] != '\0')
		memcpy(code->build_id, module.build_id, sizeof(code->build_id));
	else if (fstatat(AT_FDCWD, range->path, &file, 0) == 0 &&
	    file.st_ino == range->mapping.inode)
		code->changed = file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec;
}

/* Returns the place for that many more entries, or NULL. */
static struct code *
reserve(struct code_map *map, size_t more)
{
	struct code *entries = reallocarray(map->entries, map->count + more, sizeof(*entries));

	return entries != NULL ? (map->entries = entries) + map->count : NULL;
}

int
code_map_read(struct code_map *map)
{
	FILE *maps = procfs_open_maps();
	struct code_range range = { 0 };
	int result;

	while ((result = module_next_range(maps, &range)) == 1 && reserve(map, 1) != NULL)
		identify(&map->entries[map->count++], &range);
	procfs_close_maps(maps);
	return result == 0 ? 0 : -1;
}

void
code_map_free(struct code_map *map)
{
	free(map->entries);
	*map = (struct code_map){ 0 };
}

/* The program usually comes first. */
static const struct code *
find(const struct code_map *map, uintptr_t address)
{
	for (size_t i = 0; i < map->count; i++)
		if (contains(map->entries[i].start, map->entries[i].end, address))
			return &map->entries[i];
	return NULL;
}

/* Linux 5.14 can vouch that the page is readable, for a tenth of what module_at costs. */
static bool
is_still_loaded(const struct code *known)
{
	void *head = (void *)known->base; /* NOLINT(performance-no-int-to-ptr) */
	struct module module;
	bool is_module;

	if (known->build_id[0] == '\0')
		return false;
	if (madvise(head, MODULE_HEAD_SIZE, MADV_POPULATE_READ) == 0)
		is_module = module_identify(&module, head, known->base, "");
	else
		is_module = module_at(&module, known->base, "");
	return is_module && strcmp(module.build_id, known->build_id) == 0;
}

static bool
is_same(const struct code *known, const struct code *own)
{
	if (known->base != own->base)
		return false;
	if (known->build_id[0] != '\0' && own->build_id[0] != '\0')
		return strcmp(known->build_id, own->build_id) == 0;
	return known->inode == own->inode &&
	    (known->changed == own->changed || known->changed == 0 || own->changed == 0);
}

/* An address at which this process has no code can only mean the function that the map has. */
static int
compare_mappings(const struct code *known, uintptr_t address)
{
	FILE *maps = procfs_open_maps();
	struct code_range range = { 0 };
	struct code own;
	int result;

	while ((result = module_next_range(maps, &range)) == 1 &&
	    !contains(range.start, range.end, address))
		continue;
	procfs_close_maps(maps);
	if (result != 1)
		return result;
	identify(&own, &range);
	return is_same(known, &own) ? 0 : fail(ELIBACC);
}

int
code_map_check(const struct code_map *map, any_function *function)
{
	const struct code *known = find(map, (uintptr_t)function);

	if (known == NULL)
		return fail(ELIBACC);
	if (known->inode == 0 || is_still_loaded(known))
		return 0;
	return compare_mappings(known, (uintptr_t)function);
}

int
code_map_send(int socket, const struct code_map *map)
{
	for (size_t i = 0; i < map->count; i += PACKET_ENTRIES) {
		size_t size = MIN(PACKET_ENTRIES, map->count - i) * sizeof(struct code);

		if (message_send(socket, &map->entries[i], size, NULL, 0) == -1)
			return -1;
	}
	return message_send(socket, "", 1, NULL, 0) == -1 ? -1 : 0;
}

int
code_map_receive(int socket, struct code_map *map)
{
	struct code *room = reserve(map, PACKET_ENTRIES);
	struct passed_fds passed;
	ssize_t size;

	if (room == NULL)
		return -1;
	size = message_receive(socket, room, PACKET_ENTRIES * sizeof(*room), &passed, 0);
	if (size <= 0)
		return size == 0 ? fail(EPIPE) : -1;
	map->count += (size_t)size / sizeof(*room);
	return size > 1;
}
