#include "worker/rlimits.h"

#include <fcntl.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/* More than any machine has, and small enough for sums and the kernel's own arithmetic. */
#define MOST_BYTES (UINT64_C(1) << 62)

void
rlimits_compare(struct settings *settings)
{
	uint64_t quota = settings->quota[WEFT_FILE_BYTES];
	struct rlimit limit;

	settings->file_quota_binds =
	    quota != 0 && getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur >= quota;
}

static int
limit_bytes(unsigned resource, uint64_t given, uint64_t quota)
{
	uint64_t most = given + MIN(quota, MOST_BYTES);
	struct rlimit limit;

	if (getrlimit(resource, &limit) == -1)
		return -1;
	return setrlimit(
	    resource, &(struct rlimit){ MIN(limit.rlim_cur, most), MIN(limit.rlim_max, most) });
}

/* The second limit is for address space that was inherited unused, like a thread's heap. */
static int
limit_memory(const struct worker *worker, uint64_t quota)
{
	const struct parent *inherited = worker->parent;
	uint64_t buffers = worker->packed_size + worker->parent->commands.capacity;

	if (worker->launch->type == ORDER_COMMAND)
		return limit_bytes(RLIMIT_AS, 0, quota);
	if (limit_bytes(RLIMIT_AS, inherited->mapped + buffers, quota) == -1)
		return -1;
	return limit_bytes(RLIMIT_DATA, inherited->writable + buffers, quota);
}

static int
highest_descriptor(const struct worker *worker)
{
	const struct fd_list *inherited = &worker->parent->image->inherited;
	int highest = MAX(inherited->fds[inherited->count - 1], worker->direct);

	for (size_t i = 0; i < worker->launch->count; i++)
		highest = MAX(highest, worker->launch->moves[i].as);
	for (int i = 0; i < WORKER_FD_COUNT; i++)
		highest = MAX(highest, worker->fds[i]);
	return highest;
}

static bool
reaches_task(const struct worker *worker, int fd)
{
	int flags = fcntl(fd, F_GETFD);

	if (flags == -1 || fd == worker->fds[KEEPER_CONTROL] || fd == worker->fds[KEEPER_RULESET])
		return false;
	if (worker->launch->type == ORDER_COMMAND)
		return (flags & FD_CLOEXEC) == 0;
	return fd != worker->fds[KEEPER_SPECS] || worker->reads_more;
}

/* The kernel bounds the numbers and not their count, so each that is taken moves the bound up. */
static int
limit_open_files(const struct worker *worker, uint64_t quota)
{
	int highest = highest_descriptor(worker);
	struct rlimit limit;
	/* A kept worker's task may bring its own channel, and for a moment its input's file. */
	bool is_kept = worker->reads_more && worker->direct != -1;
	uint64_t bound = MIN(quota, MOST_BYTES) + is_kept;

	if (getrlimit(RLIMIT_NOFILE, &limit) == -1)
		return -1;
	for (int fd = 0; fd <= highest && (uint64_t)fd < bound && bound < limit.rlim_max; fd++)
		bound += reaches_task(worker, fd);
	limit.rlim_cur = MIN(limit.rlim_max, bound);
	limit.rlim_max = MIN(limit.rlim_max, bound + (is_kept ? 2 : 0));
	return setrlimit(RLIMIT_NOFILE, &limit);
}

static int
impose(const struct worker *worker, weft_resource resource, uint64_t quota)
{
	switch (resource) {
	case WEFT_MEMORY_BYTES:
		return limit_memory(worker, quota);
	case WEFT_FILE_BYTES:
		return limit_bytes(RLIMIT_FSIZE, 0, quota);
	case WEFT_OPEN_FILES:
		return limit_open_files(worker, quota);
	default: /* the others are counted by the scope or the keeper */
		return 0;
	}
}

int
rlimits_impose(const struct worker *worker)
{
	const uint64_t *quotas = worker->parent->image->settings.quota;

	for (weft_resource resource = 0; (int)resource < RESOURCE_COUNT; resource++)
		if (quotas[resource] != 0 && impose(worker, resource, quotas[resource]) == -1)
			return -1;
	return 0;
}
