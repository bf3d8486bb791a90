/* What the parts of the survey share. */
#include "bench/survey.h"

#include <poll.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

const char *payload;
size_t payload_size;

void
use_payload(size_t size)
{
	if (payload != NULL)
		munmap((void *)payload, payload_size + 1);
	payload = touched_memory(size + 1);
	payload_size = size;
}

int
echo(weft_task *task, void *arg)
{
	return weft_write(task, weft_input(task).data, weft_input(task).size);
}

void
require_payload(const weft_outcome *outcome)
{
	weft_bytes bytes;

	require(outcome != NULL && outcome->kind == WEFT_COMPLETED, "a task completes");
	bytes = outcome->value.size > 0 ? outcome->value : outcome->output;
	require(bytes.size == payload_size, "a result is whole");
	for (size_t i = 0; i < bytes.size; i += 4096)
		require(((const char *)bytes.data)[i] == 'x', "a result is right");
}

void
write_fully(int fd, const void *data, size_t size)
{
	require(write(fd, data, size) == (ssize_t)size, "write");
}

struct child {
	pid_t pid;
	char *output;
	size_t size;
};

/* Returns the pipe from its standard output. */
static int
start_child(struct child *child, void (*body)(void))
{
	int ends[2];

	require(pipe(ends) == 0 && (child->pid = fork()) != -1, "fork");
	if (child->pid == 0) {
		dup2(ends[1], STDOUT_FILENO);
		body();
		_exit(0);
	}
	close(ends[1]);
	require((child->output = malloc(payload_size + 1)) != NULL, "malloc");
	child->size = 0;
	return ends[0];
}

/* Returns whether the child has ended. */
static bool
read_child(struct child *child, int pipe)
{
	ssize_t size = read(pipe, child->output + child->size, payload_size + 1 - child->size);

	require(size != -1, "read");
	child->size += (size_t)size;
	if (size > 0)
		return false;
	require(
	    waitpid(child->pid, NULL, 0) != -1 && child->size == payload_size, "a whole result");
	free(child->output);
	close(pipe);
	return true;
}

double
plain_children(size_t count, void (*child)(void))
{
	struct child children[SLOTS] = { { 0 } };
	struct pollfd pipes[SLOTS];
	double start = now();

	for (int i = 0; i < SLOTS; i++)
		pipes[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
	for (size_t started = 0, ended = 0; ended < count;) {
		for (int i = 0; i < SLOTS; i++)
			if (pipes[i].fd == -1 && started++ < count)
				pipes[i].fd = start_child(&children[i], child);
		require(poll(pipes, SLOTS, -1) > 0, "poll");
		for (int i = 0; i < SLOTS; i++)
			if (pipes[i].revents != 0 && read_child(&children[i], pipes[i].fd)) {
				pipes[i].fd = -1;
				ended++;
			}
	}
	/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): every child has ended, and been freed */
	return now() - start;
}

static void
print_payload(void)
{
	write_fully(STDOUT_FILENO, payload, payload_size);
}

double
plain_echo(size_t count)
{
	return plain_children(count, print_payload);
}
