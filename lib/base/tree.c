/*
 * A child's pid is safe to signal, because it cannot be reused until it is reaped here.  Deeper
 * descendants are pinned by their /proc folder, and checked to have the expected parent.
 */
#include "base/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

/* Bounds the stack and descriptors of a walk.  Killing does not walk, and has no such bound. */
enum { MAX_DEPTH = 64 };

struct listing {
	int fd;
	bool failed;
	off_t offset;
	size_t at, size;
	char text[256];
};

int
tree_check(void)
{
	char link[16] = "";

	if (readlink("/proc/self", link, sizeof(link) - 1) == -1 ||
	    access("/proc/thread-self/children", F_OK) == -1)
		return fail(errno == ENOENT ? ENOSYS : errno);
	return strtol(link, NULL, 10) == getpid() ? 0 : fail(ENOSYS);
}

int
tree_open(void)
{
	return open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);
}

static char
next_character(struct listing *listing)
{
	if (listing->at == listing->size) {
		ssize_t size =
		    pread(listing->fd, listing->text, sizeof(listing->text), listing->offset);

		listing->failed = size == -1;
		if (size <= 0)
			return '\0';
		listing->offset += size;
		listing->size = (size_t)size;
		listing->at = 0;
	}
	return listing->text[listing->at++];
}

/* Each number is followed by a space.  Returns 0 at the end. */
static pid_t
next_child(struct listing *listing)
{
	pid_t pid = 0;
	char digit;

	while ((digit = next_character(listing)) > ' ')
		pid = pid * 10 + (digit - '0');
	return digit == ' ' ? pid : 0;
}

bool
tree_kill_children(int tree, pid_t group, bool (*spare)(pid_t, void *), void *context)
{
	struct listing listing = { .fd = tree };
	pid_t session = getsid(0), child;
	bool killed = false;

	while ((child = next_child(&listing)) != 0) {
		if (spare != NULL && spare(child, context))
			continue;

		/* Only a group signal catches a process that keeps forking and exiting. */
		pid_t its_group = getpgid(child);

		if (its_group > 1 && (its_group == group || getsid(its_group) != session))
			kill(-its_group, SIGKILL);
		killed |= kill(child, SIGKILL) == 0;
	}
	return killed || listing.failed;
}

bool
tree_has_child_in_session(int tree)
{
	struct listing listing = { .fd = tree };
	pid_t session = getsid(0), child;

	while ((child = next_child(&listing)) != 0)
		if (getsid(child) == session)
			return true;
	return listing.failed;
}

int
process_open(struct process *process, pid_t pid)
{
	char line[192], *field;

	snprintf(line, sizeof(line), "/proc/%d", pid);
	if ((process->folder = open(line, O_RDONLY | O_DIRECTORY | O_CLOEXEC)) == -1)
		return -1;
	if (fd_read_text(process->folder, "stat", line, sizeof(line)) == -1 ||
	    (field = strrchr(line, ')')) == NULL) {
		fd_close(&process->folder);
		return -1;
	}
	process->pid = pid;
	process->state = field[strlen(") ")];
	process->parent = (pid_t)strtol(field + strlen(") S"), &field, 10);
	process->group = (pid_t)strtol(field, &field, 10);
	process->session = (pid_t)strtol(field, NULL, 10);
	return 0;
}

static void walk_children(const struct visitor *visitor, int list, pid_t parent, int depth);

/* Each thread has its own children. */
static void
walk_threads(const struct visitor *visitor, const struct process *process, int depth)
{
	int fd = openat(process->folder, "task", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	DIR *threads = fd != -1 ? fdopendir(fd) : NULL;
	const struct dirent *thread;

	if (threads == NULL) {
		fd_close(&fd);
		return;
	}
	while ((thread = readdir(threads)) != NULL) {
		pid_t id = (pid_t)strtol(thread->d_name, NULL, 10);
		char path[32];
		int list;

		if (id != 0 && visitor->on_thread != NULL)
			visitor->on_thread(visitor->context, process, id);
		snprintf(path, sizeof(path), "%d/children", id);
		if (id != 0 && (list = openat(fd, path, O_RDONLY | O_CLOEXEC)) != -1) {
			walk_children(visitor, list, process->pid, depth);
			fd_close(&list);
		}
	}
	closedir(threads);
}

static void
walk_children(const struct visitor *visitor, int list, pid_t parent, int depth)
{
	struct listing listing = { .fd = list };
	struct process child;
	pid_t pid;

	while (depth <= MAX_DEPTH && (pid = next_child(&listing)) != 0) {
		if (process_open(&child, pid) == -1)
			continue;
		if (child.parent == parent &&
		    (visitor->on_process == NULL || visitor->on_process(visitor->context, &child)))
			walk_threads(visitor, &child, depth + 1);
		fd_close(&child.folder);
	}
}

void
tree_walk(int tree, const struct visitor *visitor)
{
	walk_children(visitor, tree, getpid(), 0);
}
