/* The survey of streams, against stdio and pipes.  A unit of work is one element. */
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "bench/survey.h"

enum { FEW_SOURCES = 2, MANY_SOURCES = 50 };

/* Each line is the payload and a newline. */
static int
file_of_lines(size_t count)
{
	int fd = memfd_create("lines", 0);
	FILE *file = fdopen(dup(fd), "w");

	require(file != NULL, "a file in memory");
	while (count-- > 0)
		fprintf(file, "%.*s\n", (int)payload_size, payload);
	require(fclose(file) == 0 && lseek(fd, 0, SEEK_SET) == 0, "writing lines");
	return fd;
}

/* A name by which any process of this user can open it again. */
static char *
path_of(int fd)
{
	char *path;

	require(asprintf(&path, "/proc/%d/fd/%d", getpid(), fd) != -1, "asprintf");
	return path;
}

static double
drain(weft_stream *stream, size_t count)
{
	double start = now();
	weft_outcome *outcome;

	for (; weft_stream_next(stream, &outcome) == 1; count--) {
		require_payload(outcome);
		weft_outcome_free(outcome);
	}
	weft_stream_close(stream);
	require(count == 0, "every element arrives");
	return now() - start;
}

static double
read_lines(FILE *file, size_t count)
{
	double start = now();
	size_t capacity = 0;
	char *line = NULL;

	while (getline(&line, &capacity, file) == (ssize_t)payload_size + 1)
		count--;
	free(line);
	require(count == 0, "every line arrives");
	return now() - start;
}

/* ---- Sources ---- */

static double
records(size_t count)
{
	return drain(weft_stream_records(file_of_lines(count), '\n', 0), count);
}

static double
plain_records(size_t count)
{
	return read_lines(fdopen(file_of_lines(count), "r"), count);
}

static int
file_of_blocks(size_t count)
{
	int fd = memfd_create("blocks", 0);

	while (count-- > 0)
		write_fully(fd, payload, payload_size);
	lseek(fd, 0, SEEK_SET);
	return fd;
}

static double
blocks(size_t count)
{
	return drain(weft_stream_blocks(file_of_blocks(count), payload_size), count);
}

static double
plain_blocks(size_t count)
{
	FILE *file = fdopen(file_of_blocks(count), "r");
	char *block = malloc(payload_size);
	double start = now();

	while (fread(block, payload_size, 1, file) == 1)
		count--;
	require(count == 0, "every block arrives");
	free(block);
	return now() - start;
}

static weft_stream *
cat_stream(const char *path)
{
	return weft_stream_command((const char *[]){ "cat", path, NULL }, '\n', 0, NULL);
}

static int
cat_pipe(const char *path)
{
	int ends[2];
	pid_t pid;

	require(pipe2(ends, O_CLOEXEC) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0) {
		dup2(ends[1], STDOUT_FILENO);
		_exit(execlp("cat", "cat", path, (char *)NULL));
	}
	close(ends[1]);
	return ends[0];
}

static double
command_lines(size_t count)
{
	return drain(cat_stream(path_of(file_of_lines(count))), count);
}

static double
plain_command_lines(size_t count)
{
	const char *path = path_of(file_of_lines(count));
	double start = now();

	read_lines(fdopen(cat_pipe(path), "r"), count);
	wait(NULL);
	return now() - start;
}

/* ---- Maps ---- */

static double
mapped_records(size_t count)
{
	weft_stream *lines = weft_stream_records(file_of_lines(count), '\n', 0);

	return drain(weft_map_ordered(lines, echo, NULL, run_of(NULL, 0, SLOTS)), count);
}

static double
plain_mapped_records(size_t count)
{
	return plain_records(count) + plain_echo(count);
}

static double
mapped_by_reused(size_t count)
{
	weft_stream *lines = weft_stream_records(file_of_lines(count), '\n', 0);
	weft_run *settings = run_of(NULL, 0, SLOTS);

	weft_reuse(settings, SIZE_MAX);
	weft_buffer(settings, payload_size < KIB ? 1024 : 16);
	return drain(weft_map_ordered(lines, echo, NULL, settings), count);
}

