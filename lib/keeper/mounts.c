#include "keeper/mounts.h"

#include <bsd/sys/time.h>
#include <sys/mount.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "base/error.h"
#include "keeper/tmpfs.h"

/* These are hidden under /dev/null.  The first two would show the caller's command line. */
static const char *const masked[] = { "/proc/1/cmdline", "/proc/1/task/1/cmdline", "/proc/keys" };

static bool
concerns_scratch(const char *path)
{
	for (size_t i = 0; i < SCRATCH_COUNT; i++)
		if (path_is_within(path, scratch_paths[i]) ||
		    path_is_within(scratch_paths[i], path))
			return true;
	return false;
}

bool
mounts_need_own_keeper(const struct image *image, const struct packed *packed)
{
	struct packed_strings strings;

	if (!image->settings.is_contained || !image->settings.sandbox.is_on)
		return false;
	strings = packed_paths(packed);
	for (struct grant_request own; grants_unpack(&strings.grants, &own);)
		if (own.is_linked || concerns_scratch(own.path))
			return true;
	return strings.directory != NULL && concerns_scratch(strings.directory) &&
	    grants_access(&image->grants, strings.directory) == 0;
}

/* A path that cannot be opened is left out, for the worker to report. */
static int
add_own_grants(struct grants *grants, const char *packed)
{
	struct grant grant;
	int result = 0;

	for (struct grant_request own; result == 0 && grants_unpack(&packed, &own);) {
		int fd = path_open_exactly(own.path);

		if (fd != -1 && (result = grant_init(&grant, fd, &own)) == 0)
			result = grants_add(grants, &grant);
		fd_close(&fd);
	}
	return result;
}

static int
allow(struct parent *parent, const char *path, unsigned access)
{
	struct broker_message message = { .type = TELL_MOUNT };
	int fd = open(path, O_PATH | O_CLOEXEC);
	int result = grant_init(
	    &message.grant, fd, &(struct grant_request){ .path = path, .access = access });

	message.grant.is_own_mount = true;
	fd_close(&fd);
	parent->image->is_ruleset_stale = true;
	if (result == -1 || grants_add(&parent->image->grants, &message.grant) == -1)
		return -1;
	return broker_message_send(parent->fds[KEEPER_BROKER], &message, -1);
}

static int
examine(struct scratch *scratch, const char *path)
{
	struct statvfs system;

	if (path_status(-1, scratch->path = path, &scratch->status) == -1 ||
	    statvfs(path, &system) == -1)
		return -1;
	scratch->free_files = system.f_ffree;
	return 0;
}

static int
make_scratch(struct mounts *mounts, struct parent *parent, const struct grants *visible)
{
	for (size_t i = 0; i < SCRATCH_COUNT; i++) {
		const char *path = scratch_paths[i];
		int result = tmpfs_mount_over(path, visible);

		if (result == -1 ||
		    (result == 1 &&
		        (examine(&mounts->scratch[i], path) == -1 ||
		            allow(parent, path, WEFT_READ | WEFT_WRITE | WEFT_EXECUTE) == -1)))
			return -1;
	}
	return 0;
}

static int
open_proc(struct parent *parent)
{
	for (size_t i = 0; i < sizeof(masked) / sizeof(*masked); i++)
		if (mount("/dev/null", masked[i], NULL, MS_BIND, NULL) == -1 && errno != ENOENT)
			return -1;
	return allow(parent, "/proc", WEFT_READ);
}

static int
send_root(const struct parent *parent)
{
	static const struct broker_message message = { .type = TELL_ROOT };
	int root = open("/", O_PATH | O_CLOEXEC);
	int result =
	    root != -1 ? broker_message_send(parent->fds[KEEPER_BROKER], &message, root) : -1;

	fd_close(&root);
	return result;
}

int
mounts_make(struct mounts *mounts, struct parent *parent, const struct packed *packed)
{
	const struct packed_strings strings =
	    packed != NULL ? packed_paths(packed) : (struct packed_strings){ 0 };
	struct grants visible = { 0 };
	int result = 0;

	mounts->is_for_one_task = packed != NULL;
	parent->is_in_directory = strings.directory != NULL && chdir(strings.directory) == 0;
	GRANTS_FOREACH(grant, &parent->image->grants)
		if (grant->is_linked || concerns_scratch(grant->path))
			result |= grants_add(&visible, grant);
	if (result == -1 || add_own_grants(&visible, strings.grants) == -1 ||
	    make_scratch(mounts, parent, &visible) == -1 || open_proc(parent) == -1 ||
	    send_root(parent) == -1)
		result = -1;
	grants_free(&visible);
	return result;
}

uint64_t
mounts_bytes(const struct mounts *mounts)
{
	struct statvfs system;
	uint64_t bytes = 0;

	for (size_t i = 0; i < SCRATCH_COUNT; i++)
		if (mounts->scratch[i].path != NULL &&
		    statvfs(mounts->scratch[i].path, &system) == 0)
			bytes += (uint64_t)(system.f_blocks - system.f_bfree) * system.f_frsize;
	return bytes;
}

static bool
is_as_new(const struct scratch *was)
{
	struct scratch now;

	return examine(&now, was->path) == 0 && now.free_files == was->free_files &&
	    now.status.st_mode == was->status.st_mode &&
	    timespeccmp(&now.status.st_atim, &was->status.st_atim, ==) &&
	    timespeccmp(&now.status.st_mtim, &was->status.st_mtim, ==);
}

bool
mounts_are_used_up(const struct mounts *mounts)
{
	for (size_t i = 0; i < SCRATCH_COUNT; i++)
		if (mounts->scratch[i].path != NULL && !is_as_new(&mounts->scratch[i]))
			return true;
	return mounts->is_for_one_task;
}
