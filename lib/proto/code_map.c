/*
 * A library is known by its address and its build ID.  One that has no build ID is known by its
 * file instead: the inode, which cannot be reused while the scope maps it, and the time of its last
 * change, which tells if it was overwritten in place.  That takes a look at all the mappings.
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
covers(uintptr_t start, uintptr_t end, uintptr_t address)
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
	if (range->inode == 0 || covers(range->start, range->end, getauxval(AT_ENTRY)))
		return;
	code->inode = range->inode;
	if (module_of_range(&module, range) && module.build_id[0] != '\0')
		memcpy(code->build_id, module.build_id, sizeof(code->build_id));
	else if (fstatat(AT_FDCWD, range->path, &file, 0) == 0 && file.st_ino == range->inode)
		code->changed = file.st_mtim.tv_sec * SECOND + file.st_mtim.tv_nsec;
}

/* Returns the place for that many more entries, or NULL. */
static struct code *
reserve(struct code_map *map, size_t more)
{
	size_t capacity = 2 * map->count + more;
	struct code *entries;

	if (map->capacity - map->count < more) {
		if ((entries = reallocarray(map->entries, capacity, sizeof(*entries))) == NULL)
			return NULL;
		map->entries = entries;
		map->capacity = capacity;
	}
	return map->entries + map->count;
}

struct reading {
	struct code_map *map;
	bool is_short;
};

static void
add_range(void *context, const struct code_range *range)
{
	struct reading *reading = context;

	if (reserve(reading->map, 1) == NULL)
		reading->is_short = true;
	else
		identify(&reading->map->entries[reading->map->count++], range);
}

int
code_map_read(struct code_map *map)
{
	struct reading reading = { map, false };

	if (module_walk(add_range, &reading) == -1)
		return -1;
	return reading.is_short ? fail(ENOMEM) : 0;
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
		if (covers(map->entries[i].start, map->entries[i].end, address))
			return &map->entries[i];
	return NULL;
}

/* Linux 5.14 can vouch that the page is readable, for a tenth of what module_of_range costs. */
static bool
is_still_loaded(const struct code *known)
{
	void *head = (void *)known->base; /* NOLINT(performance-no-int-to-ptr) */
	const struct code_range range = { .base = known->base, .path = "" };
	struct module module;
	bool is_module;

	if (known->build_id[0] == '\0')
		return false;
	if (madvise(head, MODULE_HEAD_SIZE, MADV_POPULATE_READ) == 0)
		is_module = module_identify(&module, head, known->base, "");
	else
		is_module = module_of_range(&module, &range);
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

struct search {
	uintptr_t address;
	struct code found; /* all zeros if there is no code at the address */
};

static void
keep_if_covering(void *context, const struct code_range *range)
{
	struct search *search = context;

	if (covers(range->start, range->end, search->address))
		identify(&search->found, range);
}

/* An address at which this process has no code can only mean the function that the map has. */
static int
compare_mappings(const struct code *known, uintptr_t address)
{
	struct search search = { .address = address };

	if (module_walk(keep_if_covering, &search) == -1)
		return -1;
	return search.found.end == 0 || is_same(known, &search.found) ? 0 : fail(ELIBACC);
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
