/*
 * A job's stdin is a pipe, since with the file itself it could read on past its part.  splice fills
 * that with references to the file's cached pages, so weft copies nothing.
 *
 * Each pipe has a thread, because splice can sleep on the disk, or on the lock of a pipe that the
 * job is splicing from, whatever its flags.  A thread touches only its feeder.
 */
#include "run/feeder.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <unistd.h>

#include "base/error.h"
#include "base/fd.h"

enum { PIPE_BYTES = 256 << 10, STACK_BYTES = 256 << 10 };
/* The pipes of all slots together take an eighth of what pipe(7) usually allows one user. */
enum { ALL_PIPES_BYTES = 8 << 20 };

struct feeder {
	struct file_part part;
	int pipe;
	int stop; /* an eventfd, since a job's leftovers may hold the pipe open */
	pthread_t thread;
	int error;
};

static bool
await_room(const struct feeder *feeder)
{
	struct pollfd fds[] = { { feeder->pipe, POLLOUT, 0 }, { feeder->stop, POLLIN, 0 } };

	poll(fds, LENGTH(fds), -1);
	return fds[1].revents == 0;
}

/* EPIPE is no error, since a job need not read all that it is given. */
static bool
send_extent(struct feeder *feeder, struct extent extent)
{
	off_t at = (off_t)extent.offset, end = at + (off_t)extent.size;

	while (at < end) {
		ssize_t sent = splice(feeder->part.fd, &at, feeder->pipe, NULL,
		    (size_t)MIN(end - at, PIPE_BYTES), SPLICE_F_NONBLOCK);

		if (sent == 0)
			feeder->error = ENODATA;
		else if (sent == -1 && errno != EAGAIN && errno != EINTR && errno != EPIPE)
			feeder->error = errno;
		if (feeder->error != 0 || (sent == -1 && (errno == EPIPE || !await_room(feeder))))
			return false;
	}
	return true;
}

static void *
feed(void *context)
{
	struct feeder *feeder = context;

	if (send_extent(feeder, feeder->part.header))
		send_extent(feeder, feeder->part.body);
	close(feeder->pipe);
	return NULL;
}

/* The thread blocks all signals: they are for the main loop, and its own SIGPIPE is discarded. */
static int
start_thread(struct feeder *feeder)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = pthread_create(&feeder->thread, &attributes, feed, feeder);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	return error;
}

/* Returns the end of the pipe to read from, or -1 with errno. */
static int
open_feeder(struct feeder *feeder, int slots)
{
	int ends[2], error;

	fd_raise_limit(&(struct rlimit){ 0 }); /* each slot takes two */
	if (pipe2(ends, O_CLOEXEC) == -1)
		return -1;
	/* If this fails, the pipe is only slower. */
	fcntl(ends[1], F_SETPIPE_SZ, MIN(PIPE_BYTES, ALL_PIPES_BYTES / slots));
	feeder->pipe = ends[1];
	feeder->stop = eventfd(0, EFD_CLOEXEC);
	if ((error = feeder->stop == -1 ? errno : start_thread(feeder)) == 0)
		return ends[0];
	fd_close(&feeder->stop);
	fd_close_all(ends, 2);
	return fail(error);
}

/* Returns the error that cut the part short, or 0. */
static int
close_feeder(struct job *job)
{
	struct feeder *feeder = job->feeder;
	int error;

	eventfd_write(feeder->stop, 1);
	pthread_join(feeder->thread, NULL);
	close(feeder->stop);
	error = feeder->error;
	free(feeder);
	job->feeder = NULL;
	return error;
}

ssize_t
feeder_submit(weft_scope *scope, const weft_spec *spec, struct job *job, int slots)
{
	weft_descriptor input = { .as = STDIN_FILENO };
	weft_spec fed = *spec;
	struct feeder *feeder;
	ssize_t index;
	int error;

	if (job->part.body.size == 0)
		return weft_submit(scope, spec);
	feeder = allocate(sizeof(*feeder));
	feeder->part = job->part;
	if ((input.fd = open_feeder(feeder, slots)) == -1) {
		free(feeder);
		return -1;
	}
	job->feeder = feeder;
	fed.descriptors = &input;
	fed.descriptor_count = 1;
	index = weft_submit(scope, &fed);
	error = errno;
	close(input.fd);
	if (index == -1)
		close_feeder(job);
	errno = error;
	return index;
}

void
feeder_finish(struct job *job)
{
	int error = job->feeder != NULL ? close_feeder(job) : 0;
	struct text why = { 0 };

	if (error == 0 || is_unfinished(&job->result))
		return;
	text_printf(&why, "its part of the file could not be read: %s",
	    error == ENODATA ? "the file has shrunk" : strerror(error));
	job_refuse(job, why.data);
	text_free(&why);
	job->result.kind = WEFT_CRASHED;
	job->result.cause = WEFT_CAUSE_SYSTEM;
	job->result.code = error;
}
