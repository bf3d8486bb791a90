#include "base/cgroup.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/error.h"
#include "base/fd.h"
#include "base/procfs.h"

enum { PATH_SIZE = CGROUP_NAME_SIZE + 32, MOST_PIDS = 4 << 20 };

static const char *
find_fault(int folder)
{
	struct statfs system;
	char controllers[256];

	if (fstatfs(folder, &system) == -1 || system.f_type != CGROUP2_SUPER_MAGIC)
		return "the directory is not a cgroup of version 2";
	fd_read_text(folder, "cgroup.controllers", controllers, sizeof(controllers));
	if (strstr(controllers, "memory") == NULL)
		return "the cgroup lacks the memory controller";
	if (strstr(controllers, "pids") == NULL)
		return "the cgroup lacks the pids controller";
	if (fd_write_text(folder, "cgroup.subtree_control", "+memory +pids") == 0)
		return NULL;
	return errno == EBUSY ?
	    "the cgroup has processes of its own; move them into a child of it" :
	    "the cgroup is not delegated to this user";
}

int
cgroup_open(const char *path, const char **missing)
{
	int folder = fd_lift(open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC));

	if ((*missing = folder != -1 ? find_fault(folder) : NULL) == NULL)
		return folder;
	fd_close(&folder);
	return fail(ENOTSUP);
}

/* Not snprintf, whose frames are too deep for after vfork. */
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

/* Swap would let the task hold more than its limit, and a child cgroup would keep this one alive.
 */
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
	return pids != 0 && pids <= MOST_PIDS ? set(parent, name, "pids.max", pids) : 0;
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

/* Until it has been read once, it seems to have news. */
int
cgroup_open_alarm(int parent, const char *name)
{
	char path[PATH_SIZE];
	int fd = openat(parent, path_of(path, name, "pids.events"), O_RDONLY | O_CLOEXEC);

	if (fd != -1 && read(fd, path, sizeof(path)) == -1)
		fd_close(&fd);
	return fd;
}

static uint64_t
get(int parent, const char *name, const char *file, const char *label)
{
	char path[PATH_SIZE], text[1024];

	if (fd_read_text(parent, path_of(path, name, file), text, sizeof(text)) <= 0)
		return 0;
	return *label != '\0' ? procfs_sum(text, label) : strtoull(text, NULL, 10);
}

/* A kill without an "oom" of its own was for want of memory elsewhere. */
struct cgroup_usage
cgroup_read(int parent, const char *name)
{
	return (struct cgroup_usage){
		.peak_memory = get(parent, name, "memory.peak", ""),
		.cpu = get(parent, name, "cpu.stat", "usage_usec ") * MICROSECOND,
		.hit_memory = get(parent, name, "memory.events", "oom ") > 0 &&
		    get(parent, name, "memory.events", "oom_kill ") > 0,
		.hit_pids = get(parent, name, "pids.events", "max ") > 0,
	};
}
