#include "run/machine.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/cgroup.h"
#include "base/procfs.h"
#include "common/text.h"

/* Where versions 1 and 2 of cgroups have the figures.  Those of a group include its descendants. */
static const struct cgroup_files {
	const char *limits[2], *usage, *file_pages[2];
} VERSIONS[] = {
	{ { "memory.limit_in_bytes" }, "memory.usage_in_bytes",
	    { "total_active_file ", "total_inactive_file " } },
	{ { "memory.max", "memory.high" }, "memory.current", { "active_file ", "inactive_file " } },
};

/* The number on the first line that begins with the key; -1 if there is none, as for "max". */
static int64_t
read_figure(int directory, const char *name, const char *key)
{
	struct procfs_text text;
	const char *line = procfs_line(procfs_read(&text, directory, name), key);
	char *end = NULL;
	int64_t figure = line != NULL ? strtoll(line, &end, 10) : -1;

	procfs_release(&text);
	return end != line ? figure : -1;
}

/* Lowers room to what the group has left.  The kernel drops its file pages before it kills. */
static int64_t
room_in_group(int directory, bool is_version_2, int64_t room)
{
	const struct cgroup_files *files = &VERSIONS[is_version_2];
	int64_t limit = INT64_MAX, figure, used;

	for (size_t i = 0; i < LENGTH(files->limits) && files->limits[i] != NULL; i++)
		if ((figure = read_figure(directory, files->limits[i], "")) >= 0)
			limit = MIN(limit, figure);

	if (limit == INT64_MAX || (used = read_figure(directory, files->usage, "")) < 0 ||
	    limit - used >= room)
		return room;
	for (size_t i = 0; i < LENGTH(files->file_pages); i++) {
		int64_t pages = read_figure(directory, "memory.stat", files->file_pages[i]);

		used -= MIN(MAX(pages, 0), used);
	}
	return MIN(room, MAX(limit - used, 0));
}

int64_t
machine_free_memory(void)
{
	int64_t kilobytes = read_figure(AT_FDCWD, "/proc/meminfo", "MemAvailable:");

	return kilobytes < 0 ? -1 : cgroup_tightest("", "memory", room_in_group, kilobytes * 1024);
}

int64_t
machine_load(void)
{
	int64_t running = read_figure(AT_FDCWD, "/proc/stat", "procs_running ");
	int64_t blocked = read_figure(AT_FDCWD, "/proc/stat", "procs_blocked ");

	return running < 0 || blocked < 0 ? -1 : MAX(running - 1, 0) + blocked;
}
