/*
 * A child's pid is safe to signal, because it cannot be reused until it is reaped here.  Deeper
 * descendants are pinned by their /proc directory, and checked to have the expected parent.
 */
#include "base/tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/buffer.h"
#include "base/error.h"
#include "base/fd.h"

/* A process that a walk has yet to visit. */
struct descendant {
	pid_t pid, parent, forker, top_session;
};

/* Reads a list of children in pieces, so that killing them never needs memory. */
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

	if (readlink("/proc/self", link, sizeof(link) - 1) == -1)
		return fail(errno == ENOENT ? ENOSYS : errno);
	return strtol(link, NULL, 10) == getpid() ? 0 : fail(ENOSYS);
}

int
tree_open(void)
{
	int tree = open("/proc/thread-self/children", O_RDONLY | O_CLOEXEC);

	return tree == -1 && errno == ENOENT ? fail(ENOSYS) : tree;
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
tree_kill_children(int tree, pid_t group, bool (*is_exempt)(pid_t, void *), void *context)
{
	struct listing listing = { .fd = tree };
	pid_t session = getsid(0), child;
	bool killed = false;

	while ((child = next_child(&listing)) != 0) {
		if (is_exempt != NULL && is_exempt(child, context))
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

bool
tree_awaits_reaping(pid_t pid)
{
	siginfo_t info = { 0 };

	return waitid(pid != 0 ? P_PID : P_ALL, (id_t)pid, &info,
	           WEXITED | WNOHANG | WNOWAIT | __WALL) == 0 &&
	    info.si_pid != 0;
}

int
process_open(struct process *process, pid_t pid)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%d", pid);
	if ((process->directory = open(path, O_RDONLY | O_DIRECTORY | O_OWN)) == -1 ||
	    procfs_fields(process->directory, "stat", process->stat, STAT_RESIDENT) == -1) {
		fd_close(&process->directory);
		return -1;
	}
	process->pid = pid;
	process->state = (char)process->stat[STAT_STATE];
	return 0;
}

/* Each thread has its own children. */
static void
visit_thread(const struct visitor *visitor, const struct process *process, pid_t thread,
    struct buffer *queue)
{
	struct descendant child = { 0, process->pid, thread, process->top_session };
	struct listing listing = { 0 };
	char path[48];

	if (visitor->on_thread != NULL)
		visitor->on_thread(visitor->context, process, thread);
	snprintf(path, sizeof(path), "task/%d/children", thread);
	if ((listing.fd = openat(process->directory, path, O_RDONLY | O_OWN)) == -1)
		return;
	while ((child.pid = next_child(&listing)) != 0)
		buffer_append(queue, &child, sizeof(child));
	fd_close(&listing.fd);
}

static void
visit_threads(const struct visitor *visitor, const struct process *process, struct buffer *queue)
{
	int fd = openat(process->directory, "task", O_RDONLY | O_DIRECTORY | O_OWN);
	DIR *threads = fd != -1 ? fdopendir(fd) : NULL;
	const struct dirent *thread;

	if (threads == NULL) {
		fd_close(&fd);
		return;
	}
	while ((thread = readdir(threads)) != NULL)
		if (thread->d_name[0] != '.')
			visit_thread(
			    visitor, process, (pid_t)strtol(thread->d_name, NULL, 10), queue);
	closedir(threads);
}

static void
visit(const struct visitor *visitor, struct descendant found, struct buffer *queue)
{
	struct process process;

	if (process_open(&process, found.pid) == -1 ||
	    (pid_t)process.stat[STAT_PARENT] != found.parent) {
		if (visitor->on_missed != NULL)
			visitor->on_missed(
			    visitor->context, process.directory == -1 ? found.pid : 0);
		fd_close(&process.directory);
		return;
	}
	process.forker = found.forker;
	process.top_session =
	    found.forker != 0 ? found.top_session : (pid_t)process.stat[STAT_SESSION];
	if (visitor->on_process != NULL)
		visitor->on_process(visitor->context, &process);
	if (process.stat[STAT_THREADS] > 1)
		visit_threads(visitor, &process, queue);
	else
		visit_thread(visitor, &process, found.pid, queue);
	fd_close(&process.directory);
}

void
tree_walk(int tree, const struct visitor *visitor)
{
	struct descendant next = { .parent = getpid() };
	struct listing listing = { .fd = tree };
	struct buffer queue = { 0 };

	while ((next.pid = next_child(&listing)) != 0)
		visit(visitor, next, &queue);
	while (buffer_size(&queue) > 0) {
		next = *(struct descendant *)buffer_data(&queue);
		buffer_consume(&queue, sizeof(next));
		visit(visitor, next, &queue);
	}
	buffer_free(&queue);
}