/* One process that copies lines from its input to its output, one by one. */
static double
plain_filter(size_t count)
{
	FILE *input = fdopen(file_of_lines(count), "r");
	double start = now();
	size_t capacity = 0;
	char *line = NULL;
	int ends[2];
	pid_t pid;

	require(pipe(ends) == 0 && (pid = fork()) != -1, "fork");
	if (pid == 0) {
		while (getline(&line, &capacity, input) != -1)
			write_fully(ends[1], line, payload_size + 1);
		_exit(0);
	}
	close(ends[1]);
	read_lines(fdopen(ends[0], "r"), count);
	wait(NULL);
	return now() - start;
}

/* ---- Merges ---- */

static double
merge_commands(size_t count, size_t sources, int buffer)
{
	const char *path = path_of(file_of_lines(count / sources));
	weft_stream *streams[MANY_SOURCES];
	weft_run *settings = weft_new();

	for (size_t i = 0; i < sources; i++)
		streams[i] = cat_stream(path);
	if (buffer > 0)
		weft_buffer(settings, buffer);
	return drain(weft_merge(streams, sources, settings), count);
}

/* It only counts the lines, and so is spared keeping each one whole. */
static double
poll_commands(size_t count, size_t sources)
{
	const char *path = path_of(file_of_lines(count / sources));
	struct pollfd pipes[MANY_SOURCES];
	static char bytes[64 * KIB];
	double start = now();

	for (size_t i = 0; i < sources; i++)
		pipes[i] = (struct pollfd){ .fd = cat_pipe(path), .events = POLLIN };
	while (count > 0 && poll(pipes, sources, -1) > 0)
		for (size_t i = 0; i < sources; i++) {
			ssize_t size;

			if (pipes[i].revents == 0)
				continue;
			if ((size = read(pipes[i].fd, bytes, sizeof(bytes))) <= 0)
				pipes[i].fd = -1;
			for (char *at = bytes; size > 0 &&
			     (at = memchr(at, '\n', (size_t)(bytes + size - at))) != NULL;
			     at++)
				count--;
		}
	while (wait(NULL) != -1)
		continue;
	return now() - start;
}

static double
merge_few(size_t count)
{
	return merge_commands(count, FEW_SOURCES, 0);
}

static double
merge_few_buffered(size_t count)
{
	return merge_commands(count, FEW_SOURCES, 1024);
}

static double
poll_few(size_t count)
{
	return poll_commands(count, FEW_SOURCES);
}

static double
merge_many(size_t count)
{
	return merge_commands(count, MANY_SOURCES, 0);
}

static double
poll_many(size_t count)
{
	return poll_commands(count, MANY_SOURCES);
}

static double
race_with_silence(size_t count)
{
	weft_stream *streams[] = { cat_stream(path_of(file_of_lines(count))),
		weft_stream_command((const char *[]){ "sleep", "60", NULL }, '\n', 0, NULL) };

	return drain(weft_race_streams(streams, COUNT(streams), NULL), count);
}

const struct comparison stream_comparisons[] = {
	{ "weft_stream_records", plain_records, records, { { 300000, 60 }, { 20, 3 * MIB } } },
	{ "weft_stream_blocks", plain_blocks, blocks, { { 50000, 512 }, { 20, 3 * MIB } } },
	{ "weft_stream_command", plain_command_lines, command_lines,
	    { { 10, 60 }, { 300000, 60 } } },
	{ "a map over lines", plain_mapped_records, mapped_records,
	    { { 500, 60 }, { 20, 3 * MIB } } },
	{ "the same, reused workers", plain_filter, mapped_by_reused,
	    { { 50000, 60 }, { 200, 300 * KIB } } },
	{ "a merge of 2 commands", poll_few, merge_few, { { 50000, 60 }, { 20, 3 * MIB } } },
	{ "the same, buffer 1024", poll_few, merge_few_buffered,
	    { { 50000, 60 }, { 2000, 20 * KIB } } },
	{ "a merge of 50 commands", poll_many, merge_many, { { 50, 60 }, { 50000, 60 } } },
	{ "weft_race_streams", plain_command_lines, race_with_silence,
	    { { 10, 60 }, { 50000, 60 } } },
	{ NULL },
};
