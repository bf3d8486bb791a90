/*
 * This is the one child of weft that the library does not supervise.  Should weft be killed, the
 * library would kill srun, and the tasks of a killed srun run on.  Left alone, srun passes on the
 * end of its input, at which the nodes stop their jobs.  It has a session of its own, so that
 * Ctrl-C reaches the nodes only through weft.
 */
#include "run/srun.h"

#include <err.h>
#include <errno.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/fd.h"

enum { READ_BYTES = 64 << 10 };

/* Returns weft's end of a pipe whose other end becomes srun's descriptor fd. */
static int
add_pipe(posix_spawn_file_actions_t *actions, int fd, int *far_end)
{
	int ends[2], far = fd == STDIN_FILENO ? 0 : 1;

	if (pipe2(ends, O_CLOEXEC) == -1 ||
	    (errno = posix_spawn_file_actions_adddup2(actions, ends[far], fd)) != 0)
		err(EXIT_TROUBLE, "cannot start srun");
	*far_end = ends[far];
	return ends[!far];
}

void
srun_start(struct srun *srun, char *const *argv, char *const *environment, struct rlimit files)
{
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	int far_ends[1 + STREAMS];

	posix_spawn_file_actions_init(&actions);
	srun->input.fd = add_pipe(&actions, STDIN_FILENO, &far_ends[STREAMS]);
	for (int i = 0; i < STREAMS; i++)
		srun->outputs[i].fd =
		    add_pipe(&actions, stream_fd((enum std_stream)i), &far_ends[i]);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
	setrlimit(RLIMIT_NOFILE, &files);
	if ((errno = posix_spawnp(&srun->pid, argv[0], &actions, &attributes, argv, environment)) !=
	    0)
		err(EXIT_TROUBLE, "cannot start srun");
	fd_raise_limit(&files);
	fd_close_all(far_ends, LENGTH(far_ends));
	posix_spawnattr_destroy(&attributes);
	posix_spawn_file_actions_destroy(&actions);
}

void
srun_read(struct srun_output *output)
{
	struct text *bytes = &output->bytes;
	size_t left = bytes->size - output->taken;
	ssize_t size;

	if (output->taken > 0)
		memmove(bytes->data, bytes->data + output->taken, left);
	output->taken = 0;
	text_resize(bytes, left);
	if ((size = read(output->fd, text_reserve(bytes, READ_BYTES), READ_BYTES)) > 0)
		text_resize(bytes, left + (size_t)size);
	else
		fd_close(&output->fd);
}

bool
srun_take_line(struct srun_output *output, struct text *line)
{
	const char *start = text_string(&output->bytes) + output->taken;
	const char *end = memchr(start, '\n', output->bytes.size - output->taken);

	if (end == NULL)
		return false;
	text_resize(line, 0);
	text_add(line, start, (size_t)(end - start));
	output->taken += line->size + 1;
	return true;
}

bool
srun_has_ended(const struct srun *srun)
{
	return srun->outputs[STREAM_OUT].fd == -1 && srun->outputs[STREAM_ERR].fd == -1;
}

int
srun_wait(struct srun *srun)
{
	int status = 0;

	waitpid(srun->pid, &status, 0);
	srun->pid = 0;
	return WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status);
}
