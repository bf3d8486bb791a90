/*
 * Threads are counted after the fork, since a library may stop its own in a handler for
 * pthread_atfork, as OpenBLAS does.  One that is left in the parent may have held a lock.  One that
 * a handler starts in the child would be in every worker too, where no sandbox would cover it.
 */
#include "caller/successor.h"

#include <dirent.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"
#include "base/hooks.h"
#include "base/message.h"
#include "base/sequence.h"
#include "caller/child.h"
#include "worker/sanitizer.h"

enum { THREAD_PATIENCE_MS = 200 };

/*
 * The background threads of jemalloc, which Apache Arrow brings along, stay in the parent.  Its
 * handlers hold their locks over the fork and do without them in the child.
 */
static int
count_threads(void)
{
	DIR *threads = opendir("/proc/self/task");
	const struct dirent *entry;
	char path[NAME_MAX + sizeof("/comm")], name[32];
	int count = 0;

	if (threads == NULL)
		return -1;
	while (errno = 0, (entry = readdir(threads)) != NULL) {
		snprintf(path, sizeof(path), "%s/comm", entry->d_name);
		count += entry->d_name[0] != '.' &&
		    (fd_read_text(dirfd(threads), path, name, sizeof(name)) == -1 ||
		        strcmp(name, "jemalloc_bg_thd\n") != 0);
	}
	if (errno != 0)
		count = -1;
	closedir(threads);
	return count;
}

/* A thread that has been joined takes a moment more to go. */
static int
require_one_thread(void)
{
	int count;

	for (int waited = 0; (count = count_threads()) > 1 + sanitizer_thread_count(); waited++) {
		if (waited == THREAD_PATIENCE_MS)
			return fail(EBUSY);
		poll(NULL, 0, 1);
	}
	return count == -1 ? -1 : 0;
}

/* The child goes on at the parent's word, and answers with an errno or else with a shutdown. */
static void
await_word(int socket)
{
	int error;

	if (TEMP_FAILURE_RETRY(read(socket, &(char){ 0 }, 1)) != 1)
		_exit(EXIT_FAILURE);
	if (require_one_thread() == 0)
		return;
	error = errno;
	message_send(socket, &error, sizeof(error), NULL, 0);
	_exit(EXIT_FAILURE);
}

static int
give_word(int socket)
{
	int error = 0;

	if (require_one_thread() == -1 || message_send(socket, "", 1, NULL, 0) == -1 ||
	    TEMP_FAILURE_RETRY(read(socket, &error, sizeof(error))) == -1)
		return -1;
	return error == 0 ? 0 : fail(error);
}

pid_t
successor_fork(int *socket)
{
	struct random_table random_table;
	const weft_hooks *hooks;
	int ends[2];
	pid_t child;

	if (fd_socket_pair(SOCK_STREAM, ends) == -1)
		return -1;
	random_table = sequence_locate();
	hooks = hooks_before_fork();
	child = child_fork_blocked();
	hooks_after_fork(hooks, child == 0);
	*socket = ends[child == 0];
	fd_close(&ends[child != 0]);
	if (child == 0) {
		sequence_inherit(random_table);
		await_word(*socket);
	} else if (child == -1 || give_word(*socket) == -1) {
		fd_close(socket);
		if (child != -1)
			child_discard(child);
		return -1;
	}
	return child;
}
