#include "run/machine.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "common/text.h"

/* Where a version of cgroups has the figures.  Those of a group include its descendants. */
struct hierarchy {
	const char *mount, *limits[2], *usage, *file_pages[2];
};

static const struct hierarchy VERSION_1 = { "/sys/fs/cgroup/memory", { "memory.limit_in_bytes" },
	"memory.usage_in_bytes", { "total_active_file ", "total_inactive_file " } };
static const struct hierarchy VERSION_2 = { "/sys/fs/cgroup", { "memory.max", "memory.high" },
	"memory.current", { "active_file ", "inactive_file " } };

/* The number on the first line that begins with the key; -1 if there is none, as for "max". */
static int64_t
read_figure(const char *directory, const char *name, const char *key)
{
	struct text path = { 0 };
	char *line = NULL, *end;
	int64_t figure = -1;
	size_t size = 0;
	FILE *file;

	text_printf(&path, "%s/%s", directory, name);
	file = fopen(path.data, "re");
	text_free(&path);
	if (file == NULL)
		return -1;
	while (getline(&line, &size, file) != -1)
		if (has_prefix(line, key)) {
			figure = strtoll(line + strlen(key), &end, 10);
			figure = end > line + strlen(key) ? figure : -1;
			break;
		}
	free(line);
	fclose(file);
	return figure;
}

static int64_t
limit_of(const struct hierarchy *hierarchy, const char *directory)
{
	int64_t least = INT64_MAX, limit;

	for (size_t i = 0; i < LENGTH(hierarchy->limits) && hierarchy->limits[i] != NULL; i++)
		if ((limit = read_figure(directory, hierarchy->limits[i], "")) >= 0)
			least = MIN(least, limit);
	return least;
}

/* Lowers room to what the group has left.  The kernel drops its file pages before it kills. */
static int64_t
room_in_group(const struct hierarchy *hierarchy, const char *directory, int64_t room)
{
	int64_t limit = limit_of(hierarchy, directory), used;

	if (limit == INT64_MAX || (used = read_figure(directory, hierarchy->usage, "")) < 0 ||
	    limit - used >= room)
		return room;
	for (size_t i = 0; i < LENGTH(hierarchy->file_pages); i++) {
		int64_t pages = read_figure(directory, "memory.stat", hierarchy->file_pages[i]);

		used -= MIN(MAX(pages, 0), used);
	}
	return MIN(room, MAX(limit - used, 0));
}

/* In a container the top group may be the only one that is visible. */
static int64_t
room_in_ancestry(const struct hierarchy *hierarchy, const char *group, int64_t room)
{
	struct text directory = { 0 };
	char *top;

	text_printf(&directory, "%s%s", hierarchy->mount, strcmp(group, "/") != 0 ? group : "");
	top = directory.data + strlen(hierarchy->mount);
	for (char *end = top + strlen(top); end != NULL; end = strrchr(top, '/')) {
		*end = '\0';
		room = room_in_group(hierarchy, directory.data, room);
	}
	text_free(&directory);
	return room;
}

/* A line is "number:controllers:group", with no controllers in version 2. */
static int64_t
room_by_line(char *line, int64_t room)
{
	char *controllers, *group, *name;

	strsep(&line, ":");
	controllers = strsep(&line, ":");
	if ((group = strsep(&line, "\n")) == NULL)
		return room;
	if (*controllers == '\0')
		return room_in_ancestry(&VERSION_2, group, room);
	while ((name = strsep(&controllers, ",")) != NULL)
		if (strcmp(name, "memory") == 0)
			return room_in_ancestry(&VERSION_1, group, room);
	return room;
}

int64_t
machine_free_memory(void)
{
	int64_t room = read_figure("/proc", "meminfo", "MemAvailable:");
	char *line = NULL;
	size_t size = 0;
	FILE *file;

	if (room < 0)
		return -1;
	room *= 1024;
	if ((file = fopen("/proc/self/cgroup", "re")) == NULL)
		return room;
	while (getline(&line, &size, file) != -1)
		room = room_by_line(line, room);
	free(line);
	fclose(file);
	return room;
}

int64_t
machine_load(void)
{
	int64_t running = read_figure("/proc", "stat", "procs_running ");
	int64_t blocked = read_figure("/proc", "stat", "procs_blocked ");

	return running < 0 || blocked < 0 ? -1 : MAX(running - 1, 0) + blocked;
}
