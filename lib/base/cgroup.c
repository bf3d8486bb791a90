#include "base/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/magic.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/procfs.h"

enum { PATH_SIZE = CGROUP_NAME_SIZE + 32 };

static bool
has_controller(char *list, const char *controller)
{
	for (const char *name; (name = strsep(&list, ",")) != NULL;)
		if (strcmp(name, controller) == 0)
			return true;
	return false;
}

/* In a container only the top cgroup may be visible, so those that are missing are passed over. */
static int64_t
tighten_upward(
    const char *mount, char *group, bool is_version_2, cgroup_tighten *tighten, int64_t bound)
{
	char path[PATH_MAX];

	if (strcmp(group, "/") == 0)
		*group = '\0';
	for (char *end = strchr(group, '\0'); end != NULL; end = strrchr(group, '/')) {
		int directory = -1;

		*end = '\0';
		if (snprintf(path, sizeof(path), "%s%s", mount, group) < (int)sizeof(path) &&
		    (directory = open(path, O_PATH | O_OWN)) != -1)
			bound = tighten(directory, is_version_2, bound);
		fd_close(&directory);
	}
	return bound;
}

/* Each line of /proc/self/cgroup is "number:controllers:group".  Version 2 lists no controllers. */
int64_t
cgroup_tightest(const char *root, const char *controller, cgroup_tighten *tighten, int64_t bound)
{
	char path[PATH_MAX], *lines, *line, *controllers;
	struct procfs_text text;

	snprintf(path, sizeof(path), "%s/proc/self/cgroup", root);
	lines = procfs_read(&text, AT_FDCWD, path);
	while ((line = strsep(&lines, "\n")) != NULL) {
		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (line == NULL)
			continue;

		bool is_version_2 = *controllers == '\0';

		snprintf(path, sizeof(path), "%s/sys/fs/cgroup/%s", root,
		    is_version_2 ? "" : controller);
		if (is_version_2 || has_controller(controllers, controller))
			bound = tighten_upward(path, line, is_version_2, tighten, bound);
	}
	procfs_release(&text);
	return bound;
}

static const char *
find_missing_controller(int directory)
{
	struct procfs_text text;
	const char *controllers = procfs_read(&text, directory, "cgroup.controllers"),
	           *missing = NULL;

	if (controllers == NULL || strstr(controllers, "memory") == NULL)
		missing = "the cgroup lacks the memory controller";
	else if (strstr(controllers, "pids") == NULL)
		missing = "the cgroup lacks the pids controller";
	procfs_release(&text);
	return missing;
}

static const char *
find_fault(int directory)
{
	struct statfs system;
	const char *missing;

	if (fstatfs(directory, &system) == -1 || system.f_type != CGROUP2_SUPER_MAGIC)
		return "the directory is not a cgroup of version 2";
	if ((missing = find_missing_controller(directory)) != NULL)
		return missing;
	if (fd_write_text(directory, "cgroup.subtree_control", "+memory +pids") == 0)
		return NULL;
	return errno == EBUSY ?
	    "the cgroup has processes of its own; move them into a child of it" :
	    "the cgroup is not delegated to this user";
}

int
cgroup_open(const char *path, const char **missing)
{
	int directory = fd_lift(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	if ((*missing = directory != -1 ? find_fault(directory) : NULL) == NULL)
		return directory;
	fd_close(&directory);
	return fail(ENOTSUP);
}

/* It does not use snprintf, which needs more stack than there is after vfork. */
static const char *
path_of(char *path, const char *name, const char *file)
{
	char *end = mempcpy(path, name, strlen(name));

	*end++ = '/';
	memcpy(end, file, strlen(file) + 1);
	return path;
}

static int
set(int parent, const char *name, const char *file, uint64_t value)
{
	char path[PATH_SIZE], text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	return fd_write_text(parent, path_of(path, name, file), text);
}

/* Swap is off, or the task could exceed its limit.  Child cgroups would prevent the removal. */
int
cgroup_create(int parent, const char *name, uint64_t memory, uint64_t pids)
{
	if (mkdirat(parent, name, 0755) == -1 ||
	    set(parent, name, "cgroup.max.descendants", 0) == -1)
		return -1;
	if (memory != 0 &&
	    (set(parent, name, "memory.max", memory) == -1 ||
	        set(parent, name, "memory.oom.group", 1) == -1 ||
	        (set(parent, name, "memory.swap.max", 0) == -1 && errno != ENOENT)))
		return -1;
	return pids != 0 ? set(parent, name, "pids.max", pids) : 0;
}

void
cgroup_remove(int parent, const char *name)
{
	int error = errno;

	if (parent != -1)
		unlinkat(parent, name, AT_REMOVEDIR);
	errno = error;
}

int
cgroup_join(int parent, const char *name)
{
	char path[PATH_SIZE];

	return fd_write_text(parent, path_of(path, name, "cgroup.procs"), "0");
}

static uint64_t
get(int parent, const char *name, const char *file, const char *label)
{
	char path[PATH_SIZE];

	return procfs_read_value(parent, path_of(path, name, file), label);
}

/* Whether every cgroup above, as far as they can be seen, would let it have so many. */
static bool
has_room_above(int parent, const char *name, uint64_t pids)
{
	uint64_t own = get(parent, name, "pids.current", "");
	int directory = fd_copy(parent);
	bool has_room = true;

	while (has_room && fstatat(directory, "pids.max", &(struct stat){ 0 }, 0) == 0) {
		uint64_t most = procfs_read_value(directory, "pids.max", ""); /* 0 for "max" */
		uint64_t used = procfs_read_value(directory, "pids.current", "");
		int below = directory;

		has_room = most == 0 || most + own >= used + pids;
		directory = openat(below, "..", O_PATH | O_OWN);
		fd_close(&below);
	}
	fd_close(&directory);
	return has_room;
}

/*
 * Most kernels count a refused fork here even if a cgroup above refused it, which is not the task's
 * fault.  pids.peak tells the two apart from Linux 6.1.  Before that, the room above has to do.
 */
static bool
has_hit_pids(int parent, const char *name)
{
	uint64_t most, peak;

	if (get(parent, name, "pids.events", "max ") == 0 ||
	    (most = get(parent, name, "pids.max", "")) == 0)
		return false;
	peak = get(parent, name, "pids.peak", "");
	return peak != 0 ? peak >= most : has_room_above(parent, name, most);
}

/* An "oom_kill" without an "oom" means that memory ran out somewhere else. */
struct cgroup_usage
cgroup_read(int parent, const char *name)
{
	return (struct cgroup_usage){
		.peak_memory = get(parent, name, "memory.peak", ""),
		.cpu = get(parent, name, "cpu.stat", "usage_usec ") * MICROSECOND,
		.hit_memory = get(parent, name, "memory.events", "oom ") > 0 &&
		    get(parent, name, "memory.events", "oom_kill ") > 0,
		.hit_pids = has_hit_pids(parent, name),
	};
}
